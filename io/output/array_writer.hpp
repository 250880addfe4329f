#pragma once

#include <filesystem>
#include <string>

#include "halotile/context.hpp"
#include "io/arrays/bands.hpp"

namespace halotile::io {

/// A dataset that `lay_out` made, with the same `compress`.
struct DatasetAddress {
  std::filesystem::path file;
  std::string name;
  int compress = 0;
};

/// Collective. Fills the dataset, each rank writing its own bands. Every rank but 0 has its part on the disk on return.
/// A failure on any rank is thrown on all, with only its cause.
void write_array(const Context& context, const DatasetAddress& address, const UntypedArray<const void>& array);

}  // namespace halotile::io
