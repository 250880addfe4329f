// Runs the doctest cases on every rank. A failure on any of them fails the whole run.

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <mpi.h>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  doctest::Context tests(argc, argv);
  tests.setOption("minimal", rank != 0);
  // Other ranks may be waiting in a collective call of the case that failed, so stop at once.
  tests.setOption("abort-after", 1);
  if (tests.run() != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Finalize();
}
