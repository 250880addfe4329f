#pragma once

#include <algorithm>

#include "solvers/laplace/sweep/kernel.hpp"

namespace halotile::laplace {

/// How far a sweep moved the nodes.
struct Change {
  double largest = 0;        ///< infinite if a value is not finite
  double largest_value = 0;  ///< the size of the new values, which sets their rounding error

  void include(const Change& other) {
    largest = std::max(largest, other.largest);
    largest_value = std::max(largest_value, other.largest_value);
  }
};

/// For a box that `sweep_box` has just done, not from zero.
[[nodiscard]] Change measure_change(const Sweep<double>& sweep, const Box& box);

}  // namespace halotile::laplace
