#pragma once

// Flux and convection, through faces of the grid and the surfaces of fluids.

#include "solvers/laplace/problem/materials.hpp"

namespace halotile::laplace {

/// What one rule lets into a free node: inflow - conductance * u.
struct SurfaceTerm {
  std::int32_t x = 0;
  Label label = 0;
  double conductance = 0;
  double inflow = 0;
};

/// Collective. The terms of the owned nodes, times `scale`, in order of x.
[[nodiscard]] RowLists<SurfaceTerm> surface_terms(const Scene& scene, const Materials& materials,
                                                  const RowTable<Label>& holders, double scale);

}  // namespace halotile::laplace
