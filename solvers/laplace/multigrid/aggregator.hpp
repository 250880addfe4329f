#pragma once

// Joins a block's nodes into aggregates, the nodes of the coarser level.
//
// Nodes that share a coarse place join, but never across a link that is weak for both sides. Then groups of different
// places join where one link dominates them, as it does the two halves of a well-conducting grain.
//
// Adding up the links between two aggregates would make the coarse level up to twice too stiff, as if all the drop in u
// happened between them. So each link is put in series with the way from its ends to their aggregates' centres. In one
// material this gives the very operator of a grid with twice the spacing.

#include <array>
#include <span>
#include <vector>

#include "solvers/laplace/multigrid/block.hpp"

namespace halotile::laplace {

/// By heading: the resistance from a fine node to its aggregate's centre, as a share of that of the links that leave
/// it that way. On the coarse level such a link counts over 1 plus the stretches at its two ends.
using Stretches = std::array<float, kNoDirection + 1>;

struct Aggregate {
  std::array<double, kAxes> ground{};
  int centre = 0;  ///< its node with the largest diagonal
};

/// Works out one block after another. One for each thread.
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
  /// Whether the block is one aggregate of much the same material, or empty.
  [[nodiscard]] bool is_even() const { return even_; }
  [[nodiscard]] int aggregate_of(int node) const { return members_[node].group; }
  [[nodiscard]] const Stretches& stretches_of(int node) const { return stretches_[node]; }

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

  [[nodiscard]] bool is_even(const Block& block) const;
  [[nodiscard]] int best_partner(const Block& block, int group, bool across_places);
  void join(int group, int partner);
  int join_groups(const Block& block);
  [[nodiscard]] Stretches stretches_at(const Block& block, int node) const;
  void measure(const Block& block, int count);

  Limits limits_;
  bool even_ = false;
  std::vector<Member> members_;
  std::vector<int> tied_;
  std::vector<Stretches> stretches_;
  std::vector<Aggregate> aggregates_;
};

}  // namespace halotile::laplace
