// The hardware's limits on all OpenMP threads: the float64 FMA peak and the triad bandwidth.
#include <omp.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <memory>

#include "bench/timing.hpp"

namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 8;
#elif defined(__AVX__)
constexpr int kLanes = 4;
#else
constexpr int kLanes = 2;
#endif

// Enough independent sums to fill the pipelines, and few enough to stay in registers.
#ifdef __aarch64__
constexpr int kChains = 24;
#else
constexpr int kChains = 12;
#endif

using Vector = double __attribute__((vector_size(8 * kLanes)));

constexpr int kRepeats = 5;

// `one` comes from outside and the sums go to `sink`, so that the compiler can neither fold nor drop the work.
double peak_flops(double one, double& sink) {
  // Many short runs, so that one of them meets the highest clock and no interruption.
  constexpr std::int64_t kSteps = 5'000'000;
  const double seconds = bench::best_seconds(20 * kRepeats, [&] {
#pragma omp parallel reduction(+ : sink)
    {
      std::array<Vector, kChains> sums{};
      for (int c = 0; c < kChains; ++c) sums[c] += c * one;
      const Vector factor = Vector{} + 0.999 * one;
      const Vector term = Vector{} + 1e-3 * one;
      for (std::int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
        for (Vector& sum : sums) sum = sum * factor + term;
      }
      for (const Vector& sum : sums) sink += sum[0] + sum[kLanes - 1];
    }
  });
  return 2.0 * kLanes * kChains * kSteps * omp_get_max_threads() / seconds;
}

double triad_bytes_a_second(double& sink) {
  constexpr std::int64_t kLength = 1 << 26;
  const auto x = std::make_unique_for_overwrite<double[]>(kLength);
  const auto y = std::make_unique_for_overwrite<double[]>(kLength);
  const auto z = std::make_unique_for_overwrite<double[]>(kLength);
#pragma omp parallel for
  for (std::int64_t i = 0; i < kLength; ++i) x[i] = y[i] = z[i] = 1;
  const double seconds = bench::best_seconds(kRepeats, [&] {
#pragma omp parallel for
    for (std::int64_t i = 0; i < kLength; ++i) x[i] = y[i] + 3 * z[i];
  });
  sink += x[kLength / 2];
  return 3.0 * sizeof(double) * kLength / seconds;
}

}  // namespace

int main(int argc, char** /*argv*/) {
  const double start = omp_get_wtime();
  double sink = 0;
  const double peak = peak_flops(argc, sink);
  const double triad = triad_bytes_a_second(sink);
  std::printf("seconds=%g peak_gflops=%.1f triad_gbs=%.1f check=%g\n", omp_get_wtime() - start, peak / 1e9, triad / 1e9,
              sink);
}
