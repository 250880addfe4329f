#pragma once

// What follows from a solution. Every call is collective.

#include <cstdint>
#include <limits>

#include "halotile/laplace.hpp"
#include "solvers/laplace/problem/discretisation.hpp"

namespace halotile::laplace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A discrete problem with its u, which is finite and has one layer of halo filled.
struct Solved {
  const Context& context;
  const Model& model;
  const Discretisation& discrete;
  Box owned;
  View<const double> u;
};

[[nodiscard]] Results results_of(const Solved& solved);

/// A hash of the equations and the fixed values.
[[nodiscard]] std::uint64_t fingerprint_of(const Solved& solved);

// See Solver.
[[nodiscard]] Array<double> flux_array(const Solved& solved, int axis);
[[nodiscard]] Array<double> conductivity_array(const Solved& solved);
[[nodiscard]] Array<double> region_array(const Solved& solved);

/// The layout with `shape` instead of its own, from which that differs by at most the last index of each axis.
[[nodiscard]] Layout resized(const Layout& layout, const Point& shape);

}  // namespace halotile::laplace
