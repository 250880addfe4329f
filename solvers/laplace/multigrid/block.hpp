#pragma once

// The step from one level to the next, within one block of at most 2 x 2 x 2 sites of the finer level.
//
// The block's nodes join into aggregates, the nodes of the coarser level, but never across a link that is weak for
// both sides. Adding up the links between two aggregates would make the coarse level up to twice too stiff, as if all
// the drop in u happened between them. So each link is put in series with the way from its end to the aggregate's
// centre. In one material this gives the very operator of a grid with twice the spacing.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "halotile/box.hpp"

namespace halotile::laplace {

/// Where an edge leads: to the previous or next site along an axis (2 * axis + side), or to a node on the same site.
using Direction = std::uint8_t;
constexpr Direction kSameSite = 2 * kAxes;

[[nodiscard]] constexpr Direction direction_of(int axis, int side) { return static_cast<Direction>(2 * axis + side); }
[[nodiscard]] constexpr Direction opposite(Direction direction) { return direction ^ 1; }
[[nodiscard]] constexpr Point step(Point site, Direction direction) {
  if (direction != kSameSite) site[direction / 2] += direction % 2 == 0 ? -1 : 1;
  return site;
}

/// The fine nodes of one block, and all their edges.
struct Block {
  static constexpr int kOutside = -1;

  struct Edge {
    double conductance;
    Index neighbour_id;
    int inner;  ///< the neighbour's place in `nodes`, or kOutside
    Direction direction;
  };
  struct Node {
    Index id;                          ///< its place in the fine level's storage
    std::array<int, kAxes> corner;     ///< 0 or 1
    std::array<double, kAxes> ground;  ///< by the axis along which it lies
    int first_edge;
    int last_edge;
  };

  std::vector<Node> nodes;
  std::vector<Edge> edges;

  [[nodiscard]] std::span<const Edge> edges_of(const Node& node) const {
    return {edges.data() + node.first_edge, edges.data() + node.last_edge};
  }
};

/// A node of the coarser level.
struct Aggregate {
  /// By direction: the sum of the links that leave the block, and the resistance from there to the centre, as a share
  /// of theirs. A coarse link is the fine ones' sum over 1 plus the two ends' stretches.
  std::array<double, kSameSite> outward{};
  std::array<double, kSameSite> stretch{};
  std::array<double, kAxes> ground{};
};

/// Forms the aggregates of one block after another. One for each thread.
class Aggregator {
 public:
  /// Two groups join if together they have at most `most_nodes`, and their quality is at most `worst_quality`. That is
  /// their diagonals in series, over the conductance between them, as Notay defines it: 3 in one 3-D material.
  struct Limits {
    double worst_quality;
    int most_nodes;
  };

  explicit Aggregator(const Limits& limits) : limits_(limits) {}

  /// The results last until the next call.
  void aggregate(const Block& block);
  [[nodiscard]] std::span<const Aggregate> aggregates() const { return aggregates_; }
  [[nodiscard]] int aggregate_of(int node) const { return members_[node].group; }

 private:
  struct Member {
    int group;  // while joining, its first member
    int next;   // in the group, or -1
    double diagonal;
    // Of the group that it leads:
    int size;
    double mass;  // the sum of the diagonals
    double ground;
    double tie;  // to the group that is looking for a partner
  };
  struct Halves {
    std::array<double, kSameSite> weight{};
    std::array<double, kSameSite> ground{};
    std::array<double, kAxes> across{};
  };

  [[nodiscard]] bool is_one_piece(const Block& block) const;
  [[nodiscard]] int best_partner(const Block& block, int group);
  void join(int group, int partner);
  int join_groups(const Block& block);
  void measure(const Block& block, int count);

  Limits limits_;
  std::vector<Member> members_;
  std::vector<int> tied_;
  std::vector<Halves> halves_;
  std::vector<Aggregate> aggregates_;
};

}  // namespace halotile::laplace
