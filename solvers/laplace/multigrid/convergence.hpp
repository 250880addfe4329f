#pragma once

#include <cstdint>
#include <limits>

#include "solvers/laplace/multigrid/engine.hpp"
#include "solvers/laplace/multigrid/error_estimate.hpp"
#include "solvers/laplace/operator/residual.hpp"

namespace halotile::laplace {

/// One solve: it improves u step by step, and knows how good u is. Calls that are not const are collective.
class Convergence {
 public:
  /// Both must outlive it.
  Convergence(Engine& engine, Array<double>& u);

  void iterate();

  // NaN before the first iteration.
  [[nodiscard]] double change() const { return change_; }
  [[nodiscard]] double relative_error() const {
    return error_ == 0 ? 0 : error_ / error_scale(values_, load_.fixed, error_);
  }
  /// As the iteration tracks it, but recomputed from u if it is at most `verify_below`.
  [[nodiscard]] double relative_residual(double verify_below);

  /// Whether rounding keeps any further step from improving u.
  [[nodiscard]] bool exhausted() const { return exhausted_; }
  [[nodiscard]] bool stalled() const { return estimate_.stalled(); }

 private:
  enum class Residual : std::uint8_t { kTrue, kUpdated, kOneStepBehind };

  void recompute_residual();
  void catch_up_residual();

  Engine* engine_;
  Array<double>* u_;
  Load load_;
  double norm_ = 0;
  double true_norm_ = 0;  // when it was last true
  Residual residual_ = Residual::kTrue;
  double unrefreshed_ = 0;  // the largest step since the residual was true
  ErrorEstimate estimate_;
  Extremes values_;
  double change_ = std::numeric_limits<double>::quiet_NaN();
  double error_ = std::numeric_limits<double>::quiet_NaN();
  bool exhausted_ = false;
};

/// Collective. See Multigrid::error_of.
[[nodiscard]] double solve_for_error(Engine& engine, Array<double>& u);

}  // namespace halotile::laplace
