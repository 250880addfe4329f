// The register-tiled micro-kernel. Compiled once for each instruction set.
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
  static constexpr bool kCanWrite = !kNarrow && kLanes >= kParts;  ///< from its registers to a matrix of K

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

/// Sums that cannot go straight to C wait in a buffer with rows of this length.
inline constexpr Index kSpillBytes = 1024;

/// Where the first of some tiles goes.
template <class K>
struct Spot {
  char* address;
  Index stride;  ///< in bytes
  K weight;      ///< only where the micro-kernel writes
  bool overwrite;
};

/// Tiles side by side, which share their rows of A.
template <class K>
struct TileRun {
  using Lane = typename Tile<K>::Lane;
  using Sum = typename Tile<K>::Sum;
  std::array<const Lane*, kTileRows> a;
  std::array<const char*, kTileRows> upcoming;  ///< the next rows of A, of which each tile fetches a part
  Index upcoming_step;                          ///< in bytes
  const Lane* b;
  Index b_step;
  Index steps;
  Index panel_length;  ///< from one tile's B to the next one's
  Index tiles;
  std::array<Spot<K>, kMostTargets> spots;
  int spot_count;
  Lookahead* lookahead;
  Lane sign_a;  ///< -1 for a conjugate
  Lane sign_b;
  Index spot_bytes;  ///< the width of a tile in C
  Sum* spill;        ///< If given, the sums go here, and the spots are only fetched.
};

/// The micro-kernel: kRows x kVectors vectors of sums, in registers.
template <class K, int kRows, int kVectors>
class Accumulator {
  using Shape = Tile<K>;
  using Lane = typename Shape::Lane;
  using Sum = typename Shape::Sum;
  using Sums = typename Shape::Sums;

 public:
  HWY_INLINE Accumulator() {
#pragma GCC unroll 24
    for (auto& sum : sums_) sum = hn::Zero(Sums());
  }

  /// Not unrolled: compilers then shuffle the sums between registers, and spill some.
  HWY_INLINE void add(const std::array<const Lane*, kTileRows>& a, const Lane* b, Index b_step, Range steps,
                      const char*& upcoming, Index upcoming_step) {
    b += steps.begin * b_step;
#pragma GCC unroll 1
    for (Index p = steps.begin; p != steps.end; ++p, b += b_step) {
      __builtin_prefetch(upcoming);
      upcoming += upcoming_step;
      hn::Vec<typename Shape::Lanes> row[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        row[v] = hn::LoadU(typename Shape::Lanes(), b + v * Shape::kLanes * Shape::kGroup);
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i) {
        sums_[i] =
            Shape::multiply_add(a[i / kVectors] + p * Shape::kParts * Shape::kGroup, row[i % kVectors], sums_[i]);
      }
    }
  }

  HWY_INLINE void spill(Sum* to) const {
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      hn::Store(sums_[i], Sums(), to + i / kVectors * kSpillBytes / sizeof(Sum) + i % kVectors * Shape::kLanes);
    }
  }

  template <bool kOverwrite>
  HWY_INLINE void write(Spot<K> spot, Index offset, Sum sign_a, Sum sign_b) const {
    const Sums d;
    const auto weight = hn::Set(d, std::real(spot.weight));
    const auto pairs = [d](Sum real, Sum imaginary)
                           HWY_ATTR { return hn::OddEven(hn::Set(d, imaginary), hn::Set(d, real)); };
    char* row = spot.address + offset;
#pragma GCC unroll 24
    for (int i = 0; i < kRows / Shape::kParts * kVectors; ++i) {
      Sum* c = reinterpret_cast<Sum*>(row) + i % kVectors * Shape::kLanes;
      const auto before = kOverwrite ? hn::Zero(d) : hn::LoadU(d, c);
      if constexpr (kIsComplex<K>) {
        // The first row has the real part of A times both parts of B, the second its imaginary part.
        const int first = i + i / kVectors * kVectors;
        const auto sum = hn::MulAdd(pairs(-sign_a * sign_b, sign_a), hn::Reverse2(d, sums_[first + kVectors]),
                                    hn::Mul(pairs(1, sign_b), sums_[first]));
        const auto turn = pairs(-spot.weight.imag(), spot.weight.imag());
        hn::StoreU(hn::MulAdd(turn, hn::Reverse2(d, sum), hn::MulAdd(weight, sum, before)), d, c);
      } else {
        hn::StoreU(hn::MulAdd(weight, sums_[i], before), d, c);
      }
      if (i % kVectors == kVectors - 1) row += spot.stride;
    }
  }

 private:
  hn::Vec<Sums> sums_[kRows * kVectors];
};

