// Parallel HDF5's collective writes can lose an error, or hang, when one rank's write fails. So plain arrays go
// through independent writes, which report it. Compressed ones, which HDF5 can only write collectively, are compressed
// here by all ranks at once and then stored in turn.

#include "io/output/array_writer.hpp"

#include <functional>

#include "halotile/memory.hpp"
#include "io/arrays/deflate.hpp"
#include "io/arrays/hdf5.hpp"
#include "io/output/structure.hpp"

namespace halotile::io {
namespace {

using Store = std::function<void(hid_t dataset)>;

Hyperslab hyperslab_in(hid_t dataset, const Box& box) {
  Hyperslab slab;
  for (auto a = static_cast<int>(extents_of(dataset).size()); a-- > 0;) slab.add_axis(box[a]);
  return slab;
}

/// ROMIO takes what stands before a colon for a file system's name, and Open MPI overruns a buffer on long paths.
bool suits_mpi_io(const std::string& path) {
  constexpr std::size_t kLongestPath = 200;
  return path.find(':') == std::string::npos && path.size() <= kLongestPath;
}

/// Gives the ranks access to a dataset: all at once through MPI-IO, or one at a time.
class SharedDataset {
 public:
  SharedDataset(const Context& context, const DatasetAddress& address, bool together)
      : context_(&context), address_(&address), together_(together) {
    context.collectively([&] { descriptor_ = File::for_writing(address.file); });
    if (!together) return;
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_fapl_mpio(access, context.comm(), MPI_INFO_NULL));
    // Closing rewrites the superblock, unchanged. Without this, it hangs if that write fails.
    checked(H5Pset_coll_metadata_write(access, true));
    const hid_t file = H5Fopen(address.file.c_str(), H5F_ACC_RDWR, access);
    context.collectively([&] { checked(file); });
    file_ = Handle(file);
  }
  SharedDataset(const SharedDataset&) = delete;
  SharedDataset& operator=(const SharedDataset&) = delete;
  /// After a failure, other ranks may never join in closing the file.
  ~SharedDataset() { file_.abandon(); }

  /// Collective. Runs `store` on each rank that has a band.
  void with_each_rank(const BoxOfRank& band_of, const Store& store) const {
    const auto run = [&](hid_t file) {
      Handle dataset(H5Dopen2(file, address_->name.c_str(), H5P_DEFAULT));
      store(dataset);
      dataset.close();
    };
    const auto alone = [&] {
      Handle file(H5Fopen(address_->file.c_str(), H5F_ACC_RDWR, serial_access()));
      run(file);
      file.close();
    };
    const bool has_band = !band_of(context_->rank()).empty();
    if (together_) context_->collectively([&] { has_band ? run(file_) : void(); });
    for (int turn = 0; !together_ && turn < context_->ranks() && !band_of(turn).empty(); ++turn) {
      context_->collectively([&] { turn == context_->rank() ? alone() : void(); });
    }
    if (has_band) descriptor_.start_sync();
  }

  /// Collective.
  void finish(bool wrote) {
    const herr_t status = together_ ? H5Fclose(file_) : 0;
    file_.abandon();
    context_->collectively([&] {
      checked(status);
      if (wrote && context_->rank() != 0) descriptor_.sync();
    });
  }

 private:
  const Context* context_;
  const DatasetAddress* address_;
  bool together_;
  File descriptor_;
  Handle file_;
};

/// A band's chunks, compressed.
class PackedBand {
 public:
  PackedBand(const Box& band, const Point& chunk) : band_(band), chunk_(chunk), chunks_(band.shape(), chunk) {}

  void pack(const Context& context, const std::byte* entries, Index entry_bytes, int level) {
    packed_.resize(chunks_.count());
    context.parallel_for(chunks_.count(), [&](Range share, int /*thread*/) {
      for (Index i = share.begin; i < share.end; ++i) {
        Buffer<std::byte> whole(product(chunk_) * entry_bytes);  // A chunk at an edge is padded with zeros.
        const Index offset = dot(chunks_[i].origin(), dense_strides(band_.shape()));
        copy_block(chunks_[i].shape(), entry_bytes, Order::kRowMajor, {entries + offset * entry_bytes, band_.shape()},
                   {whole.data(), chunk_});
        packed_[i] = compress_chunk(whole.span(), entry_bytes, level);
      }
    });
  }

  void store(hid_t dataset) const {
    for (Index i = 0; i < chunks_.count(); ++i) {
      const Hyperslab slab = hyperslab_in(dataset, shifted(chunks_[i], band_.origin()));
      checked(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, slab.start.data(), packed_[i].size(), packed_[i].data()));
    }
  }

 private:
  Box band_;
  Point chunk_;
  Tiling chunks_;
  std::vector<CountedVector<std::byte>> packed_;
};

}  // namespace

void write_array(const Context& context, const DatasetAddress& address, const UntypedArray<const void>& array) {
  const Point shape = array.ref.layout.shape();
  const Index entry_bytes = array.entry_bytes;
  const bool compressed = address.compress > 0;
  const Point chunk = compressed ? chunk_shape(shape, entry_bytes) : Point{1, 1, 1};
  const Index entries = std::max(band_bytes(product(shape) * entry_bytes, context.ranks()) / entry_bytes,
                                 product(chunk) * context.max(Index{context.threads()}));
  const Point tile = tile_shape(shape, entries, Order::kRowMajor, chunk);
  const Tiling tiles(shape, tile);
  const Bands bands(tiles, context.ranks());
  const bool writes = context.rank() < tiles.count();

  Buffer<std::byte> buffer;
  context.collectively([&] { buffer = Buffer<std::byte>(writes ? product(tile) * entry_bytes : 0); });
  const bool several_writers = context.ranks() > 1 && tiles.count() > 1;
  SharedDataset shared(context, address, several_writers && !compressed && suits_mpi_io(address.file.string()));
  for (Index round = 0; round < bands.rounds(); ++round) {
    const BoxOfRank band_of = bands.in_round(round);
    const Box band = band_of(context.rank());
    gather_boxes(context, array, band_of, buffer.data());
    if (compressed) {
      PackedBand packed(band, chunk);
      context.collectively([&] { packed.pack(context, buffer.data(), entry_bytes, address.compress); });
      shared.with_each_rank(band_of, [&](hid_t dataset) { packed.store(dataset); });
    } else {
      shared.with_each_rank(band_of, [&](hid_t dataset) {
        hyperslab_in(dataset, band).write(dataset, Handle(H5Dget_type(dataset)), buffer.data());
      });
    }
  }
  shared.finish(writes);
}

}  // namespace halotile::io
