#pragma once

#include <algorithm>

#include "halotile/box.hpp"

namespace halotile::matmul {

/// The entries of a symmetric product that are computed: one of each pair (i, j) and (j, i).
///
/// The matrix is cut into squares. On the diagonal these are the lower triangles; elsewhere they alternate like the
/// squares of a chessboard, so that every rank's block holds the same share of them.
struct Half {
  Index side = 1;       ///< of a square
  Index first_row = 0;  ///< where the rank's block starts in the whole matrix
  Index first_column = 0;

  /// Whether the square is computed, given its row and column among the squares.
  [[nodiscard]] static constexpr bool has_square(Index i, Index j) { return (i + j) % 2 == 0 ? i >= j : i < j; }

  /// A range that covers what some rows of the block need among `count` of its columns, counted from the first.
  [[nodiscard]] constexpr Range columns_for(Range rows, Index first, Index count) const {
    const Range columns{first_column + first, first_column + first + count};
    Range cover{columns.end, columns.begin};
    for (Index i = (first_row + rows.begin) / side; i * side < first_row + rows.end; ++i) {
      for (Index j = columns.begin / side; j * side < columns.end; ++j) {
        const Index end = i == j ? std::min((j + 1) * side, first_row + rows.end) : (j + 1) * side;
        const Range part = intersect(columns, {j * side, end});
        if (has_square(i, j) && !part.empty())
          cover = {std::min(cover.begin, part.begin), std::max(cover.end, part.end)};
      }
    }
    return {cover.begin - columns.begin, cover.end - columns.begin};
  }
};

}  // namespace halotile::matmul
