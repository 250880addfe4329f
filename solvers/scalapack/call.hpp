#pragma once

#include <optional>
#include <vector>

#include "halotile/matmul.hpp"
#include "solvers/scalapack/descriptor.hpp"

namespace halotile::scalapack {

/// The arguments that name one matrix of a p?gemm call, but for its entries.
struct MatrixArguments {
  char transpose;
  int first_row;  ///< from 1
  int first_column;
  const int* descriptor;
};

/// op(sub(X)): a submatrix, perhaps transposed.
struct Operand {
  Descriptor matrix;
  Index first_row = 0;
  Index first_column = 0;
  matmul::Op op;

  /// The stored entries behind some rows and columns of the operand.
  template <class T>
  [[nodiscard]] ArrayRef<T> part(const Context& context, T* local, Range rows, Range columns) const {
    if (op.transpose) std::swap(rows, columns);
    return matrix.submatrix(context, local, {first_row + rows.begin, first_row + rows.end},
                            {first_column + columns.begin, first_column + columns.end});
  }
};

/// A part of a product that halotile takes in one go.
struct Piece {
  Range m;
  Range n;
  Range k;
};

/// A p?gemm call that halotile can compute.
struct Call {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Operand a;
  Operand b;
  Operand c;

  /// Nothing if an argument is invalid, the product is empty or a matrix is replicated; alike on the whole grid.
  [[nodiscard]] static std::optional<Call> read(int m, int n, int k, const MatrixArguments& a, const MatrixArguments& b,
                                                const MatrixArguments& c);

  [[nodiscard]] int processes() const { return c.matrix.rows.processes * c.matrix.columns.processes; }
  /// Cuts the product, k fastest, so that no matrix of a piece has more than `entries` or reaches across a surplus.
  [[nodiscard]] std::vector<Piece> pieces(Index entries) const;
};

}  // namespace halotile::scalapack
