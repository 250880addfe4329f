#pragma once

#include "solvers/laplace/operator/node_grid.hpp"
#include "solvers/laplace/problem/model.hpp"

namespace halotile::laplace {

/// What a Discretisation holds on the rank where that is most.
struct TableSize {
  Index bytes = 0;
  double distinct = 0;  ///< the share of the operator's rows that differ from all others
  /// The same over multigrid's levels, whose blocks break a shape's symmetry.
  double distinct_if_coarsened = 0;
  bool has_foils = false;  ///< electrodes between the nodes
};

/// Equal rows are stored once, so this counts the different ones in a sample. It takes all rows that read a field to
/// differ. No MPI.
[[nodiscard]] TableSize estimate_tables(const Model& model, const NodeGrid& grid, int threads);

}  // namespace halotile::laplace
