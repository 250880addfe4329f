#include "io/arrays/netcdf.hpp"

#include <cmath>
#include <cstring>

namespace halotile::io {
namespace {

using Kind = NumberType::Kind;

bool is_netcdf_variable(hid_t dataset) {
  const Handle root(H5Gopen2(dataset, "/", H5P_DEFAULT));
  return has_attribute(root, "_NCProperties") || has_attribute(dataset, "DIMENSION_LIST");
}

/// What entries that were never written hold, if the writer chose that.
std::string storage_fill(hid_t dataset, const StoredType& stored) {
  const Handle creation(H5Dget_create_plist(dataset));
  H5D_fill_value_t state{};
  checked(H5Pfill_value_defined(creation, &state));
  if (state != H5D_FILL_VALUE_USER_DEFINED) return {};
  std::string bytes(stored.number.bytes, '\0');
  checked(H5Pget_fill_value(creation, stored.in_memory, bytes.data()));
  return bytes;
}

/// netCDF's own fill values lie at the far ends of each type's range. It has none for bytes.
bool is_default_fill(const std::string& bytes, const StoredType& stored) {
  if (bytes.size() < 2) return false;
  double value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  checked(H5Tconvert(stored.in_memory, H5T_NATIVE_DOUBLE, 1, &value, nullptr, H5P_DEFAULT));
  const auto bits = static_cast<int>(8 * bytes.size());
  if (stored.number.kind == Kind::kReal) return value == 0x1.ep122;
  if (stored.number.kind == Kind::kSigned) return value == 1 - std::ldexp(1.0, bits - 1);
  return value == std::ldexp(1.0, bits) - 1;
}

bool is_single_precision(hid_t dataset, const char* name) {
  if (!has_attribute(dataset, name)) return true;
  const Handle type(H5Aget_type(Handle(H5Aopen(dataset, name, H5P_DEFAULT))));
  return H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == 4;
}

}  // namespace

Unpacking netcdf_unpacking(hid_t dataset, const StoredType& stored) {
  Encoding encoding{stored.number};
  const H5T_class_t kind = H5Tget_class(stored.in_memory);
  if ((kind != H5T_INTEGER && kind != H5T_FLOAT) || !is_netcdf_variable(dataset)) return {encoding, stored.number};

  std::string fills = number_attribute(dataset, "_FillValue", stored.in_memory);
  if (const std::string unwritten = storage_fill(dataset, stored);
      fills.empty() && is_default_fill(unwritten, stored)) {
    fills = unwritten;
  }
  fills += number_attribute(dataset, "missing_value", stored.in_memory);
  for (std::size_t at = 0; at < fills.size(); at += stored.number.bytes) {
    encoding.fills.push_back(fills.substr(at, stored.number.bytes));
  }
  if (kind == H5T_INTEGER && text_attribute(dataset, "_Unsigned") == "true") encoding.stored.kind = Kind::kUnsigned;
  encoding.scale = real_attribute(dataset, "scale_factor").value_or(1);
  encoding.offset = real_attribute(dataset, "add_offset").value_or(0);

  if (encoding.is_scaled()) {
    const bool single = stored.number.bytes <= (kind == H5T_FLOAT ? 4 : 2) &&
                        is_single_precision(dataset, "scale_factor") && is_single_precision(dataset, "add_offset");
    return {encoding, {Kind::kReal, single ? 4 : 8}};
  }
  // Integers that declare a missing value become reals, to have a NaN for it.
  const bool declares_gaps = has_attribute(dataset, "_FillValue") || has_attribute(dataset, "missing_value");
  return {encoding, kind == H5T_INTEGER && declares_gaps ? NumberType{} : encoding.stored};
}

}  // namespace halotile::io
