// Chooses the arithmetic of a product from the range of its entries.
#pragma once

#include <complex>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "solvers/matmul/local/kernels.hpp"
#include "solvers/matmul/local/sizes.hpp"

namespace halotile::matmul {

enum class Arithmetic {
  kOwn,     ///< that of the entries
  kReal,    ///< real numbers as wide as the entries' parts; for integers, float64
  kNarrow,  ///< 16-bit integers, summed in 32 bits
};

/// One real product of those that add up to the whole.
struct Pass {
  Part a;
  Part b;
  std::complex<double> weight = 1;
};

struct Method {
  Arithmetic arithmetic = Arithmetic::kOwn;
  std::vector<Pass> passes{};  ///< unless the arithmetic is the entries' own
  Recursion strassen{};        ///< at most

  /// How many products of the entries sum exactly in registers.
  Index exact_depth = std::numeric_limits<Index>::max();

  [[nodiscard]] Index lane_bytes(Type type) const {
    return arithmetic == Arithmetic::kNarrow ? 2 : matmul::lane_bytes(type);
  }
  [[nodiscard]] Recursion strassen_for(const Machine& machine, Type type, const Dimensions& size) const {
    return strassen.fitted(machine, size, lane_bytes(type));
  }
  /// The same for products of the sums that this many of Strassen's levels form.
  [[nodiscard]] Index exact_depth_below(int levels) const;
};

/// The narrowest exact one for integers up to these magnitudes, whose product is not 0 and is below 2^63.
[[nodiscard]] Method exact_method(std::uint64_t largest_a, std::uint64_t largest_b, Recursion strassen);

/// For finite floating-point entries, far from overflow.
[[nodiscard]] Method fast_method(Shortcuts shortcuts, bool conjugate_a, bool conjugate_b);

/// In words, for multiplies of this size.
[[nodiscard]] std::string describe(const Method& method, const Machine& machine, Type type, const Dimensions& size);

}  // namespace halotile::matmul
