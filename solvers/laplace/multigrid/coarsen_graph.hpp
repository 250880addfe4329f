#pragma once

#include <cstdint>
#include <functional>

#include "solvers/laplace/multigrid/block.hpp"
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
  std::function<Range(const Point& site)> ids_on;
  Parent* parents = nullptr;  ///< by id; written for every owned one
  /// Collective. Gives the parents of the nodes around the rank's box.
  std::function<void()> share_parents;
};

/// Collective. The aggregates of a level's blocks, and the links between them.
[[nodiscard]] Graph coarsen_to_graph(const Context& context, const FineLevel& fine, const Coarsening& coarsening,
                                     const Aggregator::Limits& limits);

}  // namespace halotile::laplace
