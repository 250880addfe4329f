// The register-tiled micro-kernel and the loop that covers a block with it. Compiled once for each instruction set.
#if defined(HALOTILE_MATMUL_MICRO_KERNEL) == defined(HWY_TARGET_TOGGLE)
#ifdef HALOTILE_MATMUL_MICRO_KERNEL
#undef HALOTILE_MATMUL_MICRO_KERNEL
#else
#define HALOTILE_MATMUL_MICRO_KERNEL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>

#include "solvers/matmul/local/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::matmul::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// The tile takes three quarters of the vector registers, of which AVX-512 and Arm have 32 and the others 16.
inline constexpr Index kTileBytes =
    (HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4) * hn::MaxLanes(hn::ScalableTag<double>()) * sizeof(double);

/// The register tile for entries of type K.
///
/// A complex tile is a real one: the two parts of an entry of A act as two rows, those of B as two columns, and the
/// four sums are combined on the way to C. 16-bit integers are multiplied in pairs, into 32-bit sums.
template <class K>
struct Tile {
  static constexpr bool kNarrow = std::is_same_v<K, std::int16_t>;
  using Lane = RealOf<K>;
  using Sum = std::conditional_t<kNarrow, std::int32_t, Lane>;
  using Lanes = hn::ScalableTag<Lane>;
  using Sums = hn::ScalableTag<Sum>;
  static constexpr Index kParts = kIsComplex<K> ? 2 : 1;
  static constexpr Index kLanes = hn::MaxLanes(Sums());
  static constexpr Index kGroup = hn::MaxLanes(Lanes()) / kLanes;
  static constexpr Index kWidth = kTileBytes / sizeof(Sum);
  static constexpr int kVectors = kWidth / kLanes;
  static constexpr Index kRows = kTileRows / kParts;
  static constexpr Index kColumns = kWidth / kParts;

  /// sum + a b, where `a` points to the group of entries that every lane uses.
  static HWY_INLINE hn::Vec<Sums> multiply_add(const Lane* a, hn::Vec<Lanes> b, hn::Vec<Sums> sum) {
    if constexpr (!kNarrow) {
      return hn::MulAdd(hn::Set(Lanes(), *a), b, sum);
    } else {
      std::conditional_t<kGroup == 2, Sum, Lane> group;
      std::memcpy(&group, a, sizeof group);
      const auto groups = hn::BitCast(Lanes(), hn::Set(hn::ScalableTag<decltype(group)>(), group));
      auto rest = hn::Zero(Sums());
      const auto first = hn::ReorderWidenMulAccumulate(Sums(), groups, b, hn::Zero(Sums()), rest);
      auto result = hn::Add(sum, hn::RearrangeToOddPlusEven(first, rest));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
      asm("" : "+v"(result.raw));  // Integer sums may be reordered, which costs more registers than there are.
#endif
      return result;
    }
  }
};

/// Where a tile goes.
struct Spot {
  char* address;
  Index stride;  ///< In bytes.
};

template <class K>
struct TileProduct {
  using Lane = typename Tile<K>::Lane;
  using Sum = typename Tile<K>::Sum;
  std::array<const Lane*, kTileRows> a;
  const Lane* b;
  Index steps;
  std::array<const Lane*, 2> upcoming;  ///< Rows of A that a later tile needs, fetched while this one computes.
  int spot_count;
  std::array<Spot, kMostTerms> spots;
  std::array<Sum, kMostTerms> weights;
  bool overwrite;
  Sum* spill;  ///< If given, the sums go here, and the spots are only fetched.
};

