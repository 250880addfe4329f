#pragma once

#include <string>
#include <vector>

#include "halotile/box.hpp"

namespace halotile {

/// The data caches that one core sees.
struct Caches {
  Index l1_bytes = Index{32} << 10;
  Index l2_bytes = Index{512} << 10;
  Index l3_bytes = Index{8} << 20;  ///< the whole of it, which `l3_cores` share
  int l3_cores = 1;
};

[[nodiscard]] const Caches& caches();

/// The instruction sets that this build has kernels for and this CPU runs, best first, in lower case.
[[nodiscard]] std::vector<std::string> simd_targets();

}  // namespace halotile
