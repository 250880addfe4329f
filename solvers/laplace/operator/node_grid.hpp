#pragma once

#include <algorithm>
#include <array>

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

/// Calls `visit(piece)` for the pieces of `box` that have at most `shape`, x fastest.
template <class Visit>
void for_each_piece(const Box& box, const Point& shape, const Visit& visit) {
  const auto piece = [&](int axis, Index begin) { return Range{begin, std::min(begin + shape[axis], box[axis].end)}; };
  for (Index z = box[2].begin; z < box[2].end; z += shape[2]) {
    for (Index y = box[1].begin; y < box[1].end; y += shape[1]) {
      for (Index x = box[0].begin; x < box[0].end; x += shape[0]) visit(Box::of(piece(0, x), piece(1, y), piece(2, z)));
    }
  }
}

}  // namespace halotile::laplace
