// A single 2-D sweep is bound by loads and stores. Here a second one takes its input from the first one's registers.

#include "solvers/laplace/sweep/pair_kernel.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "solvers/laplace/sweep/tiling.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/sweep/pair_kernel.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

#include "solvers/laplace/operator/flanks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {
namespace {

// The unit form of kernel.cpp, bit for bit. A bare sweep has no right-hand side, and a weight of 1.
template <class D, bool kBare, class T = hn::TFromD<D>>
class UnitSweep {
  using V = hn::Vec<D>;

 public:
  HWY_INLINE explicit UnitSweep(T weight) : scale_(hn::Set(D(), weight / 4)), keep_(hn::Set(D(), 1 - weight)) {}

  HWY_INLINE V operator()(const Flanked<D>& row, V south, V north, const T* rhs) const {
    const V sum = hn::Add(hn::Add(row.west, row.east), hn::Add(south, north));
    if constexpr (kBare) return hn::MulAdd(sum, hn::Set(D(), 0.25), hn::Zero(D()));
    return hn::MulAdd(hn::Add(sum, hn::LoadU(D(), rhs)), scale_, hn::Mul(keep_, row.centre));
  }

 private:
  V scale_;
  V keep_;
};

// Narrower vectors have too few registers for a RowReader on each row.
template <class D>
struct PlainReader {
  HWY_INLINE void start(const hn::TFromD<D>* /*first*/) {}
  HWY_INLINE static Flanked<D> next(const hn::TFromD<D>* first) { return load_flanked(D(), first); }
};

// Two sweeps of `xs` on kTileRows rows. The first goes from `outer` to `inner`, a vector ahead of the second, which
// goes back, one row lower. Of `inner`, it stores only the top two rows and the ends, and reads only what lies around
// it.
template <class D, bool kBare, class T = hn::TFromD<D>>
class RowsInPairs {
  using V = hn::Vec<D>;
  using Reader = std::conditional_t<kWholeLines<D>, RowReader<D>, PlainReader<D>>;
  static constexpr Index kLanes = hn::MaxLanes(D());

 public:
  HWY_INLINE RowsInPairs(const Sweep<T>& first, const Sweep<T>& second, Range xs, Index y)
      : first_(first.weight),
        second_(second.weight),
        xs_(xs),
        stride_(first.strides[1]),
        outer_(second.to + first.offset(y, 0)),
        inner_(first.to + first.offset(y, 0)) {
    for (Index r = 0; r <= kTileRows; ++r) rhs_[r] = kBare ? outer_ : first.rhs->row(y + r - 1, 0);
  }

  HWY_INLINE void relax() {
    const Index begin = xs_.begin & -kLanes;
    below_.start(inner_ - stride_ + begin - kLanes);
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      readers_[r].start(outer_ + r * stride_ + begin);
      sliders_[r].start(inner_ + r * stride_ + begin - kLanes);
    }
    // A box beside this one reads the last two nodes of each row.
    const Index last_whole = xs_.end - 2 - 2 * kLanes;
    for (Index x = begin - kLanes; x < xs_.end; x += kLanes) {
      if (x > begin) {
        for (; x <= last_whole; x += kLanes) step<false>(x);
      }
      step<true>(x);
    }
  }

 private:
  static HWY_INLINE V load(const T* first) { return hn::LoadU(D(), first); }

  template <bool kAtEnd>
  HWY_INLINE void step(Index x) {
    const Index ahead = x + kLanes;
    const auto inside_ahead = inside(ahead);
    Flanked<D> old[kTileRows];
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) old[r] = readers_[r].next(outer_ + r * stride_ + ahead);

    V between[kTileRows];
    V fresh[kTileRows];
    Flanked<D> held[kTileRows + 1];
    held[0] = below_.next(inner_ - stride_ + x);
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      const V south = r > 0 ? old[r - 1].centre : load(outer_ - stride_ + ahead);
      const V north = r + 1 < kTileRows ? old[r + 1].centre : load(outer_ + kTileRows * stride_ + ahead);
      between[r] = first_(old[r], south, north, rhs_[r + 1] + ahead);
      if (kAtEnd) between[r] = hn::IfThenElse(inside_ahead, between[r], load(inner_ + r * stride_ + ahead));
      held[r + 1] = sliders_[r].next(between[r]);
      const V held_south = r > 0 ? held[r - 1].centre : load(inner_ - 2 * stride_ + x);
      fresh[r] = second_(held[r], held_south, held[r + 1].centre, rhs_[r] + x);
    }
    store<kAtEnd>(fresh, 0, outer_ - stride_, x);
    store<kAtEnd>(between, kAtEnd ? 0 : kTileRows - 2, inner_, ahead);
  }

  [[nodiscard]] HWY_INLINE auto inside(Index x) const {
    const hn::RebindToSigned<D> indices;
    const auto before = [&](Index end) HWY_ATTR {
      const auto count = static_cast<hn::TFromD<decltype(indices)>>(std::min(end - x, kLanes));
      return hn::RebindMask(D(), hn::Lt(hn::Iota(indices, 0), hn::Set(indices, count)));
    };
    return hn::AndNot(before(std::max(xs_.begin, x)), before(xs_.end));
  }

  // Masked stores of 32 bytes are slow on some processors.
  template <bool kAtEnd>
  HWY_INLINE void store(const V* rows, Index first_row, T* to, Index x) const {
    if (!kAtEnd || (!kWholeLines<D> && x >= xs_.begin && x + kLanes <= xs_.end)) {
      HWY_UNROLL(4)
      for (Index r = first_row; r < kTileRows; ++r) hn::StoreU(rows[r], D(), to + r * stride_ + x);
    } else if (x + kLanes > xs_.begin && x < xs_.end) {
      const auto mask = inside(x);
      HWY_UNROLL(4)
      for (Index r = first_row; r < kTileRows; ++r) hn::BlendedStore(rows[r], mask, D(), to + r * stride_ + x);
    }
  }

  UnitSweep<D, kBare> first_;
  UnitSweep<D, kBare> second_;
  Range xs_;
  Index stride_;
  T* outer_;
  T* inner_;
  std::array<const T*, kTileRows + 1> rhs_{};  // from the row below on, as is `held`
  Reader below_;
  std::array<Reader, kTileRows> readers_;
  std::array<Slider<D>, kTileRows> sliders_;
};

