#pragma once

// Which axes a level coarsens, and which ranks keep it. No MPI here.

#include <array>
#include <vector>

#include "solvers/laplace/operator/node_grid.hpp"

namespace halotile::laplace {

constexpr int kFewestLatticeSweeps = 6;
/// It feeds so many sweeps and the transfer after them.
constexpr Index kLatticeHaloDepth = kFewestLatticeSweeps + 1;

/// The grid that a level would have if it were all one material.
struct Resolution {
  Point shape{};
  std::array<double, kAxes> spacing{};
  Index finest_sites = product(shape);

  /// 2 along the axes with the shortest cells, and 1 along the others: there the smoother does not smooth.
  [[nodiscard]] Point factor() const;
  [[nodiscard]] Resolution coarser() const;
  /// The least eigenvalue of D^-1 A among the errors that the coarser grid cannot show.
  [[nodiscard]] double rough_from() const;
  /// Those of a lattice's smoother, before and again after the coarse correction.
  [[nodiscard]] int sweeps() const;
};

/// Sites in blocks that are fixed in global indices.
struct Blocking {
  Point size{};     ///< of a block, in sites
  NodeGrid coarse;  ///< each block with the rank of its sites

  /// No rank's box may cut a block.
  Blocking(const NodeGrid& fine, const Point& block_size);

  /// The sites of a block, within the rank's box `fine`.
  [[nodiscard]] Box sites_of(const Point& block, const Box& fine) const;
};

/// Where a coarse level of so many nodes should lie: as it does, if that keeps its ranks busy and its cuts are at
/// multiples of `granule`.
[[nodiscard]] NodeGrid settled(const NodeGrid& grid, Index nodes, const Point& granule);

/// Jacobi weights that damp the eigenvalues of D^-1 A from `rough_from`, or below, up to 2, and amplify none.
[[nodiscard]] std::vector<double> smoothing_weights(int sweeps, double rough_from);

}  // namespace halotile::laplace
