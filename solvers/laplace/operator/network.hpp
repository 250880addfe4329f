#pragma once

#include <array>
#include <cstdint>

#include "solvers/laplace/operator/node_grid.hpp"
#include "solvers/laplace/operator/row_table.hpp"

namespace halotile::laplace {

/// The discrete operator, as conductances on a rank's owned nodes; its tables need no halo. At each unknown node i,
///     (A u)_i = sum over neighbours j of link_ij (u_i - u_j) + ground_i u_i.
/// Any other node keeps its finite value in u, which is how a fixed value reaches its neighbours.
template <class T>
struct Network {
  NodeGrid grid;
  /// To the next node along the axis; zero at the end of an axis that is not periodic, and from a node to itself.
  /// In 2-D the third is not read. The kernels are fastest where all links are exactly 1.
  std::array<RowTable<T>, kAxes> link;
  RowTable<T> ground;
  RowTable<std::uint8_t> unknown;  ///< 1 or 0
};

/// The equations A u = rhs at the unknown nodes.
struct System : Network<double> {
  /// The size of a cell, from which multigrid sees which axes to coarsen.
  std::array<double, kAxes> spacing{1, 1, 1};
  /// Ignored at nodes that are not unknown. Over a piece without a fixed node or ground, it must sum to zero.
  RowTable<double> rhs;
};

}  // namespace halotile::laplace
