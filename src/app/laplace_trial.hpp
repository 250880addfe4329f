// How much memory a problem takes depends on the values of its fields, so a plan tries a part of them.
#pragma once

#include "src/app/laplace_problem.hpp"

namespace halotile::app {

/// Collective. What the solver takes for the middle of the grid, over what laplace::plan predicts for it. That is 1 for
/// a job without fields, with one that is too large to decode, or whose middle is no valid problem. It takes under
/// `most_bytes` or a few MiB, and resets the peak of memory.
[[nodiscard]] double memory_over_plan(const Context& context, const io::Job& job, Index most_bytes);

}  // namespace halotile::app