/// The micro-kernel.
template <class K, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const TileProduct<K>& tile) {
  using Shape = Tile<K>;
  using Sum = typename Shape::Sum;
  constexpr Index kAdvance = Shape::kParts * Shape::kGroup;
  constexpr Index kUnroll = 4;
  const typename Shape::Sums sums;
  hn::Vec<typename Shape::Sums> sum[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sum[i / kVectors][i % kVectors] = hn::Zero(sums);

  const auto a = tile.a;
  const auto upcoming = tile.upcoming;
  const auto* b = tile.b;
  const auto step = [&](Index p) HWY_ATTR __attribute__((always_inline)) {
    hn::Vec<typename Shape::Lanes> row[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) row[v] = hn::LoadU(typename Shape::Lanes(), b + v * Shape::kLanes * Shape::kGroup);
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      auto& entry = sum[i / kVectors][i % kVectors];
      entry = Shape::multiply_add(a[i / kVectors] + p * kAdvance, row[i % kVectors], entry);
    }
    b += Shape::kWidth * Shape::kGroup;
  };

  // The spots are fetched one at a time along the way, so that their cache misses never hold up the loads of B.
  const Index stretch = tile.spot_count == 1 ? tile.steps : tile.steps / (tile.spot_count + 1);
  Index p = 0;
  for (int s = 0; s < tile.spot_count; ++s) {
    const Spot spot = tile.spots[s];
#pragma GCC unroll 6
    for (int i = 0; i < kRows / Shape::kParts; ++i) {
      constexpr Index kLastByte = kVectors * Shape::kLanes * Index{sizeof(Sum)} - 1;
      for (Index byte = kLastByte; byte >= 0; byte -= 64) __builtin_prefetch(spot.address + i * spot.stride + byte, 1);
    }
    for (const Index end = (s + 1 == tile.spot_count ? tile.steps : p + stretch) - kUnroll; p <= end; p += kUnroll) {
      __builtin_prefetch(upcoming[0] + p * Shape::kGroup, 0, 2);
      step(p);
      step(p + 1);
      __builtin_prefetch(upcoming[1] + p * Shape::kGroup, 0, 2);
      step(p + 2);
      step(p + 3);
    }
  }
  for (; p < tile.steps; ++p) step(p);

  if (!std::is_floating_point_v<K> || tile.spill != nullptr) {
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      hn::Store(sum[i / kVectors][i % kVectors], sums,
                tile.spill + i / kVectors * Shape::kWidth + i % kVectors * Shape::kLanes);
    }
  } else if constexpr (std::is_floating_point_v<K>) {
    const bool overwrite = tile.overwrite;
    for (int s = 0; s < tile.spot_count; ++s) {
      const auto weight = hn::Set(sums, tile.weights[s]);
      const Spot spot = tile.spots[s];
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i) {
        Sum* c = reinterpret_cast<Sum*>(spot.address + i / kVectors * spot.stride) + i % kVectors * Shape::kLanes;
        const auto before = overwrite ? hn::Zero(sums) : hn::LoadU(sums, c);
        hn::StoreU(hn::MulAdd(weight, sum[i / kVectors][i % kVectors], before), sums, c);
      }
    }
  }
}

/// Runs the smallest micro-kernel that covers `rows` x `columns` entries.
template <class K>
HWY_INLINE void multiply_tile(const TileProduct<K>& tile, Index rows, Index columns) {
  if (rows * Tile<K>::kParts <= 2) return multiply_tile<K, 2, Tile<K>::kVectors>(tile);
  if (rows * Tile<K>::kParts <= 4) return multiply_tile<K, 4, Tile<K>::kVectors>(tile);
  if (2 * columns <= Tile<K>::kColumns) return multiply_tile<K, kTileRows, Tile<K>::kVectors / 2>(tile);
  multiply_tile<K, kTileRows, Tile<K>::kVectors>(tile);
}

/// Adds weight times one row of spilled sums to `c`, or stores it there.
template <class T, class K, class Sum>
HWY_INLINE void write_row(const BlockProduct<T, K>& product, const Sum* HWY_RESTRICT sums, Index columns, T weight,
                          T* HWY_RESTRICT c) {
  const bool overwrite = product.beta == T{};
  if constexpr (std::is_integral_v<T>) {
    // Partial results may wrap around; the total is in range.
    using Word = std::uint64_t;
    const Word keep = overwrite ? 0 : ~Word{0};
    const auto add = [&](Word factor) HWY_ATTR __attribute__((always_inline)) {
      for (Index j = 0; j < columns; ++j) c[j] = T((Word(c[j]) & keep) + factor * Word(T(sums[j])));
    };
    weight == 1 ? add(1) : weight == -1 ? add(~Word{0}) : add(Word(weight));
  } else if constexpr (kIsComplex<T>) {
    const Sum sign_a = product.conjugate_a ? -1 : 1;
    const Sum sign_b = product.conjugate_b ? -1 : 1;
    Sum* HWY_RESTRICT parts = reinterpret_cast<Sum*>(c);
    if (overwrite) std::fill_n(parts, 2 * columns, Sum{});
    for (Index j = 0; j < columns; ++j) {
      if constexpr (kIsComplex<K>) {
        const Sum real = sums[2 * j] - sign_a * sign_b * sums[Tile<K>::kWidth + 2 * j + 1];
        const Sum imaginary = sign_b * sums[2 * j + 1] + sign_a * sums[Tile<K>::kWidth + 2 * j];
        parts[2 * j] += weight.real() * real - weight.imag() * imaginary;
        parts[2 * j + 1] += weight.real() * imaginary + weight.imag() * real;
      } else {
        parts[2 * j] += weight.real() * sums[j];
        parts[2 * j + 1] += weight.imag() * sums[j];
      }
    }
  } else {
    for (Index j = 0; j < columns; ++j) c[j] = (overwrite ? T{} : c[j]) + weight * sums[j];
  }
}

