// Timing for the benchmark programs.
#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

namespace bench {

// The shortest of several runs of `work`. An MPI program ends `work` with a barrier.
template <class Work>
double best_seconds(int repeats, Work&& work) {
  double best = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace bench
