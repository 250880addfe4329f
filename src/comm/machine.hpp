#pragma once

#include <string>

#include "halotile/context.hpp"

namespace halotile {

struct CoreShare {
  int threads = 1;
  Host host;
};

/// Collective. Shares a host's cores among the ranks that may use them, unless `threads` is positive.
[[nodiscard]] CoreShare share_cores(MPI_Comm comm, int threads);

/// Collective. Makes this process's kernels use the named instruction set, or the best that every rank has, and
/// returns its name; returns an empty name if some rank lacks it.
[[nodiscard]] std::string select_simd(MPI_Comm comm, const std::string& name);

}  // namespace halotile
