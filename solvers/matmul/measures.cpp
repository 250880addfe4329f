// The numbers that sum up a matrix. Neither depends on the thread count.
#include <cmath>

#include "halotile/matmul.hpp"
#include "solvers/matmul/local/passes.hpp"
#include "solvers/matmul/run/local_view.hpp"
#include "src/comm/exact_sum.hpp"

namespace halotile::matmul {

template <class T>
double trace(const Context& context, const ArrayRef<const T>& matrix) {
  ExactSum sum;
  const Strided<const T> own = local_view(matrix);
  const ProcessGrid position = matrix.layout.position(matrix.rank).value_or(ProcessGrid{});
  for (Index i = 0; i < own.rows; ++i) {
    const Index diagonal = matrix.layout.axis(1).global(position[1], i);
    if (diagonal >= matrix.layout.columns()) break;
    const auto [part, j] = matrix.layout.axis(0).locate(diagonal);
    if (part != position[0]) continue;
    if constexpr (std::is_integral_v<T>) {  // in two parts, which a double holds exactly
      sum.add(static_cast<double>(*own.at(i, j) & 0xffff));
      sum.add(static_cast<double>(*own.at(i, j) & ~T{0xffff}));
    } else {
      sum.add(std::real(*own.at(i, j)));
    }
  }
  return total_over_ranks(context, sum);
}

template <class T>
double frobenius(const Context& context, const ArrayRef<const T>& matrix) {
  const Strided<const T> lines = local_view(matrix).lines();
  // Scaling by a power of two keeps the squares from overflowing, and rounds nothing.
  const double largest = context.max(static_cast<double>(largest_entry(context, lines)));
  const int exponent = std::isfinite(largest) && largest > 0 ? std::max(std::ilogb(largest), -1000) : 0;
  const double factor = std::ldexp(1.0, -exponent);

  std::vector<ExactSum> sums(context.threads());
  const Index parts = lines.columns * (kIsComplex<T> ? 2 : 1);
  const auto add_lines = [&](Range share, int thread) {
    constexpr Index kRun = 64;  // added in floating point; the runs are added exactly
    for (Index l = share.begin; l < share.end; ++l) {
      const auto* line = reinterpret_cast<const RealOf<T>*>(lines.at(l, 0));
      for (Index first = 0; first < parts; first += kRun) {
        double run = 0;
        for (Index j = first; j < std::min(first + kRun, parts); ++j) {
          const double scaled = factor * static_cast<double>(line[j]);
          run += scaled * scaled;
        }
        sums[thread].add(run);
      }
    }
  };
  if (parts > 0) context.parallel_for(lines.rows, add_lines, 8192 / parts);
  ExactSum total;
  for (const ExactSum& sum : sums) total += sum;
  return std::ldexp(std::sqrt(total_over_ranks(context, total)), exponent);
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define HALOTILE_INSTANTIATE_MEASURES(T)                           \
  template double trace(const Context&, const ArrayRef<const T>&); \
  template double frobenius(const Context&, const ArrayRef<const T>&);
// NOLINTEND(bugprone-macro-parentheses)
HALOTILE_FOR_EACH_ENTRY_TYPE(HALOTILE_INSTANTIATE_MEASURES)

}  // namespace halotile::matmul
