#pragma once

// What the step from one level to the next works on. Nodes lie on sites, which belong to ranks; a block of sites
// becomes one site of the coarser level, so each block is worked out by one thread, whatever the layout.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "halotile/box.hpp"

namespace halotile::laplace {

/// Down or up an axis (2 * axis + side), or neither.
using Direction = std::uint8_t;
constexpr Direction kNoDirection = 2 * kAxes;

[[nodiscard]] constexpr Direction direction_of(int axis, int side) { return static_cast<Direction>(2 * axis + side); }
[[nodiscard]] constexpr Direction opposite(Direction direction) {
  return direction == kNoDirection ? direction : direction ^ 1;
}
[[nodiscard]] constexpr Point step(Point site, Direction direction) {
  if (direction != kNoDirection) site[direction / 2] += direction % 2 == 0 ? -1 : 1;
  return site;
}

/// A point of the grid that a level would have if it were all one material.
using Place = std::array<std::int32_t, kAxes>;

/// The fine nodes of one block, and all their edges.
struct Block {
  static constexpr int kOutside = -1;

  struct Edge {
    double conductance;
    Index neighbour_id;
    int inner;          ///< the neighbour's number in `nodes`, or kOutside
    Direction to_site;  ///< the way to the neighbour's site
    Direction heading;  ///< of all the finest level's links that it stands for, if they agree
  };
  struct Node {
    Index id;                          ///< its index in the fine level's storage
    Place place;                       ///< on the coarser level; up to 2 x 2 x 2 fine places share one
    std::array<double, kAxes> ground;  ///< by the axis along which it lies
    Index first_edge;
    Index last_edge;
  };

  std::vector<Node> nodes;
  std::vector<Edge> edges;

  [[nodiscard]] std::span<const Edge> edges_of(int node) const {
    return {edges.data() + nodes[node].first_edge, edges.data() + nodes[node].last_edge};
  }
};

}  // namespace halotile::laplace
