// Multiplies a matrix by the transpose of another.
#include <mpi.h>

#include <cstdio>

#include "halotile/matmul.hpp"

namespace ht = halotile;

void multiply(const ht::Context& context) {
  const ht::ProcessGrid by_rows{1, context.ranks(), 1};
  ht::Array<double> a(context, ht::Layout::blocks({200, 300, 1}, by_rows));  // 300 rows of 200
  ht::Array<double> b(context, a.layout());
  ht::Array<double> c(context, ht::Layout::blocks({300, 300, 1}, by_rows));
  a.fill(context, [](const ht::Point& entry) { return static_cast<double>(entry[1]); });  // its row
  b.fill(context, [](const ht::Point& /*entry*/) { return 0.5; });

  ht::matmul::multiply<double>(context, {.a = a.ref(), .b = b.ref(), .c = c.ref(), .op_b = {.transpose = true}});

  const double trace = ht::matmul::trace(context, c.cref());
  if (context.rank() == 0) std::printf("trace %.0f\n", trace);
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  multiply(ht::Context(MPI_COMM_WORLD));
  MPI_Finalize();
}
