// The textbook's Jacobi loop with an OpenMP pragma.  usage: jacobi_plain NX NY NZ SWEEPS [uniform|source|varying]
// NZ = 1 makes it 2-D.

#include <cstdio>
#include <memory>
#include <string>
#include <utility>

#include "bench/timing.hpp"

namespace {

using Values = std::unique_ptr<double[]>;  // NOLINT(modernize-avoid-c-arrays): a vector would touch all its pages

struct Grid {
  long nx;
  long ny;
  long nz;

  [[nodiscard]] long plane() const { return nx * ny; }

  // Each thread touches the pages that it will sweep.
  [[nodiscard]] Values filled(double value) const {
    Values values(new double[plane() * nz]);
#pragma omp parallel for
    for (long p = 0; p < plane() * nz; ++p) values[p] = value;
    return values;
  }
};

// Times sweeps that set each inner node p to `update(u, p)`.
template <class Update>
void time_sweeps(const Grid& grid, int sweeps, const Update& update) {
  Values u = grid.filled(0.5);
  Values v = grid.filled(0.5);
  for (long p = 0; p < grid.nx; ++p) u[p] = v[p] = 1;
  const long first_z = grid.nz > 1 ? 1 : 0;
  const double seconds = bench::best_seconds(1, [&] {
    for (int sweep = 0; sweep < sweeps; ++sweep, std::swap(u, v)) {
      const double* from = u.get();
      double* to = v.get();
#pragma omp parallel for collapse(2) firstprivate(grid, update, from, to)
      for (long z = first_z; z < grid.nz - first_z; ++z) {
        for (long y = 1; y < grid.ny - 1; ++y) {
          const long row = z * grid.plane() + y * grid.nx;
#pragma omp simd
          for (long p = row + 1; p < row + grid.nx - 1; ++p) to[p] = update(from, p);
        }
      }
    }
  });
  std::printf("seconds=%.6f check=%g\n", seconds, u[first_z * grid.plane() + grid.nx + 1]);
}

template <int kDimensions>
void run(const Grid& grid, int sweeps, const std::string& kind) {
  const long row = grid.nx;
  const long plane = grid.plane();
  constexpr double kShare = 0.5 / kDimensions;
  const auto neighbours = [=](const double* u, long p) {
    const double in_plane = u[p - 1] + u[p + 1] + u[p - row] + u[p + row];
    return kDimensions == 2 ? in_plane : in_plane + u[p - plane] + u[p + plane];
  };
  if (kind == "uniform") {
    time_sweeps(grid, sweeps, [=](const double* u, long p) { return kShare * neighbours(u, p); });
  } else if (kind == "source") {
    const Values source = grid.filled(1e-6);
    time_sweeps(grid, sweeps,
                [=, f = source.get()](const double* u, long p) { return kShare * (neighbours(u, p) + f[p]); });
  } else {
    const Values east = grid.filled(1);
    const Values north = grid.filled(1);
    const Values up = kDimensions == 3 ? grid.filled(1) : nullptr;
    const Values inverse = grid.filled(kShare);
    time_sweeps(grid, sweeps,
                [=, e = east.get(), n = north.get(), t = up.get(), d = inverse.get()](const double* u, long p) {
                  double sum = e[p - 1] * u[p - 1] + e[p] * u[p + 1] + n[p - row] * u[p - row] + n[p] * u[p + row];
                  if constexpr (kDimensions == 3) sum += t[p - plane] * u[p - plane] + t[p] * u[p + plane];
                  return d[p] * sum;
                });
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  const Grid grid{std::stol(argv[1]), std::stol(argv[2]), std::stol(argv[3])};
  const std::string kind = argc > 5 ? argv[5] : "uniform";
  grid.nz == 1 ? run<2>(grid, std::stoi(argv[4]), kind) : run<3>(grid, std::stoi(argv[4]), kind);
}
