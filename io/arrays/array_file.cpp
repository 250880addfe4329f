#include "io/arrays/array_file.hpp"

#include <algorithm>
#include <string_view>

#include "halotile/error.hpp"
#include "io/arrays/hdf5.hpp"
#include "io/arrays/matrix_market_text.hpp"
#include "io/arrays/source.hpp"

namespace halotile::io {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view magic;
  std::string_view advice;
};

constexpr std::string_view kClassicNetcdf = "it is a classic netCDF file; convert it with nccopy -k nc4";
constexpr std::string_view kUtf16 = "it is UTF-16 text; save it as UTF-8 or ASCII";
constexpr std::string_view kImage = "it is a JPEG, GIF or TIFF image; save it as PNG";
constexpr std::array<ForeignFormat, 13> kForeignFormats{{
    {"MATLAB 5", "it is a MATLAB file older than v7.3; save it with save(..., '-v7.3')"},
    {"MATLAB 7.3", "this MATLAB file is cut off"},
    {"CDF\x01", kClassicNetcdf},
    {"CDF\x02", kClassicNetcdf},
    {"CDF\x05", kClassicNetcdf},
    {"PK\x03\x04", "it is a zip or .npz archive; unpack it and name one of its files"},
    {"\x1f\x8b", "it is compressed with gzip; unpack it with gunzip"},
    {"\xff\xfe", kUtf16},
    {"\xfe\xff", kUtf16},
    {"\xff\xd8\xff", kImage},
    {"GIF8", kImage},
    {"II*\0"sv, kImage},
    {"MM\0*"sv, kImage},
}};

[[noreturn]] void refuse_format(std::string_view start) {
  if (start.empty()) throw InputError("the file is empty");
  for (const ForeignFormat& format : kForeignFormats) {
    if (start.starts_with(format.magic)) throw InputError(std::string(format.advice));
  }
  throw InputError(
      "unknown format; halotile reads HDF5, netCDF-4, MATLAB v7.3, NumPy .npy, PNG, and Matrix Market, whose first "
      "line begins with %%MatrixMarket");
}

std::unique_ptr<ArraySource> open_source(const std::filesystem::path& path, const std::string& dataset, ArrayUse use) {
  File file = File::for_reading(path);
  if (has_hdf5_signature(file)) return open_hdf5(path, dataset, use);
  const std::string start = file.text({0, 1024});
  std::unique_ptr<ArraySource> source;
  if (start.starts_with("\x93NUMPY")) {
    source = open_npy(std::move(file));
  } else if (start.starts_with("\x89PNG")) {
    source = open_png(std::move(file), use);
  } else if (has_matrix_market_banner(start)) {
    source = open_matrix_market(std::move(file));
  } else {
    refuse_format(start);
  }
  if (!dataset.empty()) throw InputError("this format holds one array, without a name; remove 'dataset'");
  return source;
}

void check_use(const ArraySource& source, ArrayUse use) {
  const Extents extents = source.extents();
  if (!suits(extents, use)) {
    throw InputError("the array's shape is " + describe(extents) + ", but " +
                     (use == ArrayUse::kMatrix ? "a matrix has one or two axes" : "a field has two or three axes"));
  }
  check_size(extents);
}

}  // namespace

ArrayFile::ArrayFile(const Context& context, const std::filesystem::path& path, const std::string& dataset,
                     ArrayUse use, const std::string& origin)
    : context_(&context), name_((origin.empty() ? "" : origin + ": ") + path.string()) {
  const auto timer = context.time("read", Activity::kIo);
  context.collectively([&] {
    try {
      source_ = open_source(path, dataset, use);
      check_use(*source_, use);
      files_ = source_->linked_files();
    } catch (const InputError& error) {
      throw InputError(name_ + ": " + error.what());
    }
  });
  files_.insert(files_.begin(), path);
  shape_ = shape_of(source_->extents());
  dimensions_ = use == ArrayUse::kField && source_->extents().size() > 2 ? 3 : 2;
}

ArrayFile::ArrayFile(ArrayFile&& other) noexcept = default;
ArrayFile& ArrayFile::operator=(ArrayFile&& other) noexcept = default;
ArrayFile::~ArrayFile() = default;

NumberType ArrayFile::type() const { return source_->type(); }
bool ArrayFile::is_image() const { return source_->is_image(); }
Index ArrayFile::least_read_bytes() const { return source_->least_read_bytes(); }

void ArrayFile::reading(bool as_real, const std::function<void()>& read) const {
  const auto timer = context_->time("read", Activity::kIo);
  const auto refuse = [&](const std::string& cause) {
    context_->collectively([&] { throw InputError(name_ + ": " + cause); });
  };
  if (type().kind == NumberType::Kind::kComplex && as_real)
    refuse("it holds complex numbers, where real ones are needed");
  try {
    read();
  } catch (const InputError& error) {
    if (!error.on_every_rank()) throw;
    refuse(error.what());
  }
}

template <class T>
void ArrayFile::read(const ArrayRef<T>& into) const {
  reading(!kIsComplex<T>, [&] {
    context_->collectively([&] {
      if (into.layout.shape() == shape_) return;
      throw InputError("the array's shape, " + describe(source_->extents()) + ", does not fit");
    });
    source_->read(*context_, into);
  });
}

void ArrayFile::read_part(const Point& first, Array<double>& into) const {
  reading(true, [&] { source_->read_part(*context_, first, into); });
}

template void ArrayFile::read(const ArrayRef<float>&) const;
template void ArrayFile::read(const ArrayRef<double>&) const;
template void ArrayFile::read(const ArrayRef<std::complex<float>>&) const;
template void ArrayFile::read(const ArrayRef<std::complex<double>>&) const;
template void ArrayFile::read(const ArrayRef<Index>&) const;

}  // namespace halotile::io
