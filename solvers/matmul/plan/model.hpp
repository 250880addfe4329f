// What one way of running a product needs, in memory, traffic and time.
#pragma once

#include <array>
#include <optional>

#include "halotile/matmul_plan.hpp"
#include "solvers/matmul/local/sizes.hpp"
#include "solvers/matmul/plan/schedule.hpp"

namespace halotile::matmul {

/// Something for each of A, B and C.
template <class T>
struct PerOperand {
  T a{};
  T b{};
  T c{};
};

/// An algorithm on a grid, with the sizes of the ranks that have most.
struct Strategy {
  Algorithm algorithm = Algorithm::kCannon;
  Grid grid{};
  Dimensions block{};           ///< a rank's rows and columns of C, and its layer's share of k
  PerOperand<Index> given{};    ///< entries, in the caller's layouts
  PerOperand<Index> entries{};  ///< entries, in the distribution's
  PerOperand<bool> moves{};     ///< whether the two differ
  bool halves = false;          ///< computes half of a symmetric C

  // Set by `Model::fit`.
  Shortcuts shortcuts{};
  Index step_depth = 1;
  Index packing_bytes = 0;

  [[nodiscard]] Dimensions step() const { return {block.m, block.n, step_depth}; }
};

/// A rank's work space, in bytes; each part is a multiple of a cache line.
struct Workspace {
  PerOperand<Index> copies{};  ///< of A and B in the distribution's layouts, and of the result in the caller's
  Index result = 0;            ///< the block of C, unless it is computed where it lies
  std::array<Index, 2> buffers{};
  LocalSpace local{};
  Index reflections = 0;  ///< takes the place of the buffers once they are done with

  [[nodiscard]] Index steps_or_reflections() const { return std::max(buffers[kA] + buffers[kB], reflections); }
  [[nodiscard]] Index total() const {
    return copies.a + copies.b + copies.c + result + steps_or_reflections() + local.total();
  }
};

/// Whether op(B) is op(A) transposed, conjugated or not.
[[nodiscard]] constexpr bool is_symmetric(const Problem& problem) {
  return problem.b_is_a && problem.op_a.transpose != problem.op_b.transpose;
}

/// The self-check takes this many indices of k at a time.
inline constexpr Index kCheckWindow = Index{1} << 18;

struct Model {
  Problem problem;
  Machine machine;
  Options options;

  /// On an even distribution, which the operands come in.
  [[nodiscard]] Strategy even_strategy(Algorithm algorithm, const Grid& grid) const;

  /// Sets the step depth and the packing space: the fastest that fit the memory cap, else the smallest.
  /// Returns whether they fit.
  bool fit(Strategy& strategy) const;

  /// Whether B travels in the micro-kernel's panels, which are padded to its width.
  [[nodiscard]] bool ships_packed(const Strategy& strategy) const;
  /// The entries in a buffer for each index of k, on a rank with `extent` rows of A or columns of B.
  [[nodiscard]] Index shipped_extent(const Strategy& strategy, Side side, Index extent) const;

  [[nodiscard]] Workspace workspace(const Strategy& strategy) const;

  /// `in_flight` is the entries in a redistribution's messages; without it, the most that there can be.
  [[nodiscard]] Index memory_bytes(const Strategy& strategy, std::optional<Index> in_flight = {}) const;
  /// A close estimate, in constant time.
  [[nodiscard]] double sent_entries(const Strategy& strategy) const;
  [[nodiscard]] double seconds(const Strategy& strategy, int threads) const;
  /// No algorithm on this grid takes less on one thread.
  [[nodiscard]] double least_seconds(const Strategy& strategy) const;

  [[nodiscard]] Index lower_bound_bytes() const;
};

}  // namespace halotile::matmul
