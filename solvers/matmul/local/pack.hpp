// Reads blocks of an operand, or signed sums of them, into the forms that the kernels and the messages need.
#pragma once

#include <array>

#include "solvers/matmul/local/crew.hpp"
#include "solvers/matmul/local/kernels.hpp"
#include "solvers/matmul/local/sizes.hpp"

namespace halotile::matmul {

inline constexpr int kMostPackedTerms = 1 << kFusedLevels;

/// A sum of equally large blocks of a factor, which counts as zero outside its extent.
template <class K>
struct FactorSum {
  /// Where a block starts.
  struct Term {
    Index row = 0;
    Index position = 0;
    bool negative = false;
  };

  const Factor<K>* factor = nullptr;
  int count = 1;
  std::array<Term, kMostPackedTerms> terms{};
};

/// Of the register tile for entries of type K.
template <class K>
[[nodiscard]] Index tile_columns(const Machine& machine) {
  return machine.tile_bytes / std::max<Index>(sizeof(K), 4);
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
