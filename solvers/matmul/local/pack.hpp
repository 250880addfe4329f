// Reads blocks of an operand, or sums of two, into the forms that the kernels and the messages need.
#pragma once

#include "solvers/matmul/local/crew.hpp"
#include "solvers/matmul/local/kernels.hpp"
#include "solvers/matmul/local/sizes.hpp"

namespace halotile::matmul {

/// Where a block of a factor starts.
template <class K>
struct Corner {
  const Factor<K>* factor = nullptr;
  Index row = 0;
  Index position = 0;

  [[nodiscard]] Corner moved(Index rows, Index depth) const { return {factor, row + rows, position + depth}; }

  /// As much of the block as lies in one strip.
  [[nodiscard]] Strided<const K> block(Index rows, Index depth) const {
    return factor->from(position).block(row, 0, rows, depth);
  }
};

/// first + sign second, for blocks of factors that are stored the same way; with sign 0, just the first.
template <class K>
struct FactorSum {
  Corner<K> first;
  Corner<K> second{};
  int sign = 0;
};

template <class K>
[[nodiscard]] FactorSum<K> operator+(Corner<K> first, Corner<K> second) {
  return {first, second, 1};
}

template <class K>
[[nodiscard]] FactorSum<K> operator-(Corner<K> first, Corner<K> second) {
  return {first, second, -1};
}

/// Writes the block of the sum that starts at (row, position) and is as large as `out`.
template <class K>
void pack_matrix(const Crew& crew, const FactorSum<K>& sum, Index row, Index position, Strided<K> out);

/// Writes a block of the sum as panels of `tile_columns` rows, each of which the micro-kernel reads front to back.
template <class K>
void pack_panels(const Crew& crew, const FactorSum<K>& sum, Range rows, Range depth, K* out);

/// Appends to `factor` the strips that `pack_for_kernel` makes at `data` of an `extent` x `depth` matrix.
template <class K>
void append_packed(const Machine& machine, const K* data, Index extent, Index depth, Factor<K>& factor);

/// Packs all of a factor, chunk by chunk, so that any rank can multiply by it as it is.
template <class K>
void pack_for_kernel(const Crew& crew, const Factor<K>& factor, K* out);

}  // namespace halotile::matmul
