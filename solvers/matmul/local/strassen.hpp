// Strassen's scheme: seven products of half the size instead of eight.
//
// No temporary holds a product, and few hold a sum: the sums of blocks are formed while packing, and each product is
// added to all its blocks of C from the micro-kernel's registers. What counts then is the number of blocks that are
// touched, which is 36 in Strassen's own formulas and 42 in Winograd's.
#pragma once

#include <array>
#include <vector>

#include "solvers/matmul/local/tiles.hpp"

namespace halotile::matmul {

/// The signs of the quadrants 11, 12, 21 and 22.
using QuadrantSigns = std::array<int, 4>;

struct StrassenProduct {
  QuadrantSigns a;
  QuadrantSigns b;
  QuadrantSigns c;
};

inline constexpr std::array<StrassenProduct, 7> kStrassenProducts{{
    {{-1, 0, 1, 0}, {1, 1, 0, 0}, {0, 0, 0, 1}},
    {{0, 0, 1, 1}, {1, 0, 0, 0}, {0, 0, 1, -1}},
    {{0, 0, 0, 1}, {-1, 0, 1, 0}, {1, 0, 1, 0}},
    {{1, 0, 0, 1}, {1, 0, 0, 1}, {1, 0, 0, 1}},
    {{1, 0, 0, 0}, {0, 1, 0, -1}, {0, 1, 0, 1}},
    {{1, 1, 0, 0}, {0, 0, 0, 1}, {-1, 1, 0, 0}},
    {{0, 1, 0, -1}, {0, 0, 1, 1}, {1, 0, 0, 0}},
}};

/// The signed sum of a sum's quadrants, each `rows` x `depth`.
template <class K>
FactorSum<K> sum_quadrants(const FactorSum<K>& whole, const QuadrantSigns& signs, Index rows, Index depth) {
  FactorSum<K> sum{whole.factor, 0};
  for (const auto& term : std::span(whole.terms).first(whole.count)) {
    for (int q = 0; q < 4; ++q) {
      if (signs[q] == 0) continue;
      sum.terms[sum.count++] = {term.row + q / 2 * rows, term.position + q % 2 * depth,
                                term.negative != (signs[q] < 0)};
    }
  }
  return sum;
}

template <class T>
std::vector<Target<T>> target_quadrants(std::span<const Target<T>> wholes, const QuadrantSigns& signs, Index rows,
                                        Index columns) {
  std::vector<Target<T>> targets;
  for (const auto& [block, weight] : wholes) {
    for (int q = 0; q < 4; ++q) {
      if (signs[q] == 0) continue;
      targets.push_back(
          {block.block(q / 2 * rows, q % 2 * columns, rows, columns), times(weight, static_cast<T>(signs[q]))});
    }
  }
  return targets;
}

/// Replaces a sum of several blocks by its value, stored in `room` and described by `stored`.
template <class K>
void store_sum(const Crew& crew, FactorSum<K>& sum, Index rows, Index depth, Room& room, Factor<K>& stored) {
  if (sum.count == 1) return;
  const Strided<K> value = room.take_matrix<K>(rows, depth, sum.factor->by_rows());
  pack_matrix(crew, sum, 0, 0, value);
  stored.append(value.as_const());
  sum = {&stored};
}

/// For a product with beta = 1 whose size can be halved `levels` times.
template <class T, class K>
void multiply_strassen(const Crew& crew, const TiledProduct<T, K>& product, int levels, Room staging) {
  if (levels == 0) return multiply_tiles(crew, product);
  const auto [m, n, k] = product.size;
  for (const auto& [a, b, c] : kStrassenProducts) {
    const std::vector<Target<T>> targets = target_quadrants(product.targets, c, m / 2, n / 2);
    TiledProduct<T, K> part{sum_quadrants(product.a, a, m / 2, k / 2),
                            sum_quadrants(product.b, {b[0], b[2], b[1], b[3]}, n / 2, k / 2),
                            {m / 2, n / 2, k / 2},
                            targets,
                            product.beta,
                            product.chunk_depth};
    Room room = staging;
    Factor<K> stored_a;
    Factor<K> stored_b;
    if (levels > kFusedLevels) {
      store_sum(crew, part.a, m / 2, k / 2, room, stored_a);
      store_sum(crew, part.b, n / 2, k / 2, room, stored_b);
    }
    multiply_strassen(crew, part, levels - 1, room);
  }
}

}  // namespace halotile::matmul
