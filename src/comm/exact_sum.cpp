#include "src/comm/exact_sum.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "src/comm/mpi.hpp"

namespace halotile {

ExactSum& ExactSum::operator+=(const ExactSum& other) {
  for (int b = 0; b < kBins; ++b) bins_[b] += other.bins_[b];
  non_finite_ += other.non_finite_;
  return *this;
}

void ExactSum::carry() {
  for (int b = 0; b + 1 < kBins; ++b) {
    bins_[b + 1] += bins_[b] >> kDigitBits;
    bins_[b] &= (Wide{1} << kDigitBits) - 1;
  }
}

double ExactSum::value() const {
  if (non_finite_ != 0) return non_finite_;
  ExactSum digits = *this;
  digits.carry();
  const bool negative = digits.bins_.back() < 0;
  if (negative) {
    for (Wide& bin : digits.bins_) bin = -bin;
    digits.carry();
  }
  // The three leading digits hold more bits than a double.
  int top = kBins - 1;
  while (top > 2 && digits.bins_[top] == 0) --top;
  Wide leading = 0;
  for (int b = top; b > top - 3; --b) leading = (leading << kDigitBits) + digits.bins_[b];
  constexpr int kLowestExponent = -1075;
  const double magnitude = std::ldexp(static_cast<double>(leading), kDigitBits * (top - 2) + kLowestExponent);
  return negative ? -magnitude : magnitude;
}

void sum_over_ranks(const Context& context, std::span<ExactSum> sums) {
  if (context.ranks() == 1) return;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<std::int64_t> words;
  words.reserve(sums.size() * (ExactSum::kBins + 2));
  for (ExactSum& sum : sums) {
    sum.carry();
    for (const ExactSum::Wide bin : sum.bins_) words.push_back(static_cast<std::int64_t>(bin));
    // A NaN counts as both infinities.
    words.push_back(sum.non_finite_ <= 0 ? 0 : 1);
    words.push_back(sum.non_finite_ >= 0 ? 0 : 1);
  }
  all_reduce<std::int64_t>(context, words, MPI_SUM);
  auto word = words.begin();
  for (ExactSum& sum : sums) {
    for (ExactSum::Wide& bin : sum.bins_) bin = *word++;
    sum.non_finite_ = *word++ > 0 ? kInfinity : 0;
    sum.non_finite_ -= *word++ > 0 ? kInfinity : 0;
  }
}

}  // namespace halotile
