// Assembles the stiffness matrix of a chain of springs with one-sided adds, and reads entries of it back.
#include <mpi.h>

#include <cstdio>
#include <vector>

#include "halotile/remote_access.hpp"

namespace ht = halotile;

void assemble(const ht::Context& context) {
  constexpr ht::Index kNodes = 100;
  ht::Array<double> stiffness(context, ht::Layout::blocks({kNodes, kNodes, 1}, {1, context.ranks(), 1}));
  ht::RemoteAccess<double> access(context, stiffness.ref());

  // Each rank takes some springs, whoever owns their rows. A point is {column, row, 0}.
  std::vector<ht::Point> points;
  std::vector<double> values;
  for (ht::Index i = context.rank(); i + 1 < kNodes; i += context.ranks()) {
    points.insert(points.end(), {{i, i, 0}, {i + 1, i + 1, 0}, {i, i + 1, 0}, {i + 1, i, 0}});
    values.insert(values.end(), {1, 1, -1, -1});
  }
  access.add(points, values);
  context.barrier();  // all ranks have added theirs

  if (context.rank() == 0) {
    std::vector<double> row(3);
    access.get(std::vector<ht::Point>{{97, 98, 0}, {98, 98, 0}, {99, 98, 0}}, row);
    std::printf("row 98: %g %g %g\n", row[0], row[1], row[2]);
  }
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  assemble(ht::Context(MPI_COMM_WORLD));
  MPI_Finalize();
}
