#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "halotile/laplace.hpp"
#include "halotile/redistribute.hpp"

namespace halotile::testing {

/// Collective. The whole array, x fastest, on every rank.
inline std::vector<double> everywhere(const Context& context, const ArrayRef<const double>& array) {
  const Point shape = array.layout.shape();
  std::vector<double> values(product(shape));
  redistribute(context, array, ArrayRef<double>::row_major(context, Layout::on_rank(shape, 0), values.data()));
  MPI_Bcast(values.data(), static_cast<int>(values.size()), MPI_DOUBLE, 0, context.comm());
  return values;
}

/// So that NaN equals NaN, and 0 differs from -0.
inline std::vector<std::uint64_t> bits_of(const std::vector<double>& values) {
  std::vector<std::uint64_t> bits;
  bits.reserve(values.size());
  for (const double value : values) bits.push_back(std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value));
  return bits;
}

inline std::vector<double> numbers_of(const laplace::Results& results) {
  std::vector<double> numbers{results.integral, results.energy, results.source, results.removed_source,
                              static_cast<double>(results.floating_pieces)};
  for (const auto& section : results.sections) numbers.insert(numbers.end(), {section.flow, section.min, section.max});
  for (const auto& probe : results.probes) numbers.push_back(probe.second);
  return numbers;
}

}  // namespace halotile::testing
