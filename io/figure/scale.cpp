#include "io/figure/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace halotile::io {
namespace {

/// The smallest of 1, 2 or 5 times a power of ten that reaches `least`.
double round_step(double least) {
  const double decade = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * decade >= least * (1 - 1e-9)) return factor * decade;
  }
  return 10 * decade;
}

}  // namespace

Interval finite_range(std::span<const double> values) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  double low = kLargest;
  double high = -kLargest;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low > high) return {};
  const double size = std::max(std::abs(low), std::abs(high));
  if (size < 1e-290) return {-1, 1};
  if (high - low > 1e-9 * size) return {low, high};
  return {std::max(low - size / 2, -kLargest), std::min(high + size / 2, kLargest)};
}

std::vector<Tick> round_ticks(Interval interval, int steps, double least_step) {
  const auto [low, high] = std::minmax(interval.from, interval.to);
  const double step = round_step(std::max(high / steps - low / steps, least_step));
  const double size = std::max(std::abs(low), std::abs(high));
  const int needed = static_cast<int>(std::floor(std::log10(size)) - std::floor(std::log10(step))) + 1;
  const int digits = std::clamp(needed, size < 1e6 ? 6 : 1, 17);
  const double first = std::ceil(low / step - 1e-6);
  std::vector<Tick> ticks;
  for (int i = 0; i <= steps && first + i <= high / step + 1e-6; ++i) {
    const double value = (first + i) * step;
    ticks.push_back({value, fmt::format("{:.{}g}", value, digits)});
  }
  return ticks;
}

Axis decade_axis(Interval exponents, std::string label) {
  const double low = std::floor(exponents.from);
  Axis axis{{low, std::max(std::ceil(exponents.to), low + 1)}, {}, std::move(label)};
  axis.ticks = round_ticks(axis.interval, 8, 1);
  for (Tick& tick : axis.ticks) tick.label = tick.value == 0 ? "1" : "1e" + tick.label;
  return axis;
}

}  // namespace halotile::io
