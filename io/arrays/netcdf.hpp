#pragma once

#include "io/arrays/convert.hpp"
#include "io/arrays/hdf5_catalogue.hpp"

namespace halotile::io {

struct Unpacking {
  Encoding encoding;
  NumberType value_type;
};

/// What a netCDF variable's attributes say about its numbers. Any other dataset means what it stores, whatever its
/// attributes are called.
[[nodiscard]] Unpacking netcdf_unpacking(hid_t dataset, const StoredType& stored);

}  // namespace halotile::io
