#pragma once

#include <memory>

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "solvers/laplace/iteration.hpp"
#include "solvers/laplace/operator/network.hpp"

namespace halotile::laplace {

class Engine;

/// Conjugate gradients, preconditioned by aggregation multigrid. Every call is collective. `u` lies on the system's
/// layout with a halo of at least grid.halo(1), and is finite.
class Multigrid {
 public:
  /// Builds the coarse levels. The system must outlive it; only its `rhs` may change.
  Multigrid(const Context& context, const System& system, HaloMode halo);
  Multigrid(Multigrid&& other) noexcept;
  Multigrid& operator=(Multigrid&& other) noexcept;
  ~Multigrid();

  /// Improves u until the options' stopping rule is met.
  Ending solve(Array<double>& u, const Options& options, Course& course, const Hooks& hooks);

  /// The largest error of u over its range, to about a tenth of itself, by solving for its residual.
  [[nodiscard]] double error_of(Array<double>& u);

  /// What the rank with the largest box holds, beyond the system and u. `distinct` is the share of its rows that
  /// differ from all others. Not collective.
  [[nodiscard]] static Index memory_bytes(const NodeGrid& grid, const std::array<double, kAxes>& spacing,
                                          double distinct);
  /// What it typically holds on top of that, if the materials are so irregular that all coarse levels are graphs.
  [[nodiscard]] static Index graph_bytes(const NodeGrid& grid);

 private:
  std::unique_ptr<Engine> engine_;
};

}  // namespace halotile::laplace
