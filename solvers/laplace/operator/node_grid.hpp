#pragma once

#include "halotile/layout.hpp"

namespace halotile::laplace {

/// Sums over nodes first add up chunks of this many along x. No rank's box cuts a chunk, so they repeat on any layout.
constexpr Index kChunk = 32;

/// The nodes of one level, and their owners. A periodic axis does not repeat its first node.
struct NodeGrid {
  Layout layout;
  int dimensions = 2;
  AxisFlags periodic{};

  /// Whether a halo along the axis holds nodes: those of other ranks, or the wrapped ones of a periodic axis.
  [[nodiscard]] bool has_neighbours(int axis) const { return periodic[axis] || layout.axis(axis).parts() > 1; }
  /// The same for the low and the high side of a rank's nodes along the axis.
  [[nodiscard]] std::array<bool, 2> has_neighbours(int axis, const Range& owned) const {
    return {periodic[axis] || owned.begin > 0, periodic[axis] || owned.end < layout.axis(axis).extent()};
  }
  /// `depth` along axes that have neighbours, and one layer of zeros along the grid's other axes.
  [[nodiscard]] Point halo(Index depth) const;

  // For plans: of the rank that has most.
  [[nodiscard]] Point largest_box() const;
  /// The nodes that an exchange of such a halo sends and receives.
  [[nodiscard]] Index exchanged_nodes(Index depth) const;
};

/// Ranks' boxes are cut between chunks along x, and at even indices along y and z, where coarse levels are too.
constexpr Point kNodeGranule{kChunk, 2, 2};

/// Nearly equal boxes, cut at multiples of `granule`, which are powers of two. Some may be empty.
[[nodiscard]] Layout node_layout(const Point& nodes, const ProcessGrid& grid, const Point& granule = kNodeGranule);

[[nodiscard]] bool is_cut_at(const Layout& layout, const Point& granule);

}  // namespace halotile::laplace
