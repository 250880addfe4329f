// Covers a block of C with the micro-kernel's tiles, and writes those that it cannot write itself: ragged ones, and
// those in another arithmetic than C. Compiled once for each instruction set.
#if defined(HALOTILE_MATMUL_BLOCK) == defined(HWY_TARGET_TOGGLE)
#ifdef HALOTILE_MATMUL_BLOCK
#undef HALOTILE_MATMUL_BLOCK
#else
#define HALOTILE_MATMUL_BLOCK
#endif

#include <span>

#include "solvers/matmul/local/micro_kernel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::matmul::HWY_NAMESPACE {

template <class Real>
constexpr Real sign_of(bool conjugate) {
  return conjugate ? -1 : 1;
}

/// How spilled sums become entries of C.
template <class T>
struct Finish {
  T weight;
  RealOf<T> sign_a;  ///< -1 for a conjugate
  RealOf<T> sign_b;
  bool overwrite;
};

/// Adds one vector of a row's spilled sums to `c`, or stores it there. They round as in the micro-kernel, since
/// the threads decide which tiles come here.
template <class K, class T, class D>
HWY_INLINE void write_vector(D d, const Finish<T>& finish, const RealOf<T>* sums, T* c) {
  auto* parts = reinterpret_cast<RealOf<T>*>(c);
  auto c_real = hn::Zero(d);
  if constexpr (!kIsComplex<T>) {
    if (!finish.overwrite) c_real = hn::LoadU(d, parts);
    hn::StoreU(hn::MulAdd(hn::Set(d, finish.weight), hn::LoadU(d, sums), c_real), d, parts);
  } else {
    const auto weight_real = hn::Set(d, finish.weight.real());
    const auto weight_imaginary = hn::Set(d, finish.weight.imag());
    auto c_imaginary = hn::Zero(d);
    if (!finish.overwrite) hn::LoadInterleaved2(d, parts, c_real, c_imaginary);
    auto real = hn::Zero(d);
    if constexpr (kIsComplex<K>) {
      auto first = real;
      auto second = real;
      auto both = real;
      hn::LoadInterleaved2(d, sums, real, first);
      hn::LoadInterleaved2(d, sums + kSpillBytes / sizeof *sums, second, both);
      real = hn::NegMulAdd(hn::Set(d, finish.sign_a * finish.sign_b), both, real);
      const auto imaginary = hn::MulAdd(hn::Set(d, finish.sign_a), second, hn::Mul(hn::Set(d, finish.sign_b), first));
      c_real = hn::NegMulAdd(weight_imaginary, imaginary, hn::MulAdd(weight_real, real, c_real));
      c_imaginary = hn::MulAdd(weight_real, imaginary, c_imaginary);
    } else {
      real = hn::LoadU(d, sums);
      c_real = hn::MulAdd(weight_real, real, c_real);
    }
    hn::StoreInterleaved2(c_real, hn::MulAdd(weight_imaginary, real, c_imaginary), d, parts);
  }
}

template <class K, class T, class Sum>
HWY_INLINE void write_row(const Finish<T>& finish, const Sum* HWY_RESTRICT sums, Index columns, T* HWY_RESTRICT c) {
  if constexpr (std::is_integral_v<T>) {
    const T keep = finish.overwrite ? 0 : -1;
    const auto add = [&](T weight) HWY_ATTR __attribute__((always_inline)) {
      for (Index j = 0; j < columns; ++j) c[j] = plus(c[j] & keep, times(weight, static_cast<T>(sums[j])));
    };
    // Few processors multiply vectors of 64-bit integers.
    if (!std::is_same_v<K, std::int16_t> || (finish.weight != 1 && finish.weight != -1)) return add(finish.weight);
    finish.weight == 1 ? add(1) : add(-1);
  } else {
    Index j = 0;
    for (; j + Tile<K>::kLanes <= columns; j += Tile<K>::kLanes) {
      write_vector<K>(typename Tile<K>::Sums(), finish, sums + j * Tile<K>::kParts, c + j);
    }
    for (; j < columns; ++j) write_vector<K>(hn::CappedTag<Sum, 1>(), finish, sums + j * Tile<K>::kParts, c + j);
  }
}

/// Carries spilled sums to their place in every target.
template <class T, class K, class Sum>
HWY_NOINLINE void write_spill(const BlockProduct<T, K>& product, const Sum* sums, Range rows, Range columns) {
  for (const auto& [whole, weight, beta] : product.c) {
    const Strided<T> c = whole.block(rows.begin, product.first_column + columns.begin, rows.size(), columns.size());
    const Finish<T> finish{weight, sign_of<RealOf<T>>(product.conjugate_a), sign_of<RealOf<T>>(product.conjugate_b),
                           beta == T{}};
    for (Index r = 0; r < c.rows; ++r) {
      write_row<K>(finish, sums + r * Tile<K>::kParts * kSpillBytes / sizeof(Sum), c.columns, c.data + r * c.stride);
    }
  }
}

