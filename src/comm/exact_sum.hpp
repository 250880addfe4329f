#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "halotile/context.hpp"

namespace halotile {

/// A sum of doubles without rounding, so that it does not depend on their order or on how ranks and threads share them.
class ExactSum {
 public:
  /// A few cycles; hot loops first add up chunks that are fixed in global indices. Holds 2^42 terms a rank.
  void add(double term) {
    const auto bits = std::bit_cast<std::int64_t>(term);
    const auto exponent = static_cast<unsigned>(bits >> kFractionBits) & kNonFiniteExponent;
    if (exponent == kNonFiniteExponent) [[unlikely]] {
      non_finite_ += term;
      return;
    }
    const std::int64_t fraction = bits & (kLeadingOne - 1);
    const std::int64_t magnitude = exponent == 0 ? 2 * fraction : fraction | kLeadingOne;
    const std::int64_t sign = bits >> 63;
    bins_[exponent / kDigitBits] += Wide{(magnitude ^ sign) - sign} * (std::int64_t{1} << exponent % kDigitBits);
  }

  ExactSum& operator+=(const ExactSum& other);
  [[nodiscard]] double value() const;

  /// Collective. Replaces each sum by its total over the ranks, with one message for all.
  friend void sum_over_ranks(const Context& context, std::span<ExactSum> sums);

 private:
  __extension__ using Wide = __int128;
  static constexpr int kFractionBits = 52;
  static constexpr std::int64_t kLeadingOne = std::int64_t{1} << kFractionBits;
  static constexpr unsigned kNonFiniteExponent = 0x7ff;
  static constexpr int kDigitBits = 32;
  static constexpr int kBins = 68;  // 64 for the exponents, and room for carries

  /// Leaves one digit in each bin, and the sign in the last.
  void carry();

  std::array<Wide, kBins> bins_{};  // bin b counts units of 2^(32 b - 1075)
  double non_finite_ = 0;
};

void sum_over_ranks(const Context& context, std::span<ExactSum> sums);

/// Collective. The total of every rank's sum.
[[nodiscard]] inline double total_over_ranks(const Context& context, ExactSum sum) {
  sum_over_ranks(context, {&sum, 1});
  return sum.value();
}

/// Some sums to which every thread adds: `kCount` of them, or as many as the constructor is told.
template <std::size_t kCount = std::dynamic_extent>
class ThreadSums {
  template <class T>
  using Several = std::conditional_t<kCount == std::dynamic_extent, std::vector<T>, std::array<T, kCount>>;

 public:
  using Sums = Several<ExactSum>;

  explicit ThreadSums(const Context& context) : context_(&context), sums_(context.threads()) {}
  ThreadSums(const Context& context, std::size_t count) : context_(&context), sums_(context.threads(), Sums(count)) {}

  [[nodiscard]] Sums& of(int thread) { return sums_[thread]; }

  /// Over the threads and, collectively, over the ranks if `shared`.
  [[nodiscard]] Several<double> totals(bool shared = true) const {
    Sums sums = sums_.front();
    for (std::size_t thread = 1; thread < sums_.size(); ++thread) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += sums_[thread][i];
    }
    if (shared) sum_over_ranks(*context_, sums);
    Several<double> values{};
    if constexpr (kCount == std::dynamic_extent) values.resize(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) values[i] = sums[i].value();
    return values;
  }

 private:
  const Context* context_;
  std::vector<Sums> sums_;
};

}  // namespace halotile
