#pragma once

#include <optional>

#include "halotile/array.hpp"

namespace halotile::scalapack {

/// How a PBLAS descriptor deals one dimension of a matrix to one dimension of the process grid.
struct Dimension {
  Index extent = 0;
  Index first_block = 0;
  Index block = 0;
  int source = 0;  ///< the process with the first block
  int processes = 0;
  int mine = 0;  ///< this process

  /// By how much the first block is longer than the others. No AxisSplit reaches across this index.
  [[nodiscard]] Index surplus() const { return std::max<Index>(first_block - block, 0); }
  [[nodiscard]] AxisSplit split(Range range) const;
  /// How many of this process's indices lie below `index`.
  [[nodiscard]] Index mine_below(Index index) const;
};

/// A matrix as a PBLAS array descriptor gives it.
struct Descriptor {
  int blacs_context = 0;
  Dimension rows;
  Dimension columns;
  Index leading = 0;

  /// Nothing if it is invalid or replicates the matrix, or if this process is outside its grid. The answer is the same
  /// on all processes of a grid, since it does not depend on the leading dimension.
  [[nodiscard]] static std::optional<Descriptor> read(const int* fields);

  [[nodiscard]] bool leading_is_valid() const;

  /// A submatrix that reaches across neither surplus. The ranks count the process grid row by row, as BLACS does.
  template <class T>
  [[nodiscard]] ArrayRef<T> submatrix(const Context& context, T* local, Range row_range, Range column_range) const {
    const Layout layout = Layout::matrix(rows.split(row_range), columns.split(column_range));
    if (!layout.box(context.rank()).empty()) {
      local += rows.mine_below(row_range.begin) + leading * columns.mine_below(column_range.begin);
    }
    return ArrayRef<T>::column_major(context, layout, local, leading);
  }
};

}  // namespace halotile::scalapack