/// Scales some rows of the targets by beta, unless the micro-kernel can do that.
template <class T, class K>
HWY_INLINE void scale_rows(const BlockProduct<T, K>& product, Range rows) {
  for (const auto& [whole, weight, beta] : product.c) {
    if (beta == T{} || beta == T{1}) continue;
    const Strided<T> c = whole.block(rows.begin, product.first_column, rows.size(), product.columns);
    for (Index r = 0; r < c.rows; ++r) {
      for (T& entry : std::span(c.data + r * c.stride, c.columns)) entry = times(beta, entry);
    }
  }
}

/// Points the run at its place in the targets.
template <class T, class K>
HWY_INLINE void aim(TileRun<K>& run, const BlockProduct<T, K>& product, Index row, Index column) {
  for (int s = 0; s < run.spot_count; ++s) {
    const auto& [c, weight, beta] = product.c.targets[s];
    run.spots[s] = {reinterpret_cast<char*>(c.at(row, column)), c.stride * Index{sizeof(T)}, {}, beta == T{}};
    if constexpr (std::is_same_v<T, K>) run.spots[s].weight = weight;
  }
}

/// Covers some columns of one row of tiles with as few runs as it can.
template <class T, class K>
HWY_INLINE void multiply_row(TileRun<K>& run, const BlockProduct<T, K>& product, Range rows, Range columns) {
  constexpr Index kColumns = Tile<K>::kColumns;
  HWY_ALIGN typename Tile<K>::Sum spill[kTileRows * kSpillBytes / sizeof(typename Tile<K>::Sum)];
  while (!columns.empty()) {
    aim(run, product, rows.begin, product.first_column + columns.begin);
    const Index width = std::min(kColumns, columns.size());
    const Index height = rows.size() * Tile<K>::kParts;
    const bool fills_kernel =
        height % 2 == 0 &&
        (width == kColumns || (width * Tile<K>::kParts % Tile<K>::kLanes == 0 && height == kTileRows));
    const bool direct = std::is_same_v<T, K> && Tile<K>::kCanWrite && fills_kernel;
    run.tiles = direct ? columns.size() / width : std::min(columns.size() / width, kSpillBytes / kTileBytes);
    run.b = reinterpret_cast<const typename Tile<K>::Lane*>(product.b.data +
                                                            columns.begin / kColumns * product.b.panel_stride);
    run.spill = direct ? nullptr : spill;
    run_tiles(run, rows.size(), width);
    const Index end = columns.begin + run.tiles * width;
    if (!direct) write_spill(product, spill, rows, {columns.begin, end});
    columns.begin = end;
  }
}

/// A few rows of A stay in the level-1 cache while the panels of B stream past them from level 2.
template <class T, class K>
void multiply_block(const BlockProduct<T, K>& product) {
  using Shape = Tile<K>;
  const Strided<const K> a = product.a;
  const auto row_of_a = [&](Index i) {
    return reinterpret_cast<const typename Shape::Lane*>(a.data + std::min(i, a.rows - 1) * a.stride);
  };
  TileRun<K> run;  // NOLINT(*-member-init): clearing it would show in small products.
  run.steps = ceil_div(a.columns, Shape::kGroup);
  run.b_step = product.b.line_stride * Shape::kParts * Shape::kGroup;
  run.panel_length = product.b.panel_stride * Shape::kParts;
  run.spot_count = product.c.count;
  run.lookahead = product.lookahead;
  run.sign_a = sign_of<typename Shape::Lane>(product.conjugate_a);
  run.sign_b = sign_of<typename Shape::Lane>(product.conjugate_b);
  run.spot_bytes = Shape::kColumns * sizeof(T);

  // Each tile fetches one row. Where there are fewer tiles and the rows adjoin, they fetch them all by going faster.
  constexpr Index kStepBytes = Shape::kGroup * sizeof(typename Shape::Lane);
  const Index tiles = ceil_div(product.columns, Shape::kColumns);
  const bool hurries = tiles < kTileRows && a.stride < a.columns + a.columns / 8;
  run.upcoming_step = hurries ? ceil_div(kTileRows * kStepBytes, tiles) : kStepBytes;
  std::array<Index, kTileRows> upcoming_offsets{};
  for (Index r = 0; r < kTileRows; ++r) {
    upcoming_offsets[r] =
        hurries ? r * run.steps * run.upcoming_step
                : r / Shape::kParts * a.stride * Index{sizeof(K)} + r % Shape::kParts * run.steps * kStepBytes;
  }

  for (Index i = 0; i < a.rows; i += Shape::kRows) {
    const Range rows{product.first_row + i, product.first_row + std::min(i + Shape::kRows, a.rows)};
    Range columns{0, product.columns};
    if (product.half) columns = product.half->columns_for(rows, product.first_column, product.columns);
    if (columns.empty()) continue;
    for (Index r = 0; r < kTileRows; ++r) {
      run.a[r] = row_of_a(i + r / Shape::kParts) + r % Shape::kParts;
      run.upcoming[r] = reinterpret_cast<const char*>(row_of_a(i + Shape::kRows)) + upcoming_offsets[r];
    }
    scale_rows(product, rows);
    multiply_row(run, product, rows,
                 {round_down(columns.begin, Shape::kColumns),
                  std::min(round_up(columns.end, Shape::kColumns), product.columns)});
  }
}

}  // namespace halotile::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
