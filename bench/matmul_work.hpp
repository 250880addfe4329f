// The command line and the timing that the product's driver and its peers share.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "bench/timing.hpp"

namespace bench {

// usage: TYPE OPS M N K [WORD ...]
// TYPE is s, d, c or z as in BLAS, or i. OPS is two of N, T and C. Matrices are stored by rows.
struct Work {
  char type;
  std::string ops;
  int m;
  int n;
  int k;
  std::string words;

  Work(int argc, char** argv) {
    if (argc < 6) throw std::invalid_argument("usage: TYPE OPS M N K [WORD ...]");
    type = argv[1][0];
    ops = argv[2];
    m = std::stoi(argv[3]);
    n = std::stoi(argv[4]);
    k = std::stoi(argv[5]);
    for (int i = 6; i < argc; ++i) words += std::string(argv[i]) + " ";
  }

  [[nodiscard]] bool has(const std::string& word) const { return words.find(word + " ") != std::string::npos; }

  // The best time of one call. Short calls are timed in batches, and a long one runs twice.
  // `finish` ends a batch: with a barrier, in an MPI program.
  template <class Call, class Finish>
  [[nodiscard]] double seconds(const Call& call, const Finish& finish) const {
    const double flops = 2.0 * (m + 8) * (n + 8) * k * (type == 'z' ? 4 : type == 'c' ? 2 : 1);
    const int batch = static_cast<int>(std::max(2e8 / flops, 1.0));
    const int batches = static_cast<int>(std::clamp(1.2e11 / (flops * batch), 2.0, 100.0));
    finish();
    return best_seconds(batches,
                        [&] {
                          for (int i = 0; i < batch; ++i) call();
                          finish();
                        }) /
           batch;
  }
};

// A fixed, well-mixed number in [0, 1) for each index.
inline double noise(std::uint64_t index) {
  index = (index + 1) * 0x9e3779b97f4a7c15;
  index = (index ^ (index >> 32)) * 0xd6e8feb86659fd93;
  return static_cast<double>(index >> 11) * 0x1p-53;
}

template <class T>
T entry(std::uint64_t index) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(noise(index) - 0.5);
  } else {
    return T(entry<typename T::value_type>(2 * index), entry<typename T::value_type>(2 * index + 1));
  }
}

}  // namespace bench
