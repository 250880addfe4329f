// A ScaLAPACK program that knows nothing of halotile: it times PDGEMM, or the LU factorisation that is built on it.
// usage: pblas_program NN|NT|TN|TT|lu GRID_ROWS BLOCK M N K
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "bench/timing.hpp"

extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridinfo(int context, int* rows, int* columns, int* my_row, int* my_column);
void Cblacs_gridexit(int context);
int numroc_(const int* extent, const int* block, const int* process, const int* source, const int* processes);
void pdgemm_(const char*, const char*, const int* m, const int* n, const int* k, const double* alpha, const double* a,
             const int*, const int*, const int*, const double* b, const int*, const int*, const int*,
             const double* beta, double* c, const int*, const int*, const int*);
void pdgetrf_(const int* m, const int* n, double* a, const int*, const int*, const int*, int* pivots, int* info);
}

namespace {

constexpr int kZero = 0;
constexpr int kOne = 1;

struct Matrix {
  std::array<int, 9> descriptor;
  std::vector<double> entries;
};

Matrix random_matrix(int grid, int block, int rows, int columns) {
  int grid_rows = 0;
  int grid_columns = 0;
  int my_row = 0;
  int my_column = 0;
  Cblacs_gridinfo(grid, &grid_rows, &grid_columns, &my_row, &my_column);
  const int leading = std::max(1, numroc_(&rows, &block, &my_row, &kZero, &grid_rows));
  const std::size_t local_columns = numroc_(&columns, &block, &my_column, &kZero, &grid_columns);
  Matrix matrix{{1, grid, rows, columns, block, block, 0, 0, leading}, std::vector<double>(leading * local_columns)};
  std::minstd_rand engine(1 + my_row * grid_columns + my_column);
  for (double& entry : matrix.entries) entry = static_cast<double>(engine()) / std::minstd_rand::max() - 0.5;
  return matrix;
}

// The best of at least two runs, and of as many as fit in a tenth of a second.
template <class Work>
double timed(const Work& work) {
  const auto together = [&] {
    work();
    MPI_Barrier(MPI_COMM_WORLD);
  };
  MPI_Barrier(MPI_COMM_WORLD);
  double first = bench::best_seconds(1, together);
  MPI_Bcast(&first, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return std::min(first, bench::best_seconds(std::clamp(static_cast<int>(0.1 / first), 1, 1000), together));
}

double time_gemm(const char* transposes, int grid, int block, int m, int n, int k) {
  const Matrix a = transposes[0] == 'N' ? random_matrix(grid, block, m, k) : random_matrix(grid, block, k, m);
  const Matrix b = transposes[1] == 'N' ? random_matrix(grid, block, k, n) : random_matrix(grid, block, n, k);
  Matrix c = random_matrix(grid, block, m, n);
  const double alpha = 1;
  const double beta = 0;
  return timed([&] {
    pdgemm_(&transposes[0], &transposes[1], &m, &n, &k, &alpha, a.entries.data(), &kOne, &kOne, a.descriptor.data(),
            b.entries.data(), &kOne, &kOne, b.descriptor.data(), &beta, c.entries.data(), &kOne, &kOne,
            c.descriptor.data());
  });
}

double time_lu(int grid, int block, int n) {
  const Matrix a = random_matrix(grid, block, n, n);
  std::vector<double> factors;
  std::vector<int> pivots(n + block);
  return timed([&] {
    factors = a.entries;
    int info = 0;
    pdgetrf_(&n, &n, factors.data(), &kOne, &kOne, a.descriptor.data(), pivots.data(), &info);
  });
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto number = [&](int position) { return std::stoi(argv[position]); };
  int grid = 0;
  Cblacs_get(0, 0, &grid);
  Cblacs_gridinit(&grid, "R", number(2), ranks / number(2));
  const double seconds = std::string(argv[1]) == "lu"
                             ? time_lu(grid, number(3), number(4))
                             : time_gemm(argv[1], grid, number(3), number(4), number(5), number(6));
  if (rank == 0) std::printf("seconds=%g\n", seconds);
  Cblacs_gridexit(grid);
  MPI_Finalize();
}
