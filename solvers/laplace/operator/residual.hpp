#pragma once

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "solvers/laplace/operator/stencil.hpp"

namespace halotile::laplace {

/// Collective. The 2-norm of b - A u over that of b, on the unknown nodes, where b includes what fixed nodes give;
/// if b is zero, the norm itself. u needs a halo, which this fills.
[[nodiscard]] double relative_residual(const Context& context, const Stencil<double>& stencil,
                                       const RowTable<double>& rhs, Array<double>& u);

}  // namespace halotile::laplace
