// Reads HDF5 datasets, and so netCDF-4 variables and MATLAB v7.3 arrays. Each rank opens the file on its own.

#include <algorithm>

#include "io/arrays/deflate.hpp"
#include "io/arrays/hdf5_catalogue.hpp"
#include "io/arrays/netcdf.hpp"
#include "io/arrays/source.hpp"

namespace halotile::io {
namespace {

template <class Work>
auto as_input(const Work& work) {
  try {
    return work();
  } catch (const Hdf5Error& error) {
    const std::string cause = error.what();
    throw InputError((cause.find("truncated") != std::string::npos ? "the file is cut off; " : "") + cause);
  }
}

/// A name that HDF5 gives by its usual pair of calls: for the length, then for the text.
template <class Get>
std::string fetch_name(const Get& get) {
  std::string name(checked(get(nullptr, 0)), '\0');
  checked(get(name.data(), name.size() + 1));
  return name;
}

std::vector<H5Z_filter_t> available_filters(hid_t creation) {
  std::vector<H5Z_filter_t> filters(checked(H5Pget_nfilters(creation)));
  for (unsigned i = 0; i < filters.size(); ++i) {
    std::array<char, 48> name{};
    filters[i] = checked(H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr));
    if (H5Zfilter_avail(filters[i]) > 0) continue;
    throw InputError(
        "it needs the HDF5 filter " + std::to_string(filters[i]) + " (" + name.data() +
        "), which is not installed; set HDF5_PLUGIN_PATH, or save the array with gzip compression or none");
  }
  return filters;
}

class Hdf5Source final : public DenseSource {
 public:
  Hdf5Source(const std::filesystem::path& path, const std::string& name, ArrayUse use)
      : dataset_(choose_dataset(open_for_reading(path), name, use)),
        creation_(H5Dget_create_plist(dataset_)),
        stored_(*stored_type(dataset_)),
        unpacking_(netcdf_unpacking(dataset_, stored_)),
        extents_(shown_extents(dataset_)),
        order_(order_of(dataset_)),
        filters_(available_filters(creation_)) {
    if (H5Pget_layout(creation_) != H5D_CHUNKED) return;
    std::vector<hsize_t> chunk(extents_.size());
    checked(H5Pget_chunk(creation_, static_cast<int>(chunk.size()), chunk.data()));
    if (order_ == Order::kColumnMajor) std::ranges::reverse(chunk);
    chunk_ = shape_of({chunk.begin(), chunk.end()});
    const bool deflated = filters_ == std::vector<H5Z_filter_t>{H5Z_FILTER_DEFLATE} ||
                          filters_ == std::vector<H5Z_filter_t>{H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE};
    unsigned options = 0;  // Edge chunks may be stored unfiltered, without a sign of it.
    checked(H5Pget_chunk_opts(creation_, &options));
    expands_chunks_ = deflated && options == 0 && chunk.size() <= kAxes &&
                      H5Tequal(Handle(H5Dget_type(dataset_)), stored_.in_memory) > 0;
  }

  [[nodiscard]] Extents extents() const override { return extents_; }
  [[nodiscard]] NumberType type() const override { return unpacking_.value_type; }

  [[nodiscard]] std::vector<std::filesystem::path> linked_files() const override {
    return as_input([&] {
      const std::filesystem::path home =
          fetch_name([&](char* text, std::size_t size) { return H5Fget_name(dataset_, text, size); });
      std::vector<std::filesystem::path> files{home};
      std::size_t sources = 0;
      if (H5Pget_layout(creation_) == H5D_VIRTUAL) checked(H5Pget_virtual_count(creation_, &sources));
      for (std::size_t i = 0; i < sources; ++i) {
        const std::string name =
            fetch_name([&](char* text, std::size_t size) { return H5Pget_virtual_filename(creation_, i, text, size); });
        if (name != "." && name.find('%') == std::string::npos) files.push_back(find_source(home, name));
      }
      return files;
    });
  }

 private:
  /// HDF5 would give fill values, without a word, for a part of a virtual dataset whose file is missing.
  static std::filesystem::path find_source(const std::filesystem::path& home, const std::filesystem::path& name) {
    for (const auto& place : {home.parent_path() / name, name, home.parent_path() / name.filename()}) {
      if (std::filesystem::exists(place)) return place;
    }
    throw InputError("part of this virtual dataset is in " + name.string() + ", which is missing");
  }

  [[nodiscard]] Encoding encoding() const override { return unpacking_.encoding; }
  [[nodiscard]] Order order() const override { return order_; }
  [[nodiscard]] Point granule(int /*ranks*/) const override { return chunk_; }

  void read_box(const Context& context, const Box& box, std::byte* entries) const override {
    as_input([&] {
      if (!expands_chunks_ || !expand_chunks(context, box, entries))
        hyperslab(box).read(dataset_, stored_.in_memory, entries);
    });
  }

  [[nodiscard]] Hyperslab hyperslab(const Box& box) const {
    Hyperslab slab;
    for (std::size_t i = 0; i < extents_.size(); ++i) {
      const int axis = axis_of(extents_, order_ == Order::kRowMajor ? i : extents_.size() - 1 - i);
      slab.add_axis(axis < kAxes ? box[axis] : Range{0, 1});
    }
    return slab;
  }

  /// Empty for a chunk that was never written, or that skipped a filter.
  [[nodiscard]] Buffer<std::byte> compressed_chunk(const Box& chunk) const {
    const std::vector<hsize_t> start = hyperslab(chunk).start;
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(dataset_, start.data(), &size) < 0 || size == 0) return {};
    Buffer<std::byte> bytes(static_cast<Index>(size));
    std::uint32_t skipped = 0;
    checked(H5Dread_chunk(dataset_, H5P_DEFAULT, start.data(), &skipped, bytes.data()));
    return skipped == 0 ? std::move(bytes) : Buffer<std::byte>();
  }

  /// Expands the box's chunks on all threads. False if one of them needs HDF5's own reading.
  bool expand_chunks(const Context& context, const Box& box, std::byte* entries) const {
    const Tiling chunks(box.shape(), chunk_, order_);
    std::vector<Buffer<std::byte>> compressed;
    for (Index i = 0; i < chunks.count(); ++i) {
      if (compressed.emplace_back(compressed_chunk(shifted(chunks[i], box.origin()))).size() == 0) return false;
    }
    const Index bytes = stored_.number.bytes;
    context.parallel_for(chunks.count(), [&](Range share, int /*thread*/) {
      Buffer<std::byte> chunk(product(chunk_) * bytes);
      for (Index i = share.begin; i < share.end; ++i) {
        expand_chunk(compressed[i].span(), filters_.size() == 2 ? bytes : 1, chunk.span());
        const Index offset = dot(chunks[i].origin(), strides_of(box.shape(), order_));
        copy_block(chunks[i].shape(), bytes, order_, {chunk.data(), chunk_}, {entries + offset * bytes, box.shape()});
      }
    });
    return true;
  }

  Handle dataset_;  // keeps its file open
  Handle creation_;
  StoredType stored_;
  Unpacking unpacking_;
  Extents extents_;
  Order order_;
  std::vector<H5Z_filter_t> filters_;
  Point chunk_{1, 1, 1};
  bool expands_chunks_ = false;
};

}  // namespace

std::unique_ptr<ArraySource> open_hdf5(const std::filesystem::path& path, const std::string& dataset, ArrayUse use) {
  return as_input([&] { return std::make_unique<Hdf5Source>(path, dataset, use); });
}

}  // namespace halotile::io
