// Compiles the SIMD routines for each instruction set, and adds those that work on vectors.
#include "solvers/matmul/local/kernels.hpp"

#include <bit>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/matmul/local/kernels.cpp"
#include <hwy/foreach_target.h>

#include "solvers/matmul/local/block-inl.hpp"
#include "solvers/matmul/local/pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::matmul::HWY_NAMESPACE {

/// y[i] += the dot product of x with row i, for kRows rows.
template <int kRows, class T>
HWY_INLINE void add_dots(const T* rows, Index stride, Index count, const T* x, T* y) {
  const hn::ScalableTag<T> d;
  constexpr Index kLanes = hn::MaxLanes(d);
  hn::Vec<decltype(d)> sums[kRows];
  for (auto& sum : sums) sum = hn::Zero(d);
  Index p = 0;
  for (; p + kLanes <= count; p += kLanes) {
    const auto factor = hn::LoadU(d, x + p);
    for (int i = 0; i < kRows; ++i) sums[i] = hn::MulAdd(hn::LoadU(d, rows + i * stride + p), factor, sums[i]);
  }
  for (int i = 0; i < kRows; ++i) {
    T total = hn::GetLane(hn::SumOfLanes(d, sums[i]));
    for (Index q = p; q < count; ++q) total += rows[i * stride + q] * x[q];
    y[i] += total;
  }
}

/// y += x[j] times column j, for kColumns columns.
template <int kColumns, class T>
HWY_INLINE void add_columns(const T* columns, Index stride, Index count, const T* x, T* HWY_RESTRICT y) {
  const hn::ScalableTag<T> d;
  constexpr Index kLanes = hn::MaxLanes(d);
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    auto sum = hn::LoadU(d, y + i);
    for (int j = 0; j < kColumns; ++j) sum = hn::MulAdd(hn::LoadU(d, columns + j * stride + i), hn::Set(d, x[j]), sum);
    hn::StoreU(sum, d, y + i);
  }
  for (; i < count; ++i) {
    for (int j = 0; j < kColumns; ++j) y[i] += columns[j * stride + i] * x[j];
  }
}

template <class T>
void multiply_vector(Strided<const T> matrix, const T* x, T* y) {
  constexpr int kRows = 4;  // more streams come slower from the last-level cache
  constexpr int kColumns = 8;
  const auto [data, lines, length, stride, by_rows] = matrix.lines();
  Index l = 0;
  if (matrix.by_rows) {
    for (; l + kRows <= lines; l += kRows) add_dots<kRows>(data + l * stride, stride, length, x, y + l);
    for (; l < lines; ++l) add_dots<1>(data + l * stride, stride, length, x, y + l);
  } else {
    for (; l + kColumns <= lines; l += kColumns) add_columns<kColumns>(data + l * stride, stride, length, x + l, y);
    for (; l < lines; ++l) add_columns<1>(data + l * stride, stride, length, x + l, y);
  }
}

template <class T>
Wrapping<T> largest(const T* values, Index count) {
  if constexpr (std::is_integral_v<T>) {
    T least = 0;
    T most = 0;
    for (Index i = 0; i < count; ++i) {
      least = std::min(least, values[i]);
      most = std::max(most, values[i]);
    }
    return std::max(-static_cast<Wrapping<T>>(least), static_cast<Wrapping<T>>(most));
  } else {
    // Magnitudes are ordered as their bits are, with NaN last.
    using Bits = hwy::MakeSigned<T>;
    Bits most = 0;
    for (Index i = 0; i < count; ++i) {
      most = std::max<Bits>(most, std::bit_cast<Bits>(values[i]) & std::numeric_limits<Bits>::max());
    }
    return std::isnan(std::bit_cast<T>(most)) ? std::numeric_limits<T>::infinity() : std::bit_cast<T>(most);
  }
}

template <class K>
constexpr void fill(PackKernels<K>& entry) {
  entry.to_matrix = to_matrix<K>;
  if constexpr (!std::is_same_v<K, std::int64_t>) entry.to_panels = to_panels<K>;
}

template <class T, class K>
constexpr void fill(ProductKernels<T, K>& entry) {
  entry.multiply = multiply_block<T, K>;
  if constexpr (!std::is_same_v<T, K>) entry.convert = convert<T, K>;
}

template <class T>
constexpr void fill(VectorKernels<T>& entry) {
  entry.largest = largest<T>;
  if constexpr (std::is_floating_point_v<T>) entry.multiply = multiply_vector<T>;
}

const Kernels* table() {
  static constexpr Kernels kTable = [] {
    Kernels all{kTileBytes, {}, {}, {}};
    const auto fill_each = [](auto&... entries) { (fill(entries), ...); };
    std::apply(fill_each, all.pack);
    std::apply(fill_each, all.product);
    std::apply(fill_each, all.vector);
    return all;
  }();
  return &kTable;
}

}  // namespace halotile::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::matmul {

HWY_EXPORT(table);

const Kernels& kernels() { return *HWY_DYNAMIC_DISPATCH(table)(); }

}  // namespace halotile::matmul
#endif
