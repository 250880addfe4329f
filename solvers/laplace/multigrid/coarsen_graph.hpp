#pragma once

#include <cstdint>
#include <functional>

#include "solvers/laplace/multigrid/aggregator.hpp"
#include "solvers/laplace/multigrid/coarsening.hpp"
#include "solvers/laplace/multigrid/graph.hpp"

namespace halotile::laplace {

/// The number of a fine node's aggregate on its rank, or kNoParent.
using Parent = std::int32_t;
constexpr Parent kNoParent = -1;

/// A lattice or a graph, as `coarsen_to_graph` sees it.
struct FineLevel {
  Box sites;
  std::function<void(const Box& sites, Block& block)> load;
  Range ids;                  ///< that the rank stores, with those of the nodes around its box
  TransferPlan ghost_plan;    ///< fills in those nodes of an array by id
  Point strides{1, 0, 0};     ///< of such an array, for the plan
  Parent* parents = nullptr;  ///< by id; all are written
};

/// Collective. The aggregates of a level's blocks, and the links between them.
[[nodiscard]] Graph coarsen_to_graph(const Context& context, const FineLevel& fine, const Blocking& blocking,
                                     const Aggregator::Limits& limits);

}  // namespace halotile::laplace
