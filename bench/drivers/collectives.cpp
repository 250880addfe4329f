// Times one way of communicating, on an N x N float64 matrix.
// usage: collectives sum N mpi|tree|plain
//        collectives redistribute N direct|mesh|hypercube|plain
//        collectives add N batched|plain
// 'plain' is the MPI call that a program would make by itself.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "bench/timing.hpp"
#include "halotile/redistribute.hpp"
#include "halotile/remote_access.hpp"
#include "src/comm/sum.hpp"

namespace halotile {
namespace {

double timed(const Context& context, const std::function<void()>& work) {
  const auto together = [&] {
    work();
    context.barrier();
  };
  const double first = context.max(bench::best_seconds(1, together));
  return bench::best_seconds(std::clamp(static_cast<int>(0.2 / first), 2, 1000), together);
}

// Each rank ends with one share of the sum, as after the layers of a 2.5D product.
double time_sum(const Context& context, Index n, const std::string& way) {
  Buffer<double> values(n * n);
  std::vector<Range> shares(context.ranks());
  std::vector<int> counts(context.ranks());
  for (int rank = 0; rank < context.ranks(); ++rank) {
    shares[rank] = even_share(n * n, context.ranks(), rank);
    counts[rank] = static_cast<int>(shares[rank].size());
  }
  return timed(context, [&] {
    if (way == "plain") {
      MPI_Reduce_scatter(MPI_IN_PLACE, values.data(), counts.data(), MPI_DOUBLE, MPI_SUM, context.comm());
    } else {
      sum_shares(context, context.comm(), values.span(), shares, {way == "mpi" ? ReduceMode::kMpi : ReduceMode::kTree});
    }
  });
}

// From blocks of rows to blocks of columns.
double time_redistribution(const Context& context, Index n, const std::string& way) {
  const int ranks = context.ranks();
  const auto side = static_cast<int>(n / ranks);
  const Point shape{Index{side} * ranks, Index{side} * ranks, 1};
  Array<double> rows(context, Layout::blocks(shape, {1, ranks, 1}));
  Array<double> columns(context, Layout::blocks(shape, {ranks, 1, 1}));
  if (way != "plain") {
    const AllToAll route = way == "direct" ? AllToAll::kDirect : way == "mesh" ? AllToAll::kMesh : AllToAll::kHypercube;
    return timed(context, [&] { redistribute(context, rows.cref(), columns.ref(), route); });
  }
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Datatype block = MPI_DATATYPE_NULL;
  MPI_Type_vector(side, side, side * ranks, MPI_DOUBLE, &strided);
  MPI_Type_create_resized(strided, 0, side * Index{sizeof(double)}, &block);
  MPI_Type_commit(&block);
  return timed(context,
               [&] { MPI_Alltoall(rows.data(), 1, block, columns.data(), side * side, MPI_DOUBLE, context.comm()); });
}

// Every rank adds to entries at random.
double time_adds(const Context& context, Index n, const std::string& way) {
  constexpr int kBatch = 200'000;
  Array<double> matrix(context, Layout::blocks({n, n, 1}, {1, context.ranks(), 1}));
  std::mt19937_64 engine(context.rank());
  std::uniform_int_distribution<Index> index(0, n - 1);
  std::vector<Point> points(kBatch);
  for (Point& point : points) point = {index(engine), index(engine), 0};
  const std::vector<double> values(kBatch, 1);
  if (way != "plain") {
    RemoteAccess<double> access(context, matrix.ref());
    return timed(context, [&] { access.add(points, values); });
  }
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(matrix.data(), matrix.box().volume() * 8, 8, MPI_INFO_NULL, context.comm(), &window);
  const double seconds = timed(context, [&] {
    MPI_Win_lock_all(0, window);
    for (const Point& point : points) {
      const AxisSplit::Place row = matrix.layout().axis(1).locate(point[1]);
      MPI_Accumulate(values.data(), 1, MPI_DOUBLE, row.part, row.local * n + point[0], 1, MPI_DOUBLE, MPI_SUM, window);
    }
    MPI_Win_unlock_all(window);
  });
  MPI_Win_free(&window);
  return seconds;
}

}  // namespace
}  // namespace halotile

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  {
    const halotile::Context context(MPI_COMM_WORLD);
    const std::string work = argv[1];
    const auto time = work == "sum"   ? halotile::time_sum
                      : work == "add" ? halotile::time_adds
                                      : halotile::time_redistribution;
    const double seconds = time(context, std::stol(argv[2]), argv[3]);
    if (context.rank() == 0) std::printf("seconds=%g\n", seconds);
  }
  MPI_Finalize();
}
