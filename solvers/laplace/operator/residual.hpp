#pragma once

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "solvers/laplace/operator/apply.hpp"
#include "solvers/laplace/operator/stencil.hpp"

namespace halotile::laplace {

/// What drives the unknown nodes: b, which is the right-hand side plus what the fixed nodes give.
struct Load {
  double norm = 0;  ///< the 2-norm of b
  Extremes fixed;   ///< of the values that are linked to unknown nodes
};

/// Collective. The stencil covers a depth of 1, and u's halo is filled.
[[nodiscard]] Load measure_load(const Context& context, const Stencil<double>& stencil, const RowTable<double>& rhs,
                                const Array<double>& u);

template <class Visit>
void for_each_unknown(const System& system, Array<double>& u, const Visit& visit) {
  const View<double> values = u.owned();
  for_each_point(u.box(), [&](const Point& node) {
    if (system.unknown[node] != 0) visit(values[node]);
  });
}

/// Without a load the solution is zero, which this sets: no relative error could tell when an iteration is near it.
inline void zero_if_unloaded(const System& system, const Load& load, Array<double>& u) {
  if (load.norm == 0) for_each_unknown(system, u, [](double& value) { value = 0; });
}

/// Collective. Of all that the ranks pass.
[[nodiscard]] Extremes extremes_over_ranks(const Context& context, std::span<const Extremes> own);

/// A power of two that brings `size` near 1.
[[nodiscard]] double scale_for(double size);

/// Collective. Fills the first layer of u's halo.
void fill_halo(const Context& context, const NodeGrid& grid, Array<double>& u);

/// Collective. The 2-norm of b - A u over that of b, on the unknown nodes; if b is zero, the norm itself.
/// The stencil covers a depth of 1, and u needs a halo, which this fills.
[[nodiscard]] double relative_residual(const Context& context, const Stencil<double>& stencil,
                                       const RowTable<double>& rhs, Array<double>& u);

}  // namespace halotile::laplace
