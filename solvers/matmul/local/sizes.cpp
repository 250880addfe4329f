#include "solvers/matmul/local/sizes.hpp"

#include <algorithm>
#include <bit>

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

// Whichever way it is stored.
Index spread_bytes(Index rows, Index columns, Index lane_bytes) {
  return matrix_bytes(rows, columns, lane_bytes) + 2 * kCacheLineBytes * std::max(rows, columns);
}

}  // namespace

Recursion Recursion::fitted(const Machine& machine, const Dimensions& size, Index lane_bytes) const {
  const auto [m, n, k] = size.over(cuts);
  if (levels == 0 || std::min({m, n, k}) == 0) return {};
  // A level saves an eighth of the products, and costs passes over memory whose share grows as any side shrinks.
  // Narrow integers multiply so fast that their 64-bit results weigh more.
  const double least_side = static_cast<double>(machine.strassen_side) * (lane_bytes == 2 ? 2 : 1);
  const auto inverse = [](Index extent) { return 1.0 / static_cast<double>(extent); };
  double side = 3 / (inverse(m) + inverse(n) + inverse(k));
  // The first level must also pay for scanning the operands.
  if (side * static_cast<double>(cuts) < 3 * least_side) return {};
  Recursion worthwhile{0, cuts};
  while (worthwhile.levels < levels && (side /= 2) >= least_side) ++worthwhile.levels;
  for (; worthwhile.levels > 0; --worthwhile.levels) {
    const Dimensions part = worthwhile.piece(machine, size, lane_bytes);
    if (std::min({part.m, part.n, part.k}) > 0) break;
  }
  return worthwhile;
}

// The innermost products are even in height and depth, and a whole number of half register tiles wide.
Dimensions Recursion::piece(const Machine& machine, const Dimensions& size, Index lane_bytes) const {
  const auto [m, n, k] = size.over(cuts);
  return {round_down(m, Index{2} << levels), round_down(n, tile_columns(machine, lane_bytes) / 2 << levels),
          round_down(k, Index{2} << levels)};
}

Index strassen_bytes(const Dimensions& size, Recursion recursion, Index lane_bytes, bool adds) {
  if (recursion.levels < 2) return 0;
  Dimensions part = size.over(recursion.cuts);
  Index bytes = adds || recursion.cuts > 1 ? spread_bytes(part.m, part.n, lane_bytes) : 0;
  for (int level = 1; level < recursion.levels; ++level) {
    part = part.over(2);
    bytes += spread_bytes(part.n, part.k, lane_bytes) + spread_bytes(part.m, std::max(part.n, part.k), lane_bytes);
  }
  return bytes;
}

Index depth_parts(const Dimensions& size, Index entry_bytes) {
  const Index by_depth = size.k / std::max<Index>(4096, 16 * std::max(size.m, size.n));
  if (by_depth < 2) return 1;
  const Index by_room = kPartialResultBytes / std::max<Index>(size.m * size.n * entry_bytes, 1);
  return static_cast<Index>(
      std::bit_floor<std::uint64_t>(std::clamp<Index>(std::min(by_depth, by_room), 1, kMostDepthParts)));
}

Index least_packing_bytes(const Machine& machine) {
  return 4 * deepest_chunk(machine, 4) * std::max<Index>(machine.tile_bytes, 32);
}

Index usual_packing_bytes(const Machine& machine) {
  return std::clamp(machine.caches.l3_bytes / 4, Index{8} << 20, Index{32} << 20);
}

LocalSpace local_space(const Machine& machine, Type type, Shortcuts shortcuts, const Dimensions& size,
                       Index packing_bytes, bool adds) {
  const Index entry = entry_bytes(type);
  const auto packed = [&](Index extent) {
    const Index line_bytes = std::min(size.k * entry + 2 * kCacheLineBytes, packing_bytes);
    return round_up(std::min(packing_bytes, std::min(extent, packing_bytes) * line_bytes), kCacheLineBytes);
  };
  LocalSpace space{packed(size.m + 6), packed(2 * round_up(size.n, machine.tile_bytes / 4)), 0};

  if (shortcuts.converts) space.staging += operand_bytes(size, lane_bytes(type));
  space.staging += strassen_bytes(size, shortcuts.strassen, lane_bytes(type), adds || shortcuts.converts);
  const Index parts = depth_parts(size, entry);
  if (parts > 1) space.staging = std::max(space.staging, matrix_bytes(parts * size.m, size.n, entry));
  return space;
}

}  // namespace halotile::matmul
