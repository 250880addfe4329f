// Searches the algorithms and grids for the fastest that fits.
#pragma once

#include "solvers/matmul/plan/distribution.hpp"
#include "solvers/matmul/plan/model.hpp"

namespace halotile::matmul {

/// All that the engine needs to know.
struct Blueprint {
  Strategy strategy;
  Distribution distribution;
};

/// For operands that come in the given layouts. Throws as `plan` does.
[[nodiscard]] Blueprint plan_for(const Model& model, const Layouts& given);

}  // namespace halotile::matmul
