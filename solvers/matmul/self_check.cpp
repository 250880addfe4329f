#include "solvers/matmul/self_check.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <span>

#include "solvers/matmul/run/local_view.hpp"

namespace halotile::matmul {
namespace {

template <class T>
using Wide = typename SelfCheck<T>::Wide;
template <class T>
using Sums = typename SelfCheck<T>::Sums;

// The errors in a row of C meet random signs, so they add up as squares do. Single precision needs that tighter
// bound; in double precision the squares could overflow, and the plain sum is tight enough.
template <class T>
constexpr bool kAddsSquares = std::is_same_v<RealOf<T>, float>;

template <class T>
double magnitude(T value) {
  const double real = std::abs(static_cast<double>(std::real(value)));
  return kIsComplex<T> ? real + std::abs(static_cast<double>(std::imag(value))) : real;
}

// Adds to the sums of a block's rows. With `weights`, an entry's size counts times its column's weight; without, as
// its part in the row's norm, and columns where x is 0 are left out.
template <bool kWeighted, class T>
void add_block(Strided<const T> block, bool conjugate, const Wide<T>* x, const double* weights, Wide<T>* values,
               double* sizes) {
  const auto add = [=](T entry, Index j, Wide<T>& value, double& size) {
    if constexpr (!std::is_integral_v<T>) {
      if (!kWeighted) entry = x[j] == Wide<T>{} ? T{} : entry;
      const double own = magnitude(entry);
      size += own * (kWeighted ? weights[j] : kAddsSquares<T> ? own : 1);
    }
    value += times(static_cast<Wide<T>>(conjugate_if(conjugate, entry)), x[j]);
  };
  if (!block.by_rows) {
    for (Index j = 0; j < block.columns; ++j) {
      for (Index i = 0; i < block.rows; ++i) add(block.data[j * block.stride + i], j, values[i], sizes[i]);
    }
    return;
  }
  for (Index i = 0; i < block.rows; ++i) {
    const T* row = block.at(i, 0);
    Wide<T> value{};
    double size = 0;
    if constexpr (std::is_floating_point_v<T>) {
#pragma omp simd simdlen(8) reduction(+ : value, size)
      for (Index j = 0; j < block.columns; ++j) add(row[j], j, value, size);
    } else {
      for (Index j = 0; j < block.columns; ++j) add(row[j], j, value, size);
    }
    values[i] += value;
    sizes[i] += size;
  }
}

// Adds this rank's part of matrix x. The vectors are whole, on every rank.
template <class T>
void add_own_part(const Context& context, const ArrayRef<const T>& matrix, bool conjugate, const Wide<T>* x,
                  const double* weights, Sums<T>& sums) {
  const Strided<const T> own = local_view(matrix);
  if (own.rows * own.columns == 0) return;
  const ProcessGrid position = *matrix.layout.position(matrix.rank);
  const AxisSplit& row_split = matrix.layout.axis(1);
  const std::vector<Range> row_runs = row_split.ranges(position[1]);
  const std::vector<Range> column_runs = matrix.layout.axis(0).ranges(position[0]);
  const auto add_rows = [&](Range share, int /*thread*/) {
    const Range global{row_split.global(position[1], share.begin), row_split.global(position[1], share.end - 1) + 1};
    for (const Range run : row_runs) {
      const Range rows = intersect(run, global);
      if (rows.empty()) continue;
      const Index i = row_split.count_below(position[1], rows.begin);
      Index j = 0;
      for (const Range columns : column_runs) {
        (weights != nullptr ? add_block<true, T>
                            : add_block<false, T>)(own.block(i, j, rows.size(), columns.size()), conjugate,
                                                   x + columns.begin,
                                                   weights == nullptr ? nullptr : weights + columns.begin,
                                                   &sums.values[rows.begin], &sums.sizes[rows.begin]);
        j += columns.size();
      }
    }
  };
  context.parallel_for(own.rows, add_rows, 8192 / own.columns);
}

template <class Vectors>
void clear(Vectors& sums) {
  std::ranges::fill(sums.values, 0);
  std::ranges::fill(sums.sizes, 0);
}

template <class V>
void add_over_ranks(const Context& context, Buffer<V>& values) {
  for (Index first = 0; first < values.size(); first += kCheckWindow) {
    all_reduce(context, values.span().subspan(first, std::min(kCheckWindow, values.size() - first)), MPI_SUM);
  }
}

// Collective. sums = matrix x, with the norms of the rows.
template <class T>
void multiply_whole(const Context& context, const ArrayRef<const T>& matrix, bool conjugate, const Wide<T>* x,
                    Sums<T>& sums) {
  clear(sums);
  add_own_part<T>(context, matrix, conjugate, x, nullptr, sums);
  add_over_ranks(context, sums.values);
  add_over_ranks(context, sums.sizes);
  if (!kAddsSquares<T>) return;
  for (double& size : sums.sizes) size = std::sqrt(size);
}

template <class W>
void fill_randomly(Buffer<W>& x) {
  std::mt19937_64 engine;  // NOLINT(cert-msc*): every rank, and every run, needs the same vector
  for (W& entry : x) {
    const std::uint64_t bits = engine();
    if constexpr (std::is_integral_v<W>) {
      entry = bits | 1;
    } else {
      entry = (bits % 2 == 0 ? 1 : -1) * (0.5 + std::ldexp(static_cast<double>(bits), -65));
    }
  }
}

}  // namespace

template <class T>
SelfCheck<T>::SelfCheck(const Context& context, const Operands<T>& operands, const Rounding& rounding)
    : context_(&context) {
  const Index m = operands.c.layout.rows();
  const Index n = operands.c.layout.columns();
  const Index k = operands.a.layout.columns();
  context.collectively([&] {
    const auto sums = [](Index size) { return Sums{Buffer<Wide>(size), Buffer<double>(size)}; };
    x_ = Buffer<Wide>(n);
    inner_ = sums(std::min(k, kCheckWindow));
    expected_ = sums(m);
    found_ = sums(m);
  });
  fill_randomly(x_);
  if (operands.alpha != T{} && !add_product(operands)) {
    drop_non_finite_columns(operands.b);
    static_cast<void>(add_product(operands));
  }
  if (operands.beta != T{}) multiply_whole<T>(context, operands.c, false, x_.data(), found_);

  const auto real = [](Index count) { return static_cast<double>(count); };
  const double by_norm = real(k) * rounding.largest_term * (kAddsSquares<T> ? std::sqrt(real(n)) : real(n));
  const double largest = static_cast<double>(std::numeric_limits<RealOf<T>>::max()) / 4;
  for (Index i = 0; i < m; ++i) {
    expected_.values[i] =
        static_cast<Wide>(operands.alpha) * expected_.values[i] + static_cast<Wide>(operands.beta) * found_.values[i];
    const double size = std::max(expected_.sizes[i], by_norm);
    const double scaled = magnitude(operands.alpha) * size + magnitude(operands.beta) * found_.sizes[i];
    expected_.sizes[i] = size < largest && scaled < largest ? scaled : std::numeric_limits<double>::infinity();
  }
  if constexpr (!std::is_integral_v<T>) {
    // Twice the worst case of the product's rounding, and four times that of this check's own.
    tolerance_ = real(rounding.depth) * std::numeric_limits<RealOf<T>>::epsilon() +
                 2 * real(k + n) * std::numeric_limits<double>::epsilon();
    underflow_ =
        std::numeric_limits<RealOf<T>>::min() * real(k + 1) * real(n) * std::max(magnitude(operands.alpha), 1.0);
  }
}

// Sets `expected_` to A (B x), and says whether B x was finite.
template <class T>
bool SelfCheck<T>::add_product(const Operands<T>& operands) {
  const Index k = operands.a.layout.columns();
  bool finite = true;
  clear(expected_);
  for (Index first = 0; first < k; first += kCheckWindow) {
    const Range window{first, std::min(first + kCheckWindow, k)};
    multiply_whole<T>(*context_, operands.b.window(Box::of({0, x_.size()}, window)), operands.conjugate_b, x_.data(),
                      inner_);
    finite = finite && std::ranges::all_of(inner_.sizes, [](double size) { return std::isfinite(size); });
    add_own_part<T>(*context_, operands.a.window(Box::of(window, {0, operands.a.layout.rows()})), operands.conjugate_a,
                    inner_.values.data(), inner_.sizes.data(), expected_);
  }
  add_over_ranks(*context_, expected_.values);
  add_over_ranks(*context_, expected_.sizes);
  return finite;
}

template <class T>
void SelfCheck<T>::drop_non_finite_columns(const ArrayRef<const T>& b) {
  const Strided<const T> own = local_view(b);
  const int part = b.layout.position(b.rank).value_or(ProcessGrid{})[0];
  std::ranges::fill(x_, 0);
  for (Index i = 0; i < own.rows; ++i) {
    for (Index j = 0; j < own.columns; ++j) {
      if (!std::isfinite(magnitude(*own.at(i, j)))) x_[b.layout.axis(0).global(part, j)] = 1;
    }
  }
  add_over_ranks(*context_, x_);
  std::vector<bool> dropped(x_.size());
  for (Index j = 0; j < x_.size(); ++j) dropped[j] = x_[j] != Wide{};
  fill_randomly(x_);
  for (Index j = 0; j < x_.size(); ++j) x_[j] = dropped[j] ? Wide{} : x_[j];
}

template <class T>
Check SelfCheck<T>::verdict(const ArrayRef<const T>& c) {
  multiply_whole<T>(*context_, c, false, x_.data(), found_);
  const Index rows = found_.values.size();
  double error = 0;
  for (Index i = 0; i < rows; ++i) {
    if constexpr (std::is_integral_v<T>) {
      if (found_.values[i] != expected_.values[i]) error += 1.0 / static_cast<double>(rows);
    } else if (std::isfinite(expected_.sizes[i])) {
      const double residual = magnitude(found_.values[i] - expected_.values[i]);
      if (residual == 0) continue;
      error = std::isnan(residual) ? std::numeric_limits<double>::infinity()
                                   : std::max(error, residual / (expected_.sizes[i] + underflow_));
    }
  }
  return {context_->max(error), tolerance_};
}

#define HALOTILE_INSTANTIATE_CHECK(T) template class SelfCheck<T>;
HALOTILE_FOR_EACH_ENTRY_TYPE(HALOTILE_INSTANTIATE_CHECK)

}  // namespace halotile::matmul
