#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "halotile/layout.hpp"

namespace halotile::testing {

/// Seeded choices; ranks that use one seed make the same ones.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// Both ends included.
  Index between(Index low, Index high) { return std::uniform_int_distribution<Index>(low, high)(engine_); }
  double real(double low, double high) { return std::uniform_real_distribution<double>(low, high)(engine_); }
  bool flip() { return between(0, 1) == 1; }
  Point point(Index low, Index high) { return {between(low, high), between(low, high), between(low, high)}; }

  /// Of at most `ranks` positions.
  ProcessGrid process_grid(int ranks) {
    ProcessGrid grid{};
    for (int& parts : grid) {
      parts = static_cast<int>(between(1, ranks));
      ranks /= parts;
    }
    std::shuffle(grid.begin(), grid.end(), engine_);
    return grid;
  }

  /// Uneven blocks, some of them empty, or cyclic ones.
  AxisSplit split(Index extent, int parts, bool cyclic) {
    if (cyclic) return AxisSplit::cyclic(extent, parts, between(1, 4), static_cast<int>(between(0, parts - 1)));
    std::vector<Index> cuts{0, extent};
    for (int part = 1; part < parts; ++part) cuts.push_back(between(0, extent));
    std::sort(cuts.begin(), cuts.end());
    return AxisSplit::at(cuts);
  }

  /// Over some of the ranks, in any order.
  Layout layout(const Point& shape, int ranks, bool allow_cyclic) {
    const ProcessGrid grid = process_grid(ranks);
    std::array<AxisSplit, kAxes> axes;
    for (int a = 0; a < kAxes; ++a) axes[a] = split(shape[a], grid[a], allow_cyclic && flip());
    std::vector<int> order(ranks);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), engine_);
    order.resize(product({grid[0], grid[1], grid[2]}));
    return Layout(axes, order);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace halotile::testing
