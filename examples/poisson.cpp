// Solves a Poisson problem on a source that the program fills, then again with a new boundary value.
#include <mpi.h>

#include <cstdio>

#include "halotile/laplace.hpp"

namespace ht = halotile;
namespace laplace = halotile::laplace;

void solve(const ht::Context& context) {
  // One value a cell, in slabs along y. Any layout would do.
  ht::Array<double> heat(context, ht::Layout::blocks({64, 64, 1}, {1, context.ranks(), 1}));
  heat.fill(context, [](const ht::Point& cell) { return cell[0] < 32 ? 8.0 : 0.0; });

  laplace::Problem problem;
  problem.grid.cells = {64, 64};
  problem.source = heat;
  problem.sections = {laplace::Boundary{.name = "rim", .condition = laplace::Fixed{0.0}}};
  problem.probes = {{.name = "centre", .position = {0.5, 0.5}}};

  laplace::Solver solver(context, problem);
  for (const double rim : {0.0, 20.0}) {
    solver.set_value("rim", rim);  // keeps the set-up
    if (!solver.solve().converged()) MPI_Abort(MPI_COMM_WORLD, 1);
    const laplace::Results results = solver.results();  // solver.solution() is u itself
    const double flow = results.section("rim").flow;
    if (context.rank() == 0) std::printf("centre %.3f, flow %.3f\n", results.probe("centre"), flow);
  }
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  solve(ht::Context(MPI_COMM_WORLD));
  MPI_Finalize();
}
