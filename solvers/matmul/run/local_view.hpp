#pragma once

#include "halotile/array.hpp"
#include "halotile/error.hpp"
#include "solvers/matmul/local/factor.hpp"

namespace halotile::matmul {

/// This rank's entries of a matrix. Throws InputError unless its rows or its columns are contiguous.
template <class T>
[[nodiscard]] Strided<T> local_view(const ArrayRef<T>& matrix) {
  const Point shape = matrix.layout.local_shape(matrix.rank);
  const Index columns = shape[0];
  const Index rows = shape[1];
  if (rows * columns == 0 || matrix.strides[0] == 1) return {matrix.data, rows, columns, matrix.strides[1], true};
  if (matrix.strides[1] != 1) throw InputError("the rows or the columns of a matrix must be contiguous");
  return {matrix.data, rows, columns, matrix.strides[0], false};
}

/// The reverse: a rank's entries as its part of a distributed matrix.
template <class T>
[[nodiscard]] ArrayRef<T> distributed(const Layout& layout, int rank, Strided<T> local) {
  return {layout, rank, local.data, local.by_rows ? Point{1, local.stride, 0} : Point{local.stride, 1, 0}};
}

}  // namespace halotile::matmul
