#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "halotile/matmul.hpp"
#include "solvers/matmul/run/engine.hpp"

namespace halotile::matmul {

/// How a product is rounded.
struct Rounding {
  Index depth = 0;  ///< the most additions that a term passes through

  /// Positive if errors are bounded only by norm: then the largest product of an entry of A and one of B.
  double largest_term = 0;
};

/// Freivalds' test: compares C x with alpha A (B x) + beta C x for a random x, in float64, or modulo 2^64 for integers.
/// It leaves out the rows and columns that an infinity or NaN in the input reaches, and rows that may overflow.
template <class T>
class SelfCheck {
 public:
  /// Collective, before the product.
  SelfCheck(const Context& context, const Operands<T>& operands, const Rounding& rounding);

  /// Collective, after it.
  [[nodiscard]] Check verdict(const ArrayRef<const T>& c);

  using Wide = std::conditional_t<kIsComplex<T>, std::complex<double>,
                                  std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>>;

  /// A matrix times a vector, and for each row the size of the terms in it.
  struct Sums {
    Buffer<Wide> values;
    Buffer<double> sizes;
  };

 private:
  [[nodiscard]] bool add_product(const Operands<T>& operands);
  void drop_non_finite_columns(const ArrayRef<const T>& b);

  const Context* context_;
  Buffer<Wide> x_;
  Sums inner_;  // B x, over a window of k
  Sums expected_;
  Sums found_;
  double tolerance_ = 0;
  double underflow_ = 0;
};

}  // namespace halotile::matmul
