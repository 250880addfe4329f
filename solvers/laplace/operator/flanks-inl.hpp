// A vector's neighbours along its row, without the loads that would cross a cache line. It is included once for each
// instruction set.

#if defined(HALOTILE_OPERATOR_FLANKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HALOTILE_OPERATOR_FLANKS_INL
#undef HALOTILE_OPERATOR_FLANKS_INL
#else
#define HALOTILE_OPERATOR_FLANKS_INL
#endif

#include <hwy/highway.h>

#include <type_traits>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Whether a vector is a cache line. Then masked stores and shifts across two vectors are single, fast instructions.
template <class D>
constexpr bool kWholeLines = sizeof(hn::Vec<D>) == 64;

/// The vector that starts `kLanes` into `low` and goes on in `high`. It has 32 or 64 bytes.
template <int kLanes, class D>
hn::Vec<D> shifted(D d, hn::Vec<D> low, hn::Vec<D> high);
/// The same for each half of 16 bytes.
template <int kLanes, class D>
hn::Vec<D> shifted_in_halves(D d, hn::Vec<D> low, hn::Vec<D> high);

// The intrinsics take integers, and GCC would keep each vector in two registers, one for each type.
#if HWY_CAP_GE512
template <int kLanes, class D>
HWY_INLINE hn::Vec<D> shifted(D /*d*/, hn::Vec<D> low, hn::Vec<D> high) {
  asm("valignd %3, %1, %2, %0" : "=v"(low.raw) : "v"(low.raw), "v"(high.raw), "n"(kLanes * sizeof(hn::TFromD<D>) / 4));
  return low;
}
#elif HWY_CAP_GE256
template <int kLanes, class D>
HWY_INLINE hn::Vec<D> shifted_in_halves(D /*d*/, hn::Vec<D> low, hn::Vec<D> high) {
  asm("vpalignr %3, %1, %2, %0" : "=x"(low.raw) : "x"(low.raw), "x"(high.raw), "n"(kLanes * sizeof(hn::TFromD<D>)));
  return low;
}

template <int kLanes, class D>
HWY_INLINE hn::Vec<D> shifted(D d, hn::Vec<D> low, hn::Vec<D> high) {
  constexpr int kHalf = hn::MaxLanes(D()) / 2;
  const auto middle = hn::ConcatLowerUpper(d, high, low);
  if constexpr (kLanes < kHalf) return shifted_in_halves<kLanes>(d, low, middle);
  if constexpr (kLanes > kHalf) return shifted_in_halves<kLanes - kHalf>(d, middle, high);
  return middle;
}
#endif

template <class D>
struct Flanked {
  hn::Vec<D> west;
  hn::Vec<D> centre;
  hn::Vec<D> east;
};

/// At any place.
template <class D>
HWY_INLINE Flanked<D> load_flanked(D d, const hn::TFromD<D>* first) {
  return {hn::LoadU(d, first - 1), hn::LoadU(d, first), hn::LoadU(d, first + 1)};
}

/// Is given successive vectors of a row, each while it still lacks the one before. They have 32 or 64 bytes.
template <class D>
class Slider {
  using V = hn::Vec<D>;
  static constexpr int kLanes = hn::MaxLanes(D());
  static constexpr int kBack = kWholeLines<D> ? kLanes : kLanes / 2;

 public:
  HWY_INLINE void start(const hn::TFromD<D>* first) {
    behind_ = hn::LoadU(D(), first - kBack);
    centre_ = hn::LoadU(D(), first);
  }

  /// The vector before `ahead`.
  HWY_INLINE Flanked<D> next(V ahead) {
    const V centre = std::exchange(centre_, ahead);
    if constexpr (kWholeLines<D>) {
      return {shifted<kLanes - 1>(D(), std::exchange(behind_, centre), centre), centre, shifted<1>(D(), centre, ahead)};
    } else {
      // Both neighbours share the one slow shuffle, which crosses the halves.
      const V before = std::exchange(behind_, shifted<kBack>(D(), centre, ahead));
      return {shifted_in_halves<kBack - 1>(D(), before, centre), centre, shifted_in_halves<1>(D(), centre, behind_)};
    }
  }

 private:
  V behind_{};
  V centre_{};
};

/// Reads successive aligned vectors of a row. With whole lines, it reads all of the line on either side.
template <class D>
class RowReader {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr int kLanes = hn::MaxLanes(D());

 public:
  HWY_INLINE void start(const T* first) {
    if constexpr (kWholeLines<D>) {
      state_.start(first);
    } else if constexpr (sizeof(V) == 32) {
      // Only its last two lanes count, and what lies further west may be another thread's to write.
      const V west = hn::LoadU(D(), first - 1);
      state_ = shifted<2>(D(), west, west);
    }
  }

  HWY_INLINE Flanked<D> next(const T* first) {
    if constexpr (kWholeLines<D>) {
      return state_.next(hn::Load(D(), first + kLanes));
    } else if constexpr (sizeof(V) == 32) {
      const V east = hn::LoadU(D(), first + 1);
      return {shifted<kLanes - 2>(D(), std::exchange(state_, east), east), hn::LoadU(D(), first), east};
    } else {
      return load_flanked(D(), first);
    }
  }

 private:
  std::conditional_t<kWholeLines<D>, Slider<D>, V> state_{};  // or the last east neighbours
};

}  // namespace halotile::laplace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