template <bool kBare, class T>
HWY_NOINLINE void relax_pairs(const Sweep<T>& first, const Sweep<T>& second, Range xs, Range ys) {
  for (Index y = ys.begin; y < ys.end; y += kTileRows) {
    RowsInPairs<hn::ScalableTag<T>, kBare>(first, second, xs, y).relax();
  }
}

// The longest stretch of `ys` whose rows have one pattern.
template <class T>
Range like_rows(const Stencil<T>& stencil, Range ys) {
  Range longest;
  for (Index y = ys.begin; ys.end - y > longest.size();) {
    const Range like{y, std::min(stencil.patterns().end_of_like(y, 0), ys.end)};
    if (like.size() > longest.size()) longest = like;
    y = like.end;
  }
  return longest;
}

// The longest stretch of `xs` in which the row has the unit form.
template <class T>
Range unit_stretch(const StencilRow<T>& row, Range xs) {
  Range longest;
  for (const Run& run : row.runs) {
    const Range part = intersect(run.x, xs);
    if (run.form == Form::kUnit && part.size() > longest.size()) longest = part;
  }
  return longest;
}

// All of the box but for `xs`, counted from the first owned node, of the rows `ys`.
template <class T>
void sweep_around(const Sweep<T>& sweep, const Box& box, Range xs, Range ys) {
  const Index origin = sweep.stencil->owned()[0].begin;
  for (const Box& part : {Box::of(box[0], {box[1].begin, ys.begin}), Box::of({box[0].begin, origin + xs.begin}, ys),
                          Box::of({origin + xs.end, box[0].end}, ys), Box::of(box[0], {ys.end, box[1].end})}) {
    if (!part.empty()) sweep_box(sweep, part);
  }
}

template <class T>
bool try_pair(const Sweep<T>& first, const Box& first_box, const Sweep<T>& second, const Box& second_box) {
  using D = hn::ScalableTag<T>;
  // Shorter vectors have no shuffles that pay, and those of 32 bytes have registers only for bare sweeps.
  constexpr bool kBarePairs = std::is_same_v<T, double> && sizeof(hn::Vec<D>) >= 32;
  if constexpr (kBarePairs || kWholeLines<D>) {
    constexpr Index kShortestRow = (kWholeLines<D> ? 12 : 32) * hn::MaxLanes(D());
    // The second sweep's rows, and the first one's last.
    const Range all_ys = like_rows(*first.stencil, intersect(Range{first_box[1].begin - 1, first_box[1].end},
                                                             {second_box[1].begin, second_box[1].end + 1}));
    if (all_ys.size() <= kTileRows) return false;
    const Range ys{all_ys.begin + 1, all_ys.end - (all_ys.size() - 1) % kTileRows};
    const bool bare =
        kBarePairs && first.weight == 1 && second.weight == 1 && first.rhs->known_zero({all_ys.begin, ys.end}, {0, 1});
    if (!bare && !kWholeLines<D>) return false;
    const Range xs = unit_stretch(first.stencil->row(ys.begin, 0), first.local(intersect(first_box, second_box))[0]);
    if (xs.size() < kShortestRow) return false;

    sweep_around(first, first_box, xs, ys);
    bare ? relax_pairs<kBarePairs>(first, second, xs, ys) : relax_pairs<!kWholeLines<D>>(first, second, xs, ys);
    sweep_around(second, second_box, xs, {ys.begin - 1, ys.end - 1});
    return true;
  }
  return false;
}

// Highway dispatches only to plain functions.
bool pair_floats(const Sweep<float>& first, const Box& first_box, const Sweep<float>& second, const Box& second_box) {
  return try_pair(first, first_box, second, second_box);
}
bool pair_doubles(const Sweep<double>& first, const Box& first_box, const Sweep<double>& second,
                  const Box& second_box) {
  return try_pair(first, first_box, second, second_box);
}

}  // namespace
}  // namespace halotile::laplace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::laplace {
namespace {

HWY_EXPORT(pair_floats);
HWY_EXPORT(pair_doubles);

}  // namespace

bool sweep_pair(const Sweep<float>& first, const Box& first_box, const Sweep<float>& second, const Box& second_box) {
  return HWY_DYNAMIC_DISPATCH(pair_floats)(first, first_box, second, second_box);
}

bool sweep_pair(const Sweep<double>& first, const Box& first_box, const Sweep<double>& second, const Box& second_box) {
  return HWY_DYNAMIC_DISPATCH(pair_doubles)(first, first_box, second, second_box);
}

}  // namespace halotile::laplace
#endif
