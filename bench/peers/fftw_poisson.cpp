// Threaded FFTW's direct sine-transform solve on the unit box, with u = 1 on one face and 0 on the others.
// Planning is not counted, which favours FFTW.
// usage: fftw_poisson DIMENSIONS NODES_A_SIDE
#include <fftw3.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <numbers>
#include <string>
#include <vector>

#include "bench/timing.hpp"

int main(int /*argc*/, char** argv) {
  const int dimensions = std::stoi(argv[1]);
  const int side = std::stoi(argv[2]) - 2;
  const std::int64_t rows = dimensions == 2 ? side : std::int64_t{side} * side;
  const std::int64_t total = rows * side;

  fftw_init_threads();
  fftw_plan_with_nthreads(omp_get_max_threads());
  fftw_set_timelimit(10);
  double* u = fftw_alloc_real(total);
  const std::array extents{side, side, side};
  const std::array kinds{FFTW_RODFT00, FFTW_RODFT00, FFTW_RODFT00};
  fftw_plan transform = fftw_plan_r2r(dimensions, extents.data(), u, u, kinds.data(), FFTW_MEASURE);

  std::vector<double> eigenvalues(side);
  for (int i = 0; i < side; ++i) eigenvalues[i] = 2 - 2 * std::cos(std::numbers::pi * (i + 1) / (side + 1));
  const double scale = std::pow(2.0 * (side + 1), -dimensions);

  const auto solve = [&] {
    fftw_execute(transform);
#pragma omp parallel for
    for (std::int64_t row = 0; row < rows; ++row) {
      const double across = eigenvalues[row % side] + (dimensions == 3 ? eigenvalues[row / side] : 0);
      for (int i = 0; i < side; ++i) u[row * side + i] *= scale / (across + eigenvalues[i]);
    }
    fftw_execute(transform);
  };
  double best = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < 2; ++repeat) {
    std::fill(u, u + rows, 1.0);
    std::fill(u + rows, u + total, 0.0);
    best = std::min(best, bench::best_seconds(1, solve));
  }
  std::printf("seconds=%g centre=%g\n", best, u[total / 2]);
  fftw_destroy_plan(transform);
  fftw_free(u);
}