/// Carries a spilled tile to its place (i, j) in every target.
template <class T, class K, class Sum>
HWY_INLINE void write_tile(const BlockProduct<T, K>& product, const Sum* sums, Index i, Index j, Index rows,
                           Index columns) {
  using Shape = Tile<K>;
  for (const Target<T>& target : product.targets) {
    const Strided<T> c = target.block.block(i, j, rows, columns);
    for (Index r = 0; r < c.rows; ++r) {
      const Sum* row = sums + r * Shape::kParts * Shape::kWidth;
      if (c.columns == Shape::kColumns) {  // A fixed length is unrolled into whole vectors.
        write_row(product, row, Shape::kColumns, target.weight, c.data + r * c.stride);
      } else {
        write_row(product, row, c.columns, target.weight, c.data + r * c.stride);
      }
    }
  }
}

/// Points the tile at its first place in some rows of the targets, and scales those by beta. Returns how many columns
/// all of them have in full.
template <class T, class K>
HWY_INLINE Index aim(TileProduct<K>& tile, const BlockProduct<T, K>& product, Index row, Index rows, Index column) {
  Index whole_columns = rows % 2 == 0 ? product.columns : 0;
  for (int s = 0; s < tile.spot_count; ++s) {
    const Strided<T> c = product.targets[s].block.block(row, product.first_column, rows, product.columns);
    tile.spots[s] = {reinterpret_cast<char*>(c.data + column), c.stride * Index{sizeof(T)}};
    whole_columns = c.rows == rows ? std::min(whole_columns, c.columns) : 0;
    if (product.beta == T{} || product.beta == T{1}) continue;
    for (Index r = 0; r < c.rows; ++r) {
      for (Index j = 0; j < c.columns; ++j) c.data[r * c.stride + j] = times(product.beta, c.data[r * c.stride + j]);
    }
  }
  return whole_columns;
}

/// A few rows of A stay in the level-1 cache while the panels of B stream past them from level 2.
template <class T, class K>
void multiply_block(const BlockProduct<T, K>& product) {
  using Shape = Tile<K>;
  using Lane = typename Shape::Lane;
  constexpr bool kWritesDirectly = std::is_floating_point_v<T>;
  const Strided<const K>& a = product.a;
  const auto row_of_a = [&](Index i) { return reinterpret_cast<const Lane*>(a.data + std::min(i, a.rows - 1) * a.stride); };

  HWY_ALIGN typename Shape::Sum spill[kTileRows * Shape::kWidth];
  TileProduct<K> tile;  // NOLINT(*-member-init): clearing it would show in small products.
  tile.steps = ceil_div(a.columns, Shape::kGroup);
  tile.spot_count = static_cast<int>(product.targets.size());
  tile.overwrite = product.beta == T{};
  if constexpr (kWritesDirectly) {
    for (int s = 0; s < tile.spot_count; ++s) tile.weights[s] = product.targets[s].weight;
  }

  for (Index i = 0; i < a.rows; i += Shape::kRows) {
    const Index row = product.first_row + i;
    const Index rows = std::min(Shape::kRows, a.rows - i);
    Range wanted{0, product.columns};
    if (product.half) wanted = product.half->columns_for({row, row + rows}, product.first_column, product.columns);
    if (wanted.empty()) continue;
    wanted.begin = round_down(wanted.begin, Shape::kColumns);
    const Index whole_columns = aim(tile, product, row, rows, wanted.begin);
    for (Index r = 0; r < kTileRows; ++r) tile.a[r] = row_of_a(i + r / Shape::kParts) + r % Shape::kParts;

    for (Index j = wanted.begin, fetched = 0; j < wanted.end; j += Shape::kColumns) {
      tile.b = reinterpret_cast<const Lane*>(product.b + j * packed_depth<K>(a.columns));
      for (const Lane*& upcoming : tile.upcoming) {
        if (fetched == kTileRows) break;
        upcoming = row_of_a(i + Shape::kRows + fetched / Shape::kParts) + fetched % Shape::kParts * a.columns;
        ++fetched;
      }
      const Index columns = std::min(Shape::kColumns, product.columns - j);
      const bool fills_kernel = columns == Shape::kColumns || (2 * columns == Shape::kColumns && rows == kTileRows);
      const bool direct = kWritesDirectly && fills_kernel && j + columns <= whole_columns;
      tile.spill = direct ? nullptr : spill;
      multiply_tile(tile, rows, columns);
      if (!direct) write_tile(product, spill, row, product.first_column + j, rows, columns);
      for (int s = 0; s < tile.spot_count; ++s) tile.spots[s].address += Shape::kColumns * sizeof(T);
    }
  }
}

}  // namespace halotile::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
