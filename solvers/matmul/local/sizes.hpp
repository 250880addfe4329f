// Tile sizes and work space of the multiply within a rank. The planner and the multiply both take them from here.
// None depends on the thread count, since they set the order of the additions.
#pragma once

#include "halotile/matmul_plan.hpp"

namespace halotile::matmul {

[[nodiscard]] constexpr bool is_complex(Type type) { return type == Type::kComplex64 || type == Type::kComplex128; }

[[nodiscard]] constexpr Index entry_bytes(Type type) {
  return type == Type::kFloat32 ? 4 : type == Type::kComplex128 ? 16 : 8;
}

/// Of the real numbers in which a product of this type is computed, at most.
[[nodiscard]] constexpr Index lane_bytes(Type type) { return entry_bytes(type) / (is_complex(type) ? 2 : 1); }

/// How many terms the micro-kernel sums in registers: its rows of A then take three quarters of the level-1 cache.
[[nodiscard]] constexpr Index chunk_depth(const Machine& machine, Index lane_bytes) {
  return machine.caches.l1_bytes / 8 / lane_bytes;
}

/// Strassen's products go to several blocks of C, so they are summed this many times further before they are written.
inline constexpr Index kStrassenDepthFactor = 2;

/// This many levels of Strassen's scheme are fused into packing. The sums of the levels above are stored.
inline constexpr int kFusedLevels = 2;
inline constexpr int kMostLevels = 4;

struct Dimensions {
  Index m = 0;
  Index n = 0;
  Index k = 0;
};

/// How many levels of Strassen's scheme save more than their additions cost.
[[nodiscard]] int strassen_levels(const Machine& machine, const Dimensions& size, Index lane_bytes);

/// The size with the padding that lets it be halved `levels` times.
[[nodiscard]] Dimensions padded_for_strassen(const Dimensions& size, int levels);

/// Into how many parts a sum is cut that is much longer than C is large, so that threads share the sum instead of C.
[[nodiscard]] Index depth_parts(const Dimensions& size, Index entry_bytes);

/// The least and the usual room for the packed blocks of one operand.
[[nodiscard]] Index least_packing_bytes(const Machine& machine);
[[nodiscard]] Index usual_packing_bytes(const Machine& machine);

/// What a multiply may do beyond the classical sums.
struct Shortcuts {
  bool converts = false;  ///< works on real copies: of the parts of complex numbers, or of integers
  bool strassen = false;
};

/// In bytes, each a multiple of a cache line.
struct LocalSpace {
  Index packed_a = 0;
  Index packed_b = 0;
  Index staging = 0;  ///< converted operands, stored sums of blocks, or partial results

  [[nodiscard]] Index total() const { return packed_a + packed_b + staging; }
};

/// Enough for any multiply up to this size.
[[nodiscard]] LocalSpace local_space(const Machine& machine, Type type, Shortcuts shortcuts, const Dimensions& size,
                                     Index packing_bytes);

}  // namespace halotile::matmul
