// What an HDF5, netCDF-4 or MATLAB file holds, and which of it the user means.
#pragma once

#include <optional>
#include <string>

#include "io/arrays/hdf5.hpp"
#include "io/arrays/source.hpp"

namespace halotile::io {

struct StoredType {
  NumberType number;
  Handle in_memory;  ///< the type to read it as
};

/// Nothing unless the dataset's entries are numbers.
[[nodiscard]] std::optional<StoredType> stored_type(hid_t dataset);

/// MATLAB stores columns, so HDF5 sees its arrays with their axes reversed.
[[nodiscard]] Order order_of(hid_t dataset);
/// As the program that wrote it shows them.
[[nodiscard]] Extents shown_extents(hid_t dataset);

/// The named dataset or, without a name, the only one that suits `use`. Its refusals list what the file holds.
[[nodiscard]] Handle choose_dataset(hid_t file, const std::string& name, ArrayUse use);

}  // namespace halotile::io
