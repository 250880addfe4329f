// A single 2-D sweep is bound by loads and stores. Here a second one takes its input from the first one's registers.

#include "solvers/laplace/sweep/pair_kernel.hpp"

#include <array>
#include <type_traits>

#include "solvers/laplace/sweep/tiling.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/sweep/pair_kernel.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

#include "solvers/laplace/sweep/flanks-inl.hpp"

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

// The first sweep goes from `outer` to `inner` on kTileRows rows from `y` on, one vector ahead of `xs`. The second goes
// back, one row lower. The first vector of `inner` is given; of the rest, only the top two rows are stored.
template <bool kBare, class D, class T>
HWY_INLINE void relax_rows(D d, const Sweep<T>& first, const Sweep<T>& second, Range xs, Index y) {
  using V = hn::Vec<D>;
  using Reader = std::conditional_t<kWholeLines<D>, RowReader<D>, PlainReader<D>>;
  constexpr Index kLanes = hn::MaxLanes(D());
  const UnitSweep<D, kBare> relax_first(first.weight);
  const UnitSweep<D, kBare> relax_second(second.weight);
  const Index stride = first.strides[1];
  T* outer = second.to + first.offset(y, 0);
  T* inner = first.to + first.offset(y, 0);

  // These and `held` start with the row below.
  std::array<const T*, kTileRows + 1> rhs{};
  for (Index r = 0; r <= kTileRows; ++r) rhs[r] = kBare ? outer : first.rhs->row(y + r - 1, 0);
  Reader below;
  below.start(inner - stride + xs.begin);
  std::array<Reader, kTileRows> readers;
  std::array<Slider<D>, kTileRows> sliders;
  HWY_UNROLL(4)
  for (Index r = 0; r < kTileRows; ++r) {
    readers[r].start(outer + r * stride + xs.begin + kLanes);
    sliders[r].start(inner + r * stride + xs.begin);
  }

  for (Index x = xs.begin; x < xs.end; x += kLanes) {
    const Index ahead = x + kLanes;
    Flanked<D> old[kTileRows];
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) old[r] = readers[r].next(outer + r * stride + ahead);

    V between[kTileRows];
    Flanked<D> held[kTileRows + 1];
    held[0] = below.next(inner - stride + x);
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      const V south = r > 0 ? old[r - 1].centre : hn::LoadU(d, outer - stride + ahead);
      const V north = r + 1 < kTileRows ? old[r + 1].centre : hn::LoadU(d, outer + kTileRows * stride + ahead);
      between[r] = relax_first(old[r], south, north, rhs[r + 1] + ahead);
      held[r + 1] = sliders[r].next(between[r]);
    }
    V fresh[kTileRows];
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      const V south = r > 0 ? held[r - 1].centre : hn::LoadU(d, inner - 2 * stride + x);
      fresh[r] = relax_second(held[r], south, held[r + 1].centre, rhs[r] + x);
    }
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      hn::StoreU(fresh[r], d, outer + (r - 1) * stride + x);
      if (r >= kTileRows - 2) hn::StoreU(between[r], d, inner + r * stride + ahead);
    }
  }
}

template <bool kBare, class T>
HWY_NOINLINE void relax_pairs(const Sweep<T>& first, const Sweep<T>& second, Range xs, Range ys) {
  for (Index y = ys.begin; y < ys.end; y += kTileRows) relax_rows<kBare>(hn::ScalableTag<T>(), first, second, xs, y);
}

// The longest stretch within `xs` in which all the rows have the unit form.
template <class T>
Range unit_stretch(const Stencil<T>& stencil, Range xs, Range ys) {
  if (stencil.patterns().end_of_like(ys.begin, 0) < ys.end) return {};
  Range longest;
  for (const Run& run : stencil.row(ys.begin, 0).runs) {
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
    constexpr Index kLanes = hn::MaxLanes(D());
    constexpr Index kShortestRow = 1024 / sizeof(T);
    Range ys = intersect(first_box[1], {second_box[1].begin + 1, second_box[1].end + 1});
    if (ys.size() < kTileRows) return false;
    ys.end -= ys.size() % kTileRows;
    const Range all_ys{ys.begin - 1, ys.end};
    const bool bare = kBarePairs && first.weight == 1 && second.weight == 1 && first.rhs->known_zero(all_ys, {0, 1});
    if (!bare && !kWholeLines<D>) return false;
    const Range unit = unit_stretch(*first.stencil, first.local(intersect(first_box, second_box))[0], all_ys);
    if (unit.size() < kShortestRow) return false;

    // Single sweeps do the other rows, and the ends, which are wide enough for what the boxes beside them read.
    constexpr Index kNarrowestEnd = 4;
    const Range xs{round_up(unit.begin + kNarrowestEnd, kLanes), round_down(unit.end - kLanes, kLanes)};
    sweep_around(first, first_box, {xs.begin + kLanes, xs.end - 1}, ys);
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
