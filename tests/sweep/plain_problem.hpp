#pragma once

#include <array>
#include <vector>

#include "halotile/array.hpp"
#include "solvers/laplace/operator/network.hpp"
#include "tests/support/random.hpp"

namespace halotile::laplace::testing {

using halotile::testing::Random;

/// A value at every node of the grid, x fastest.
using Field = std::vector<double>;

/// A whole problem on every rank, and Jacobi as the textbook has it.
struct PlainProblem {
  /// Unit links, no source, and fixed faces along axes that are not periodic. One node along z makes it 2-D.
  explicit PlainProblem(const Point& nodes, const AxisFlags& periodic = {});
  /// Boxes of other materials, ground, sources, fixed nodes and noise, so that rows have runs of every form.
  [[nodiscard]] static PlainProblem draw(Random& random, const Point& nodes);

  /// Wraps round every axis.
  [[nodiscard]] Index index(const Point& node) const;
  [[nodiscard]] Field sweep(const Field& u, double weight) const;

  [[nodiscard]] NodeGrid grid(const ProcessGrid& processes) const;
  [[nodiscard]] ProcessGrid draw_processes(Random& random, int ranks) const;
  template <class T>
  [[nodiscard]] Network<T> network(const Context& context, const NodeGrid& grid) const;
  [[nodiscard]] System system(const Context& context, const NodeGrid& grid) const;

  /// Halo included, but for what lies outside the grid.
  template <class T>
  [[nodiscard]] Array<T> array(const Context& context, const NodeGrid& grid, Index depth, const Field& field) const;
  /// Collective.
  template <class T>
  [[nodiscard]] Field gather(const Context& context, const Array<T>& array) const;

  Point nodes;
  int dimensions;
  AxisFlags periodic;
  std::array<Field, kAxes> link;
  Field ground;
  Field unknown;
  Field rhs;
  Field initial;
};

/// Infinite if either has a NaN.
[[nodiscard]] double largest_difference(const Field& a, const Field& b);
[[nodiscard]] bool same_bits(const Field& a, const Field& b);

}  // namespace halotile::laplace::testing
