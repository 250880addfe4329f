#pragma once

#include <vector>

#include "src/comm/exact_sum.hpp"

namespace halotile::laplace {

/// Several exact sums, to which every thread of every rank adds.
class SharedSums {
 public:
  SharedSums(const Context& context, std::size_t count)
      : context_(&context), by_thread_(context.threads(), std::vector<ExactSum>(count)) {}

  [[nodiscard]] std::vector<ExactSum>& of(int thread) { return by_thread_[thread]; }

  /// Collective; call it once.
  [[nodiscard]] std::vector<double> totals() {
    std::vector<ExactSum>& sums = by_thread_[0];
    for (std::size_t thread = 1; thread < by_thread_.size(); ++thread) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += by_thread_[thread][i];
    }
    sum_over_ranks(*context_, sums);
    std::vector<double> values(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) values[i] = sums[i].value();
    return values;
  }

 private:
  const Context* context_;
  std::vector<std::vector<ExactSum>> by_thread_;
};

}  // namespace halotile::laplace
