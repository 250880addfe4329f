#pragma once

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "halotile/laplace_options.hpp"
#include "solvers/laplace/iteration.hpp"
#include "solvers/laplace/operator/network.hpp"

namespace halotile::laplace {

/// The weight for a system with a piece that has neither a fixed node nor ground. There a chessboard pattern
/// changes sign with each undamped sweep, and never decays.
constexpr double kFloatingWeight = 0.9;

/// The sweeps that one exchange feeds. Not collective.
[[nodiscard]] Index jacobi_depth(const NodeGrid& grid, const Options& options);

/// Collective. Sweeps until the options' stopping rule is met; the weight is 1 unless they give one. `u` lies on the
/// system's layout and is finite. Unless its halo is `grid.halo(jacobi_depth(grid, options))`, it is replaced by an
/// array that has that halo; its storage may change in any case. A run that goes on from the state in which it called
/// a hook ends as it would have.
Ending solve_by_jacobi(const Context& context, const System& system, Array<double>& u, const Options& options,
                       Course& course, const Hooks& hooks);

/// What the rank with the largest box holds, beyond the system and u; the arguments are Multigrid::memory_bytes's.
[[nodiscard]] Index jacobi_memory_bytes(const NodeGrid& grid, const std::array<double, kAxes>& spacing, double distinct,
                                        const Options& options);

}  // namespace halotile::laplace
