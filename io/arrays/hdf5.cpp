#include "io/arrays/hdf5.hpp"

#include <cstring>
#include <string_view>

namespace halotile::io {
namespace {

using Kind = NumberType::Kind;

// HDF5 crashes when it shuts down after a file has failed to close. It arranges that shutdown for exit and, if MPI has
// already started, for MPI_Finalize; so it is started here, before main, and never shut down.
[[maybe_unused]] const bool kStarted =
    H5dont_atexit() >= 0 && H5open() >= 0 && H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0;

std::string innermost_cause() {
  std::string cause;
  const auto take_first = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) -> herr_t {
    *static_cast<std::string*>(text) = error->desc != nullptr ? error->desc : "";
    return 1;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &cause);
  // A failed system call comes with a dump of its arguments.
  constexpr std::string_view kSystem = "error message = '";
  if (const std::size_t at = cause.find(kSystem); at != std::string::npos) {
    const std::size_t begin = at + kSystem.size();
    return cause.substr(begin, cause.find('\'', begin) - begin);
  }
  return "HDF5 reports: " + cause;
}

hid_t scalar_type(NumberType type) {
  if (type.kind == Kind::kReal) return type.bytes == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  const bool is_signed = type.kind == Kind::kSigned;
  switch (type.bytes) {
    case 1:
      return is_signed ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
    case 2:
      return is_signed ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
    case 4:
      return is_signed ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
    default:
      return is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
  }
}

Handle selection(hid_t dataset, const Hyperslab& slab) {
  Handle space(H5Dget_space(dataset));
  checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, slab.start.data(), nullptr, slab.count.data(), nullptr));
  return space;
}

Index value_count(hid_t attribute) { return H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))); }

}  // namespace

Hdf5Error::Hdf5Error() : RunError(innermost_cause()) {}

bool has_hdf5_signature(const File& file) {
  // It may follow a block of 512, 1024, 2048, ... bytes, as in MATLAB's files.
  for (Index at = 0; at < file.size(); at = std::max<Index>(512, 2 * at)) {
    if (file.text({at, at + 8}) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

Handle serial_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(access, false, true));
  return access;
}

Handle open_for_reading(const std::filesystem::path& path) {
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, serial_access()));
}

Handle native_type(NumberType type, const char* real, const char* imaginary) {
  if (type.kind != Kind::kComplex) return Handle(H5Tcopy(scalar_type(type)));
  const hid_t part = scalar_type({Kind::kReal, type.bytes / 2});
  Handle compound(H5Tcreate(H5T_COMPOUND, type.bytes));
  checked(H5Tinsert(compound, real, 0, part));
  checked(H5Tinsert(compound, imaginary, type.bytes / 2, part));
  return compound;
}

Handle simple_space(const std::vector<hsize_t>& extents) {
  return Handle(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

std::vector<hsize_t> extents_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  std::vector<hsize_t> extents(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  return extents;
}

void Hyperslab::add_axis(Range range) {
  start.push_back(range.begin);
  count.push_back(range.size());
}

void Hyperslab::read(hid_t dataset, hid_t type, void* entries) const {
  checked(H5Dread(dataset, type, simple_space(count), selection(dataset, *this), H5P_DEFAULT, entries));
}

void Hyperslab::write(hid_t dataset, hid_t type, const void* entries) const {
  checked(H5Dwrite(dataset, type, simple_space(count), selection(dataset, *this), H5P_DEFAULT, entries));
}

bool has_attribute(hid_t object, const char* name) { return H5Aexists(object, name) > 0; }

std::string text_attribute(hid_t object, const char* name) {
  if (!has_attribute(object, name)) return {};
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || value_count(attribute) != 1) return {};
  if (H5Tis_variable_str(type) > 0) {
    char* characters = nullptr;
    checked(H5Aread(attribute, type, &characters));
    std::string text = characters != nullptr ? characters : "";
    H5free_memory(characters);
    return text;
  }
  std::string text(H5Tget_size(type), '\0');
  checked(H5Aread(attribute, type, text.data()));
  return text.substr(0, text.find('\0'));
}

std::string number_attribute(hid_t object, const char* name, hid_t type) {
  if (!has_attribute(object, name)) return {};
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const H5T_class_t stored = H5Tget_class(Handle(H5Aget_type(attribute)));
  if ((stored != H5T_INTEGER && stored != H5T_FLOAT) || value_count(attribute) <= 0) return {};
  std::string bytes(value_count(attribute) * H5Tget_size(type), '\0');
  checked(H5Aread(attribute, type, bytes.data()));
  return bytes;
}

std::optional<double> real_attribute(hid_t object, const char* name) {
  const std::string bytes = number_attribute(object, name, H5T_NATIVE_DOUBLE);
  if (bytes.empty()) return std::nullopt;
  double value = 0;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

}  // namespace halotile::io
