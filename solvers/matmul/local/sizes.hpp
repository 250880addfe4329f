// Tile sizes and work space of the multiply within a rank. The planner and the multiply both take them from here.
// None depends on the thread count, since they set the order of the additions.
#pragma once

#include <algorithm>

#include "halotile/matmul_plan.hpp"
#include "halotile/memory.hpp"

namespace halotile::matmul {

[[nodiscard]] constexpr bool is_complex(Type type) { return type == Type::kComplex64 || type == Type::kComplex128; }

[[nodiscard]] constexpr Index entry_bytes(Type type) {
  return type == Type::kFloat32 ? 4 : type == Type::kComplex128 ? 16 : 8;
}

/// Of the real numbers in which a product of this type is computed, at most.
[[nodiscard]] constexpr Index lane_bytes(Type type) { return entry_bytes(type) / (is_complex(type) ? 2 : 1); }

/// Of the register tile, for entries of this many bytes. 16-bit integers have 32-bit sums.
[[nodiscard]] constexpr Index tile_columns(const Machine& machine, Index entry_bytes) {
  return machine.tile_bytes / std::max<Index>(entry_bytes, 4);
}

/// The most terms that the micro-kernel sums in registers: its rows of A then take three quarters of the level-1 cache.
/// Strassen's products go this far, since each is added to several blocks of C.
[[nodiscard]] constexpr Index deepest_chunk(const Machine& machine, Index lane_bytes) {
  return round_down(machine.caches.l1_bytes / 8 / lane_bytes, 8);
}

/// The same for a classical product: fewer where half of level 2 would not hold eight float64 panels of B, since A is
/// read from memory once for each such block.
[[nodiscard]] constexpr Index chunk_depth(const Machine& machine, Index lane_bytes) {
  const Index deepest = deepest_chunk(machine, lane_bytes);
  return std::clamp(round_down(machine.caches.l2_bytes / 2 / machine.tile_bytes / lane_bytes, 2), deepest / 4, deepest);
}

/// For lines of this many entries: an odd number of cache lines, so that they spread over the sets of a cache.
[[nodiscard]] constexpr Index spread_stride(Index entries, Index entry_bytes) {
  return (ceil_div(entries * entry_bytes, kCacheLineBytes) | 1) * kCacheLineBytes / entry_bytes;
}

struct Dimensions {
  Index m = 0;
  Index n = 0;
  Index k = 0;

  [[nodiscard]] Dimensions over(Index divisor) const { return {m / divisor, n / divisor, k / divisor}; }
};

inline constexpr int kMostLevels = 5;

/// How far a multiply takes Strassen's scheme.
struct Recursion {
  int levels = 0;
  Index cuts = 1;  ///< Each side is first cut into this many pieces, which then need less work space.

  /// Without the levels whose additions would cost more than they save in a multiply of this size.
  [[nodiscard]] Recursion fitted(const Machine& machine, const Dimensions& size, Index lane_bytes) const;

  /// Of each piece: as much as can be halved at every level. What the pieces leave over is multiplied classically.
  [[nodiscard]] Dimensions piece(const Machine& machine, const Dimensions& size, Index lane_bytes) const;
};

/// The room for the sums and products that the levels store. `adds`: whether C has values to keep, or is complex.
[[nodiscard]] Index strassen_bytes(const Dimensions& size, Recursion recursion, Index lane_bytes, bool adds);

/// Into how many parts a sum is cut that is much longer than C is large, so that threads share the sum instead of C.
[[nodiscard]] Index depth_parts(const Dimensions& size, Index entry_bytes);

/// The least and the usual room for the packed blocks of one operand.
[[nodiscard]] Index least_packing_bytes(const Machine& machine);
[[nodiscard]] Index usual_packing_bytes(const Machine& machine);

/// What a multiply may do beyond the classical sums.
struct Shortcuts {
  bool converts = false;  ///< works on real copies: of the parts of complex numbers, or of integers
  Recursion strassen{};
};

/// In bytes, each a multiple of a cache line.
struct LocalSpace {
  Index packed_a = 0;
  Index packed_b = 0;
  Index staging = 0;  ///< converted operands, what Strassen's scheme stores, or partial results

  [[nodiscard]] Index total() const { return packed_a + packed_b + staging; }
};

/// Enough for any multiply up to this size. `adds`: whether any has a beta other than 0.
[[nodiscard]] LocalSpace local_space(const Machine& machine, Type type, Shortcuts shortcuts, const Dimensions& size,
                                     Index packing_bytes, bool adds);

}  // namespace halotile::matmul
