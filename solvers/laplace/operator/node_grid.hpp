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
  /// `depth` along axes that have neighbours, and one layer of zeros along the grid's other axes.
  [[nodiscard]] Point halo(Index depth) const;
};

/// Nearly equal boxes, cut between chunks along x and at even indices along y and z. Some may be empty.
[[nodiscard]] Layout node_layout(const Point& nodes, const ProcessGrid& grid);

/// Whether the layout's cuts are where `node_layout` allows them.
[[nodiscard]] bool is_node_layout(const Layout& layout);

}  // namespace halotile::laplace
