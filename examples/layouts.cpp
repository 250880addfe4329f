// Takes a matrix from one rank, through a block-cyclic and a cyclic layout, and back as its transpose.
#include <mpi.h>

#include <cstdio>
#include <numeric>
#include <vector>

#include "halotile/redistribute.hpp"

namespace ht = halotile;

void move_around(const ht::Context& context) {
  using ht::AxisSplit;
  using Matrix = ht::ArrayRef<double>;
  const int ranks = context.ranks();

  // A 4 x 6 matrix, row by row on rank 0. Shapes are {columns, rows, 1}.
  std::vector<double> whole(context.rank() == 0 ? 24 : 0);
  std::iota(whole.begin(), whole.end(), 0);
  const Matrix start = Matrix::row_major(context, ht::Layout::on_rank({6, 4, 1}, 0), whole.data());

  // Scatter: blocks of two columns go round the ranks, stored by columns in our own memory.
  const ht::Layout pairs = ht::Layout::matrix(AxisSplit::blocks(4, 1), AxisSplit::cyclic(6, ranks, 2));
  std::vector<double> mine(pairs.box(context.rank()).volume());
  const Matrix scattered = Matrix::column_major(context, pairs, mine.data());
  ht::redistribute(context, start, scattered);

  // Single rows go round the ranks, in memory that halotile owns.
  ht::Array<double> dealt(context, ht::Layout::matrix(AxisSplit::cyclic(4, ranks), AxisSplit::blocks(6, 1)));
  ht::redistribute(context, scattered, dealt.ref());

  // Gather the transpose.
  const Matrix end = Matrix::row_major(context, ht::Layout::on_rank({4, 6, 1}, 0), whole.data());
  ht::redistribute(context, dealt.ref().transposed(), end);
  if (context.rank() == 0) std::printf("first row %g %g %g %g\n", whole[0], whole[1], whole[2], whole[3]);
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  move_around(ht::Context(MPI_COMM_WORLD));
  MPI_Finalize();
}
