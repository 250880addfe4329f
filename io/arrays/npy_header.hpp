// The header of a NumPy .npy file, versions 1 to 3.
#pragma once

#include <string_view>
#include <vector>

#include "halotile/box.hpp"
#include "io/arrays/number_type.hpp"

namespace halotile::io {

constexpr Index kLongestNpyHeader = Index{64} << 10;

struct NpyHeader {
  NumberType type;
  bool swap_bytes = false;
  bool fortran_order = false;
  std::vector<Index> extents;
  Index bytes = 0;  ///< before the first entry
};

/// `start` is the file's first kLongestNpyHeader bytes, or all of a shorter one. Throws InputError.
[[nodiscard]] NpyHeader parse_npy_header(std::string_view start);

}  // namespace halotile::io
