// How the multiply within a rank sees its operands.
#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "halotile/box.hpp"

namespace halotile::matmul {

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<std::complex<T>> = true;

/// T, or the type of its real part.
template <class T>
using RealOf = typename std::conditional_t<kIsComplex<T>, T, std::array<T, 1>>::value_type;

/// The type in which a T is added and multiplied. Integers may wrap around on the way to a result that is in range.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;

/// Unlike the operator for complex numbers, this spends no time on recovering infinities.
template <class T>
constexpr T times(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  }
}

template <class T>
constexpr T plus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
constexpr T conjugate_if(bool conjugate, T value) {
  if constexpr (kIsComplex<T>) {
    if (conjugate) return std::conj(value);
  }
  return value;
}

/// Applies a macro to each type of entry.
#define HALOTILE_FOR_EACH_ENTRY_TYPE(APPLY) \
  APPLY(float) APPLY(double) APPLY(std::complex<float>) APPLY(std::complex<double>) APPLY(std::int64_t)

/// Applies a macro to each type of entry and each real type that it can be multiplied in.
#define HALOTILE_FOR_EACH_REAL_ARITHMETIC(APPLY) \
  APPLY(float, float)                            \
  APPLY(double, double)                          \
  APPLY(std::complex<float>, float)              \
  APPLY(std::complex<double>, double)            \
  APPLY(std::int64_t, std::int16_t)              \
  APPLY(std::int64_t, double)

/// A matrix in memory, stored by rows or by columns.
template <class T>
struct Strided {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index stride = 0;  ///< Between rows if `by_rows`, else between columns.
  bool by_rows = true;

  [[nodiscard]] T* at(Index i, Index j) const { return by_rows ? data + i * stride + j : data + j * stride + i; }
  [[nodiscard]] Strided transposed() const { return {data, columns, rows, stride, !by_rows}; }
  [[nodiscard]] Strided<const T> as_const() const { return {data, rows, columns, stride, by_rows}; }

  /// The same memory as a matrix whose rows are contiguous.
  [[nodiscard]] Strided lines() const { return by_rows ? *this : transposed(); }

  /// What there is of the block that starts at (i, j).
  [[nodiscard]] Strided block(Index i, Index j, Index height, Index width) const {
    if (i >= rows || j >= columns) return {data, 0, 0, stride, by_rows};
    return {at(i, j), std::min(height, rows - i), std::min(width, columns - j), stride, by_rows};
  }
};

/// One side of the product C += A B: A, or B transposed, so that both have a row for each index of C and a column for
/// each summed index (the depth). It lies in strips side by side, which are all stored the same way.
template <class T>
class Factor {
 public:
  Factor() = default;
  explicit Factor(Strided<const T> whole) { append(whole); }

  void append(Strided<const T> strip) {
    strips_.push_back(strip);
    ends_.push_back(depth() + strip.columns);
  }

  [[nodiscard]] Index extent() const { return strips_.front().rows; }
  [[nodiscard]] Index depth() const { return ends_.empty() ? 0 : ends_.back(); }
  [[nodiscard]] bool by_rows() const { return strips_.front().by_rows; }
  [[nodiscard]] const std::vector<Strided<const T>>& strips() const { return strips_; }

  /// The rest of the strip that holds column `position`; empty past the last.
  [[nodiscard]] Strided<const T> from(Index position) const {
    const auto end = std::upper_bound(ends_.begin(), ends_.end(), position);
    if (end == ends_.end()) return {nullptr, 0, 0, 0, by_rows()};
    Strided<const T> strip = strips_[end - ends_.begin()];
    strip.data = strip.at(0, position - (*end - strip.columns));
    strip.columns = *end - position;
    return strip;
  }

  /// Columns [begin, end).
  [[nodiscard]] Factor slice(Index begin, Index end) const {
    Factor part;
    part.conjugate = conjugate;
    part.packed = packed;
    while (begin + part.depth() < end) {
      Strided<const T> strip = from(begin + part.depth());
      strip.columns = std::min(strip.columns, end - begin - part.depth());
      part.append(strip);
    }
    return part;
  }

  bool conjugate = false;

  /// Each strip is in the micro-kernel's panels (see `pack_for_kernel`), and is only ever used whole.
  bool packed = false;

 private:
  std::vector<Strided<const T>> strips_;
  std::vector<Index> ends_;
};

}  // namespace halotile::matmul