template <int kRows>
HWY_INLINE void fetch_rows(const char* first, Index stride, Index offset, Index bytes) {
  // A tile shares its first cache line with the tile before it, if there is one.
  for (Index byte = offset == 0 ? 0 : offset + std::min<Index>(bytes, 64) - 1; byte < offset + bytes;
       byte = (byte + 1) | 63) {
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) __builtin_prefetch(first + byte + i * stride, 1);
  }
}

/// kSeveral: whether there may be more spots than one.
template <class K, int kRows, int kVectors, bool kSeveral>
HWY_NOINLINE void run_tiles(const TileRun<K>& run) {
  const auto a = run.a;
  const Index b_step = run.b_step;
  const Index upcoming_step = run.upcoming_step;
  const int spots = kSeveral ? run.spot_count : 1;
  // C is fetched a few cache lines at a time along the way, so that its misses never hold up the loads of B.
  constexpr int kRowsOfC = kRows / Tile<K>::kParts;
  constexpr int kFetchesASpot = kTileBytes > 64 ? kRowsOfC : 1;
  const int fetches = spots * kFetchesASpot;
  const Index stretch = run.steps / (fetches + kFetchesASpot / 3 + 1);
  const Index share = run.steps / fetches;
  for (Index tile = 0; tile < run.tiles; ++tile) {
    const auto* b = run.b + tile * run.panel_length;
    const auto* upcoming = run.upcoming[std::min(tile, kTileRows - 1)];
    const Index offset = tile * run.spot_bytes;
    Accumulator<K, kRows, kVectors> sums;
    for (int f = 0; f < fetches; ++f) {
      const auto& spot = run.spots[kSeveral ? f / kFetchesASpot : 0];
      fetch_rows<kRowsOfC / kFetchesASpot>(spot.address + f % kFetchesASpot * spot.stride, spot.stride, offset,
                                           run.spot_bytes);
      if (run.lookahead != nullptr) run.lookahead->advance(share);
      sums.add(a, b, b_step, {f * stretch, f + 1 == fetches ? run.steps : (f + 1) * stretch}, upcoming, upcoming_step);
    }
    if (!Tile<K>::kCanWrite || run.spill != nullptr) {
      sums.spill(run.spill + tile * Tile<K>::kWidth);
    } else if constexpr (Tile<K>::kCanWrite) {
      for (int s = 0; s < spots; ++s) {
        run.spots[s].overwrite ? sums.template write<true>(run.spots[s], offset, run.sign_a, run.sign_b)
                               : sums.template write<false>(run.spots[s], offset, run.sign_a, run.sign_b);
      }
    }
  }
}

/// Runs the smallest micro-kernel that covers tiles of `rows` x `columns` entries.
template <class K>
HWY_INLINE void run_tiles(const TileRun<K>& run, Index rows, Index columns) {
  constexpr int kVectors = Tile<K>::kVectors;
  constexpr bool kSeveral = !kIsComplex<K>;
  if (rows * Tile<K>::kParts <= 2) return run_tiles<K, 2, kVectors, kSeveral>(run);
  if (rows * Tile<K>::kParts <= 4) return run_tiles<K, 4, kVectors, kSeveral>(run);
  const Index vectors = ceil_div(columns * Tile<K>::kParts, Tile<K>::kLanes);
  if (vectors == 1) return run_tiles<K, kTileRows, 1, kSeveral>(run);
  if constexpr (kVectors == 4) {
    if (vectors == 2) return run_tiles<K, kTileRows, 2, kSeveral>(run);
    if (vectors == 3) return run_tiles<K, kTileRows, 3, kSeveral>(run);
  }
  run.spot_count == 1 ? run_tiles<K, kTileRows, kVectors, false>(run)
                      : run_tiles<K, kTileRows, kVectors, kSeveral>(run);
}

}  // namespace halotile::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
