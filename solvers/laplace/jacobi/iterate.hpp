#pragma once

#include <optional>
#include <vector>

#include "halotile/array.hpp"
#include "solvers/laplace/iteration.hpp"
#include "solvers/laplace/multigrid/multigrid.hpp"
#include "solvers/laplace/operator/network.hpp"
#include "solvers/laplace/sweep/sweeper.hpp"

namespace halotile::laplace {

/// The sweeps that tiles go through while they are in cache, unless the halo allows fewer.
[[nodiscard]] Index best_block(const NodeGrid& grid);

/// Jacobi's current u and its sweep number, with what the stopping rules do to them. Every call is collective.
class Iterate {
 public:
  /// The system, u and the counter must outlive it.
  Iterate(const Context& context, const System& system, const Options& options, Array<double>& u, Index& sweeps);
  Iterate(const Iterate&) = delete;
  Iterate& operator=(const Iterate&) = delete;
  ~Iterate() = default;

  [[nodiscard]] Index sweeps() const { return *sweeps_; }
  /// The sweeps that are done fastest together.
  [[nodiscard]] Index block() const { return std::ssize(weights_); }

  void advance(Index sweeps) { run(sweeps, false); }
  /// Returns the change of the last of at least one sweep, over all ranks.
  Change advance_and_measure(Index sweeps);

  /// Remembers this sweep, if the one that it remembers is long past.
  void keep_a_way_back();
  /// Returns to a sweep at or after the last call of `keep_a_way_back`.
  void go_back_to(Index sweep);

  [[nodiscard]] double residual();
  /// The largest error over the range of u.
  [[nodiscard]] double error();

 private:
  Change run(Index sweeps, bool measure);

  const Context* context_;
  const System* system_;
  HaloMode halo_mode_;
  Array<double>* u_;
  Index* sweeps_;
  Index depth_;
  std::vector<double> weights_;
  Stencil<double> stencil_;
  RowTable<double> rhs_;
  RightHandSide<double> rhs_rows_{rhs_};
  Sweeper<double> sweeper_;
  Array<double> spare_;
  Array<double> kept_;
  std::optional<Index> kept_sweep_;
  std::optional<Multigrid> multigrid_;
};

}  // namespace halotile::laplace
