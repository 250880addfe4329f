// The SIMD routines of the multiply. Each runs on one thread, on data of a size that its caller has fitted to a cache.
#pragma once

#include <array>
#include <tuple>

#include "solvers/matmul/local/factor.hpp"
#include "solvers/matmul/local/half.hpp"
#include "solvers/matmul/local/lookahead.hpp"

namespace halotile::matmul {

/// Rows of the register tile; a complex row takes two of them.
inline constexpr Index kTileRows = 6;

/// The most blocks that Strassen's scheme adds one product into.
inline constexpr int kMostTargets = 2;

/// The depth that a packed block takes up. 16-bit integers are multiplied in pairs.
template <class K>
constexpr Index packed_depth(Index depth) {
  return std::is_same_v<K, std::int16_t> ? round_up(depth, 2) : depth;
}

/// A block of C that becomes beta times itself plus weight times a product. With beta = 0 it is not
/// read.
template <class T>
struct Target {
  Strided<T> block;
  T weight;
  T beta;
};

/// The equally large blocks, stored by rows, that one product goes to.
template <class T>
struct Targets {
  std::array<Target<T>, kMostTargets> targets{};
  int count = 1;

  [[nodiscard]] auto begin() const { return targets.begin(); }
  [[nodiscard]] auto end() const { return targets.begin() + count; }
};

/// A block of B, in panels as wide as the register tile.
template <class K>
struct Panels {
  const K* data;
  Index line_stride;  ///< From one index of the depth to the next.
  Index panel_stride;
};

/// The product of some rows of A with a block of B that fits the level-2 cache, in arithmetic K.
template <class T, class K>
struct BlockProduct {
  Strided<const K> a;  ///< Stored by rows.
  Panels<K> b;
  Index columns;
  const Targets<T>& c;
  Index first_row;  ///< Where the product goes within each target.
  Index first_column;
  const Half* half;  ///< If given, the only entries of the target that are needed.
  bool conjugate_a;
  bool conjugate_b;
  Lookahead* lookahead;  ///< May be null.
};

/// first + sign second, for real blocks that are stored the same way; with sign 0, just the first block. It counts as
/// zero outside the first block's extent.
template <class K>
struct BlockSum {
  Strided<const K> first;
  Strided<const K> second{};
  int sign = 0;
};

/// The real number that stands for an entry in one pass of a product that is done in another arithmetic.
struct Part {
  double real = 1;  ///< Of a complex entry: this combination of its real and imaginary parts.
  double imaginary = 0;
  int shift = 0;  ///< Of an integer: (entry >> shift) & mask.
  std::int64_t mask = -1;
};

template <class K>
struct PackKernels {
  /// Writes the sum to `out`, which may be stored the other way.
  void (*to_matrix)(const BlockSum<K>& sum, Strided<K> out);

  /// Writes `extent` x `depth` entries of the sum as panels that start `panel_stride` apart, padded with zeros.
  void (*to_panels)(const BlockSum<K>& sum, Index extent, Index depth, K* out, Index panel_stride);
};

template <class T, class K>
struct ProductKernels {
  void (*multiply)(const BlockProduct<T, K>& product);
  void (*convert)(const T* in, Index count, Part part, K* out);
};

template <class T>
struct VectorKernels {
  /// y += matrix x, for contiguous x and y.
  void (*multiply)(Strided<const T> matrix, const T* x, T* y);

  /// The largest magnitude; infinite if any is NaN.
  Wrapping<T> (*largest)(const T* values, Index count);
};

/// The routines for one instruction set.
struct Kernels {
  Index tile_bytes;  ///< Of one row of the register tile.

  template <class T>
  using Complex = std::complex<T>;
  std::tuple<PackKernels<float>, PackKernels<double>, PackKernels<Complex<float>>, PackKernels<Complex<double>>,
             PackKernels<std::int16_t>, PackKernels<std::int64_t>>
      pack;
  std::tuple<ProductKernels<float, float>, ProductKernels<double, double>,
             ProductKernels<Complex<float>, Complex<float>>, ProductKernels<Complex<double>, Complex<double>>,
             ProductKernels<Complex<float>, float>, ProductKernels<Complex<double>, double>,
             ProductKernels<std::int64_t, std::int16_t>, ProductKernels<std::int64_t, double>>
      product;
  std::tuple<VectorKernels<float>, VectorKernels<double>, VectorKernels<std::int64_t>> vector;
};

/// For the instruction set that is in force.
const Kernels& kernels();

template <class K>
const PackKernels<K>& pack_kernels() {
  return std::get<PackKernels<K>>(kernels().pack);
}

template <class T, class K>
const ProductKernels<T, K>& product_kernels() {
  return std::get<ProductKernels<T, K>>(kernels().product);
}

template <class T>
const VectorKernels<T>& vector_kernels() {
  return std::get<VectorKernels<T>>(kernels().vector);
}

}  // namespace halotile::matmul
