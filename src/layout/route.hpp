#pragma once

#include <vector>

#include "halotile/box.hpp"
#include "halotile/collectives.hpp"

namespace halotile {

/// Store-and-forward routing on a mesh or a hypercube of any number of ranks. A rank's digits are its coordinates,
/// and round d moves each parcel along dimension d to its destination's digit. Where the ranks do not fill the last
/// row (or half-cube), the rank one row below stands in for a missing one; the last round makes up for that.
class Route {
 public:
  /// For kMesh or kHypercube.
  Route(AllToAll kind, int ranks);

  [[nodiscard]] int rounds() const { return rounds_; }
  /// Where a parcel at `rank` goes in this round; it may stay.
  [[nodiscard]] int next(int round, int rank, int destination) const;
  /// The other ranks to which `rank` may send in this round, and those that may send to it.
  [[nodiscard]] std::vector<int> targets(int round, int rank) const;
  [[nodiscard]] std::vector<int> sources(int round, int rank) const;

 private:
  [[nodiscard]] Index stride(int dimension) const;
  [[nodiscard]] Index with_digit(int dimension, Index rank, Index digit) const;

  int ranks_;
  int radix_ = 2;
  int rounds_ = 0;
};

/// What kAuto means where a rank sends at most `messages` messages of `bytes` bytes in all.
[[nodiscard]] AllToAll choose_route(int ranks, Index messages, Index bytes);

}  // namespace halotile
