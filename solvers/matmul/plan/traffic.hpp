#pragma once

#include "solvers/matmul/plan/planner.hpp"

namespace halotile::matmul {

/// In entries, on the rank that has most.
struct Traffic {
  Index sent = 0;
  Index in_flight = 0;  ///< sent and received while B is redistributed
};

/// Counts by walking through the ranks' schedules on an even distribution; of very many ranks, through a sample.
/// A and C come in the distribution's layouts.
[[nodiscard]] Traffic count_traffic(const Model& model, const Blueprint& blueprint, const Layout& given_b);

}  // namespace halotile::matmul
