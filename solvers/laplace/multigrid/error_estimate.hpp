#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "solvers/laplace/iteration.hpp"
#include "solvers/laplace/operator/apply.hpp"

namespace halotile::laplace {

/// What an error is measured against: the range of u or, where u is constant but for a tiny error, its size.
/// `values` includes the `fixed` ones.
[[nodiscard]] inline double error_scale(const Extremes& values, const Extremes& fixed, double error) {
  const double range = values.high - values.low;
  const bool constant = !(fixed.high > fixed.low) && range <= 3 * error && error <= kRoundingAllowance * values.size();
  return constant || range == 0 ? values.size() : range;
}

/// Estimates the largest error from the sizes of the steps: those to come add up like a geometric series.
class ErrorEstimate {
 public:
  void add_step(double largest_change) {
    if (steps_.empty() || largest_change < steps_[shortest_]) shortest_ = steps_.size();
    steps_.push_back(largest_change);
  }

  /// After at least one step.
  [[nodiscard]] double error() const {
    const std::size_t last = steps_.size() - 1;
    if (steps_[last] == 0) return 0;
    double rate = last == 0 ? kSlowestRate : kFastestRate;
    double step = steps_[last];
    // Steps vary, so one short step must not pass for convergence: take the worst rate over the last few.
    for (std::size_t back = 1; back <= std::min<std::size_t>(last, 4); ++back) {
      rate = std::max(rate, std::pow(steps_[last] / steps_[last - back], 1.0 / static_cast<double>(back)));
    }
    rate = std::min(rate, kSlowestRate);
    if (last > 0) step = std::max(step, rate * steps_[last - 1]);
    return step * rate / (1 - rate);
  }

  [[nodiscard]] double shortest_step() const { return steps_[shortest_]; }
  /// Whether the steps have long stopped shrinking.
  [[nodiscard]] bool stalled() const { return steps_.size() > shortest_ + kPatience; }

 private:
  static constexpr double kFastestRate = 0.03;
  static constexpr double kSlowestRate = 0.95;
  static constexpr std::size_t kPatience = 30;

  std::vector<double> steps_;
  std::size_t shortest_ = 0;
};

}  // namespace halotile::laplace
