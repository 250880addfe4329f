#pragma once

// Electrodes that are thinner than a cell pass between nodes. A link that meets one no longer joins its nodes: what is
// left of it are gaps, each between an electrode's surface and a node or another surface.

#include <array>
#include <tuple>

#include "solvers/laplace/problem/node_edits.hpp"
#include "solvers/laplace/problem/scene.hpp"

namespace halotile::laplace {

struct Gap {
  Point lower{};  ///< the link's lower node
  int axis = 0;
  /// For the gap's lower and upper end: the electrode there, or 0 for the link's node.
  std::array<Label, 2> electrodes{};
  std::array<double, 2> at{};  ///< as fractions of the link

  // Set by the Discretisation.
  double conductance = 0;
  std::array<double, 2> values{};  ///< of the electrodes

  [[nodiscard]] Point node(int end) const { return step(lower, axis, end); }
  /// u at one end.
  [[nodiscard]] double value(int end, const View<const double>& u) const {
    return electrodes[end] != 0 ? values[end] : u[node(end)];
  }
};

struct ThinParts {
  /// Of the links that touch an owned node, in the order of `place_of`, and of their place on the link.
  CountedVector<Gap> gaps;
  /// The owned nodes that lie on the surface of a thin part, with its electrode.
  std::vector<NodeEdit<Label>> touched;
  /// By label, how many of the links from owned nodes an electrode has such a part on.
  std::vector<Index> links_met;
};

[[nodiscard]] inline auto place_of(const Point& lower, int axis) {
  return std::tuple(lower[2], lower[1], lower[0], axis);
}

/// Throws on this rank alone.
[[nodiscard]] ThinParts find_thin_parts(const Scene& scene);

[[nodiscard]] bool has_gaps(std::span<const Gap> gaps, const Point& lower, int axis);

}  // namespace halotile::laplace
