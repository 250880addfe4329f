#pragma once

// What passes through boundaries, electrodes and fluids. Every call is collective.

#include <vector>

#include "solvers/laplace/problem/results.hpp"

namespace halotile::laplace {

/// In the discretisation's unit.
struct Flow {
  double net = 0;    ///< into the domain
  double gross = 0;  ///< the sum of the sizes of its terms
  /// What it would be out by if u were out by its own size: times epsilon, the effect of rounding u.
  double sensitivity = 0;
};

/// By label.
[[nodiscard]] std::vector<Flow> flows_of(const Solved& solved);

/// By label, the range of u where a rule acts; NaN if that is nowhere.
[[nodiscard]] std::vector<Interval> ranges_of(const Solved& solved);

/// Whether the flows and sources sum to zero, to 1e-6 of their sizes or as nearly as rounding allows.
[[nodiscard]] bool flows_balance(const Solved& solved);

}  // namespace halotile::laplace
