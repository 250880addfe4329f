#pragma once

// Which sites form a block, and which ranks keep a level. No MPI here.

#include <array>
#include <vector>

#include "solvers/laplace/operator/node_grid.hpp"

namespace halotile::laplace {

using Spacing = std::array<double, kAxes>;

/// The step from a grid of sites to the next. Blocks are fixed in global indices, so no rank's box cuts one.
struct Coarsening {
  Point factor{1, 1, 1};  ///< 2 along the axes with the shortest cells: only along those does the smoother smooth
  NodeGrid coarse;        ///< each block with the rank of its sites
  Spacing coarse_spacing{};
  /// The least eigenvalue of D^-1 A, in one material, among the errors that the coarse grid cannot show.
  double rough_from = 0;

  Coarsening(const NodeGrid& fine, const Spacing& spacing);

  /// The sites of a block, within the rank's box `fine`.
  [[nodiscard]] Box sites_of(const Point& block, const Box& fine) const;
  [[nodiscard]] Point block_of(const Point& site) const {
    return {site[0] / factor[0], site[1] / factor[1], site[2] / factor[2]};
  }
};

/// Where a coarse level of so many nodes should lie: as it does, if that is a node layout and keeps its ranks busy.
[[nodiscard]] NodeGrid settled(const NodeGrid& grid, Index nodes);

/// Jacobi weights that damp the eigenvalues of D^-1 A from `rough_from` up to 2, and amplify none.
[[nodiscard]] std::vector<double> smoothing_weights(int sweeps, double rough_from);

}  // namespace halotile::laplace
