// Axes: where a value lands, and which values get a tick.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace halotile::io {

/// From the value at an axis's start to the value at its end, which may be the smaller one.
struct Interval {
  double from = 0;
  double to = 1;

  /// 0 at `from`, 1 at `to`. Halving first keeps the widest interval from overflowing.
  [[nodiscard]] double fraction(double value) const { return (value / 2 - from / 2) / (to / 2 - from / 2); }
  [[nodiscard]] double at(double fraction) const { return from * (1 - fraction) + to * fraction; }
};

struct Tick {
  double value = 0;
  std::string label;
};

struct Axis {
  Interval interval;
  std::vector<Tick> ticks;
  std::string label;
};

/// The interval of the finite values, widened where they differ by no more than rounding.
Interval finite_range(std::span<const double> values);

/// At most `steps` + 1 round values inside the interval, no closer than `least_step`.
std::vector<Tick> round_ticks(Interval interval, int steps, double least_step = 0);

/// An axis of whole decades around the given base-10 logarithms.
Axis decade_axis(Interval exponents, std::string label);

}  // namespace halotile::io
