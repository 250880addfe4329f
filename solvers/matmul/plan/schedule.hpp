// The steps of one rank: what it packs, sends, receives and multiplies. Every algorithm is such a list, and one engine
// runs them all. The messages of a step are under way while the step before it multiplies.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "solvers/matmul/plan/distribution.hpp"

namespace halotile::matmul {

/// A travels among the ranks of a grid row, B among those of a grid column. Arrays of two are in this order.
enum Side { kA, kB };

/// How one operand's panels reach a step. A panel is the rank's rows of A, or columns of B, over some indices of k.
/// Its slot is its place in the operand's buffer, counted in such indices.
struct Supply {
  struct Packing {
    std::vector<Range> own;  ///< the indices, numbered as this rank stores them
    Range slot;
  };
  struct Move {
    enum Kind { kSend, kReceive, kBroadcast } kind;
    int peer;  ///< the column (row, for B) of the other rank, or of the root
    Range slot;
  };

  std::vector<Packing> packings;
  std::vector<Move> moves;
  std::vector<Range> slots;     ///< the panels to multiply, if the operand travels
  std::vector<Range> in_place;  ///< else the indices to multiply, numbered as this rank stores them
};

using Step = std::array<Supply, 2>;

class Schedule {
 public:
  virtual ~Schedule() = default;
  [[nodiscard]] virtual Index steps() const = 0;
  [[nodiscard]] virtual Step step(Index index) const = 0;
};

[[nodiscard]] constexpr bool shifts(Algorithm algorithm) {
  return algorithm == Algorithm::kCannon || algorithm == Algorithm::k25d;
}

/// No step sums more than `step_depth` indices. An algorithm that shifts needs an even distribution.
[[nodiscard]] std::unique_ptr<Schedule> make_schedule(Algorithm algorithm, const Distribution& distribution,
                                                      const Position& position, Index step_depth);

/// How many times `step_depth` the buffer of an operand holds.
[[nodiscard]] Index buffered_steps(Algorithm algorithm, const Grid& grid, Side side, bool one_step);

}  // namespace halotile::matmul
