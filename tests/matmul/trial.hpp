// Runs a product on matrices that every rank also holds whole, and compares it with an independent answer.
#pragma once

#include <complex>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "halotile/matmul.hpp"
#include "tests/support/random.hpp"

namespace halotile::matmul::testing {

using halotile::testing::Random;

/// A whole matrix, stored by rows.
template <class T>
struct Whole {
  Index rows = 0;
  Index columns = 0;
  std::vector<T> entries = std::vector<T>(rows * columns);

  T& operator()(Index i, Index j) { return entries[i * columns + j]; }
  const T& operator()(Index i, Index j) const { return entries[i * columns + j]; }
};

/// One rank's part of a matrix, with gaps between its rows or columns.
template <class T>
class Share {
 public:
  Share(const Context& context, const Whole<T>& whole, const Layout& layout, bool by_rows, Index gap);
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;

  [[nodiscard]] const ArrayRef<T>& ref() const { return ref_; }
  /// Collective.
  [[nodiscard]] Whole<T> gather(const Context& context) const;
  /// Bit for bit, the gaps included.
  [[nodiscard]] bool is_unchanged() const;
  [[nodiscard]] bool gaps_are_unchanged() const;

 private:
  std::vector<T> storage_;
  std::vector<T> at_first_;
  ArrayRef<T> ref_;
};

/// A product and how to run it. A and B are as stored.
template <class T>
struct Trial {
  Problem problem;
  T alpha = 1;
  T beta = 0;
  Whole<T> a;
  Whole<T> b;
  Whole<T> c;

  /// With seeded entries; integers lie within the given magnitudes.
  Trial(Random& random, const Problem& shape, Index largest_a = 99, Index largest_b = 99);

  struct Outcome {
    Whole<T> c;
    Report report;
  };

  /// Collective. In the plan's layouts, or with `scramble` in seeded ones. Checks that nothing but C changes.
  Outcome run(const Context& context, Multiplier& multiplier, Random* scramble = nullptr) const;

  /// By BLAS in double precision, or for integers by plain loops.
  [[nodiscard]] Whole<T> expected() const;

  /// How many entries are not the expected ones to rounding, or are finite where those are not.
  [[nodiscard]] Index wrong_entries(const Whole<T>& found) const;
};

/// With caches so small that matrices of a few dozen rows take every path that large ones do.
[[nodiscard]] Machine tiny_machine();

[[nodiscard]] std::string describe(const Problem& problem, const Report& report);

}  // namespace halotile::matmul::testing
