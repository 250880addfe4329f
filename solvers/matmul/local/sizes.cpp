#include "solvers/matmul/local/sizes.hpp"

#include <algorithm>
#include <bit>

#include "halotile/memory.hpp"

namespace halotile::matmul {
namespace {

constexpr Index kMostDepthParts = 32;
constexpr Index kPartialResultBytes = Index{8} << 20;

// A stored matrix may be read a little past its end.
Index matrix_bytes(Index rows, Index columns, Index lane_bytes) {
  return round_up(rows * columns * lane_bytes, kCacheLineBytes) + kCacheLineBytes;
}

Index operand_bytes(const Dimensions& size, Index lane_bytes) {
  return matrix_bytes(size.m, size.k, lane_bytes) + matrix_bytes(size.n, size.k, lane_bytes);
}

}  // namespace

int strassen_levels(const Machine& machine, const Dimensions& size, Index lane_bytes) {
  if (std::min({size.m, size.n, size.k}) == 0) return 0;
  // A level saves an eighth of the products, and costs passes over memory whose share grows as any side shrinks.
  // Narrow integers multiply so fast that their 64-bit results weigh more.
  const double least_side = static_cast<double>(machine.strassen_side) * (lane_bytes == 2 ? 2 : 1);
  const auto inverse = [](Index extent) { return 1.0 / static_cast<double>(extent); };
  double side = 3 / (inverse(size.m) + inverse(size.n) + inverse(size.k));
  // The first level must also pay for scanning the operands, packing A and clearing C.
  if (side < 3.5 * least_side) return 0;
  int levels = 0;
  while (levels < kMostLevels && (side /= 2) >= least_side) ++levels;
  return levels;
}

Dimensions padded_for_strassen(const Dimensions& size, int levels) {
  if (levels == 0) return size;
  return {round_up(size.m, Index{2} << levels), round_up(size.n, Index{8} << levels),
          round_up(size.k, Index{2} << levels)};
}

Index depth_parts(const Dimensions& size, Index entry_bytes) {
  const Index by_depth = size.k / std::max<Index>(4096, 16 * std::max(size.m, size.n));
  if (by_depth < 2) return 1;
  const Index by_room = kPartialResultBytes / std::max<Index>(size.m * size.n * entry_bytes, 1);
  return static_cast<Index>(
      std::bit_floor<std::uint64_t>(std::clamp<Index>(std::min(by_depth, by_room), 1, kMostDepthParts)));
}

Index least_packing_bytes(const Machine& machine) {
  return 2 * kStrassenDepthFactor * chunk_depth(machine, 4) * std::max<Index>(machine.tile_bytes, 32);
}

Index usual_packing_bytes(const Machine& machine) {
  return std::clamp(machine.caches.l3_bytes / 4, Index{8} << 20, Index{32} << 20);
}

LocalSpace local_space(const Machine& machine, Type type, Shortcuts shortcuts, const Dimensions& size,
                       Index packing_bytes) {
  const Index entry = entry_bytes(type);
  const auto packed = [&](Index extent) {
    const Index line_bytes = std::min(size.k * entry + 2 * kCacheLineBytes, packing_bytes);
    return round_up(std::min(packing_bytes, std::min(extent, packing_bytes) * line_bytes), kCacheLineBytes);
  };
  LocalSpace space{packed(size.m + 6), packed(2 * round_up(size.n, machine.tile_bytes / 4)), 0};

  if (shortcuts.converts) space.staging += operand_bytes(size, lane_bytes(type));
  const int levels = shortcuts.strassen ? strassen_levels(machine, size, lane_bytes(type)) : 0;
  const Dimensions padded = padded_for_strassen(size, levels);
  for (int level = 1; level <= levels - kFusedLevels; ++level) {
    space.staging += operand_bytes({padded.m >> level, padded.n >> level, padded.k >> level}, lane_bytes(type));
  }
  const Index parts = depth_parts(size, entry);
  if (parts > 1) space.staging = std::max(space.staging, matrix_bytes(parts * size.m, size.n, entry));
  return space;
}

}  // namespace halotile::matmul
