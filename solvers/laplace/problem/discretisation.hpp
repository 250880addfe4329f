#pragma once

#include <vector>

#include "solvers/laplace/operator/network.hpp"
#include "solvers/laplace/problem/fixed_nodes.hpp"
#include "solvers/laplace/problem/materials.hpp"
#include "solvers/laplace/problem/pieces.hpp"
#include "solvers/laplace/problem/surfaces.hpp"

namespace halotile::laplace {

/// The system reads a fixed value at the node behind an electrode's surface. Where the value on the surface differs,
/// the rise along the cut link is that between its nodes, plus this.
struct Jump {
  std::int32_t x = 0;
  std::int32_t axis = 0;
  double link = 0;
  double rise = 0;
};

/// The equations of a model on one rank, and what is needed to turn their solution into results. Links, sources and
/// flows are stored in multiples of `unit`, which makes the links of a uniform grid exactly 1.
struct Discretisation {
  /// Collective. Builds the operator; `load` completes it.
  explicit Discretisation(const Scene& scene);

  /// Collective. Builds the right-hand side; `u` has its fixed values, also in its halo.
  void load(const Scene& scene, View<const double> u);
  /// Collective. Evaluates fluxes and ambients again, for the next `load`.
  void renew_surfaces(const Scene& scene);

  Materials materials;
  FixedNodes fixed;
  double unit = 1;
  RowLists<SurfaceTerm> surfaces;
  System system;
  FloatingPieces floating;

  RowTable<double> loads;       ///< the right-hand side, but for what gaps add to it
  RowLists<Jump> jumps;         ///< on `fixed.reach`
  std::vector<double> sources;  ///< from sum_sources
  double removed_source = 0;
};

}  // namespace halotile::laplace
