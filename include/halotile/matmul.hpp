// The distributed product C = alpha op(A) op(B) + beta C.
// T is float, double, a std::complex of either, or std::int64_t, whose products are exact.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "halotile/matmul_plan.hpp"

namespace halotile::matmul {

/// The matrices may be in any layouts, each stored by rows or by columns. A and B stay as they are, and must not
/// overlap C. All ranks give the same layouts, scalars and flags.
template <class T>
struct Product {
  ArrayRef<const T> a{};
  ArrayRef<const T> b{};  ///< ignored if `b_is_a`
  ArrayRef<T> c{};
  T alpha = 1;  ///< with 0, A and B are not read
  T beta = 0;   ///< with 0, C is not read
  Op op_a{};
  Op op_b{};
  bool b_is_a = false;
};

/// The outcome of the self-check; the same on every rank.
struct Check {
  double error = 0;  ///< the worst row's residual over the size of its terms; for integers, the share of wrong rows
  double tolerance = 0;

  [[nodiscard]] bool passed() const { return error <= tolerance; }
};

/// What ran. Times and traffic are this rank's.
struct Report {
  Algorithm algorithm = Algorithm::kCannon;
  Grid grid{};
  int idle_ranks = 0;
  std::string arithmetic{};  ///< in words, such as "exact in int16, 2 Strassen levels"
  double seconds = 0;        ///< without the check
  double check_seconds = 0;
  Index sent_bytes = 0;          ///< without the check
  std::optional<Check> check{};  ///< if the options ask for it
};

/// Multiplies again and again, keeping its work space, its communicators and its last plan.
class Multiplier {
 public:
  /// Collective.
  explicit Multiplier(const Context& context, const Options& options = {});
  /// Plans for `machine`, the same on every rank, of which the ranks, threads and tile width are taken from `context`.
  Multiplier(const Context& context, const Options& options, const Machine& machine);
  Multiplier(const Multiplier&) = delete;
  Multiplier& operator=(const Multiplier&) = delete;
  /// Collective.
  ~Multiplier();

  /// What `multiply` does if the operands come in this plan's layouts. In any others, it weighs moving them against
  /// multiplying them where they lie.
  [[nodiscard]] Plan plan(const Problem& problem) const;

  /// Collective. Every rank throws InputError, with C unchanged, if the shapes do not match, nothing fits the memory
  /// cap, or, for integers, |alpha| k max|A| max|B| + |beta| max|C| reaches 2^63.
  template <class T>
  Report multiply(const Product<T>& product);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Collective. One product on its own.
template <class T>
Report multiply(const Context& context, const Product<T>& product, const Options& options = {}) {
  return Multiplier(context, options).multiply(product);
}

/// Collective. The real part of the sum of the diagonal.
template <class T>
[[nodiscard]] double trace(const Context& context, const ArrayRef<const T>& matrix);

/// Collective. The root of the sum of the squared magnitudes.
template <class T>
[[nodiscard]] double frobenius(const Context& context, const ArrayRef<const T>& matrix);

}  // namespace halotile::matmul
