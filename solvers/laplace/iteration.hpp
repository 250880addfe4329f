#pragma once

// What an iterative method is given, and what it returns.

#include <functional>
#include <limits>
#include <vector>

#include "halotile/laplace_options.hpp"

namespace halotile::laplace {

constexpr double kDefaultTolerance = 1e-10;
/// Under the default tolerance, a run that rounding stops passes with an error below this.
constexpr double kRoundingAllowance = 1e-8;

/// How far a solve has come. A method goes on from it, and keeps it and u current whenever it calls a hook.
struct Course {
  Index iterations = 0;
  std::vector<Measurement> history;
};

/// A method calls these on every rank; both are collective and give all ranks the same answer.
struct Hooks {
  /// Between iterations, or blocks of sweeps.
  std::function<Next(const Progress&)> monitor = [](const Progress&) { return Next::kContinue; };
  /// The second half of Stop::kError, asked only when the error is small enough.
  std::function<bool()> flows_balance = [] { return true; };
};

/// See Report. A method leaves NaN for what it has not measured on the final u.
struct Ending {
  Outcome outcome = Outcome::kConverged;
  double change = std::numeric_limits<double>::quiet_NaN();
  double residual = std::numeric_limits<double>::quiet_NaN();
  double error_estimate = std::numeric_limits<double>::quiet_NaN();
};

}  // namespace halotile::laplace
