// A single 2-D sweep is bound by loads and stores. Here a second one takes its input from the first one's registers.

#include "solvers/laplace/sweep/pair_kernel.hpp"

#include <array>

#include "solvers/laplace/sweep/tiling.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/sweep/pair_kernel.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

#include "solvers/laplace/sweep/flanks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {
namespace pair {

#if HWY_CAP_GE256

using D = hn::ScalableTag<double>;
using V = hn::Vec<D>;
constexpr Index kLanes = hn::MaxLanes(D());

HWY_INLINE V load(const double* first) { return hn::LoadU(D(), first); }

// The bare unit form of kernel.cpp, bit for bit.
HWY_INLINE V mean(const Flanked<D>& row, V south, V north) {
  return hn::MulAdd(hn::Add(hn::Add(row.west, row.east), hn::Add(south, north)), hn::Set(D(), 0.25), hn::Zero(D()));
}

// Narrower vectors have too few registers for a reader on each row.
struct SpareReader {
  HWY_INLINE void start(const double* /*first*/) {}
  HWY_INLINE static Flanked<D> next(const double* first) { return load_flanked(D(), first); }
};
using Reader = std::conditional_t<kWholeLines<D>, RowReader<D>, SpareReader>;

// The first sweep goes from `outer` to `inner` on kTileRows rows, one vector ahead of `count` nodes. The second goes
// back, one row lower. The first vector of `inner` is given; of the rest, only the top two rows are stored.
HWY_INLINE void relax_rows(double* outer, double* inner, Index stride, Index count) {
  std::array<Reader, kTileRows> outer_readers;
  Reader below_reader;
  std::array<Slider<D>, kTileRows> sliders;
  below_reader.start(inner - stride);
  HWY_UNROLL(4)
  for (Index r = 0; r < kTileRows; ++r) {
    outer_readers[r].start(outer + r * stride + kLanes);
    sliders[r].start(inner + r * stride);
  }
  for (Index x = 0; x < count; x += kLanes) {
    const double* ahead = outer + x + kLanes;
    Flanked<D> old[kTileRows];
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) old[r] = outer_readers[r].next(ahead + r * stride);

    V first[kTileRows];
    Flanked<D> held[kTileRows + 1];  // from the row below on
    held[0] = below_reader.next(inner - stride + x);
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      first[r] = mean(old[r], r > 0 ? old[r - 1].centre : load(ahead - stride),
                      r + 1 < kTileRows ? old[r + 1].centre : load(ahead + kTileRows * stride));
      held[r + 1] = sliders[r].next(first[r]);
    }
    V second[kTileRows];
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      second[r] = mean(held[r], r > 0 ? held[r - 1].centre : load(inner - 2 * stride + x), held[r + 1].centre);
    }
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      hn::StoreU(second[r], D(), outer + (r - 1) * stride + x);
      if (r >= kTileRows - 2) hn::StoreU(first[r], D(), inner + r * stride + x + kLanes);
    }
  }
}

void relax_pairs(double* outer, double* inner, Index stride, Index count, Index rows) {
  for (Index y = 0; y < rows; y += kTileRows) relax_rows(outer + y * stride, inner + y * stride, stride, count);
}

#else

constexpr Index kLanes = 0;  // narrower vectors have no shuffles that pay
void relax_pairs(double* /*outer*/, double* /*inner*/, Index /*stride*/, Index /*count*/, Index /*rows*/) {}

#endif

Index pair_lanes() { return kLanes; }

}  // namespace pair
using pair::pair_lanes;
using pair::relax_pairs;
}  // namespace halotile::laplace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::laplace {
namespace {

HWY_EXPORT(relax_pairs);
HWY_EXPORT(pair_lanes);

constexpr Index kShortestPairedRow = 128;

// The longest stretch within `xs` in which all the rows have the unit form and no right-hand side.
Range bare_stretch(const Sweep<double>& sweep, Range xs, Range ys) {
  if (!sweep.rhs->known_zero(ys, {0, 1})) return {};
  if (sweep.stencil->patterns().end_of_like(ys.begin, 0) < ys.end) return {};
  Range longest;
  for (const Run& run : sweep.stencil->row(ys.begin, 0).runs) {
    const Range part = intersect(run.x, xs);
    if (run.form == Form::kUnit && part.size() > longest.size()) longest = part;
  }
  return longest;
}

// All of the box but for `xs` of the rows `ys`.
void sweep_around(const Sweep<double>& sweep, const Box& box, Range xs, Range ys) {
  for (const Box& part : {Box::of(box[0], {box[1].begin, ys.begin}), Box::of({box[0].begin, xs.begin}, ys),
                          Box::of({xs.end, box[0].end}, ys), Box::of(box[0], {ys.end, box[1].end})}) {
    if (!part.empty()) sweep_box(sweep, part);
  }
}

}  // namespace

bool sweep_pair(const Sweep<double>& first, const Box& first_box, const Sweep<double>& second, const Box& second_box) {
  const Index lanes = HWY_DYNAMIC_DISPATCH(pair_lanes)();
  if (lanes == 0 || first.stencil->grid().dimensions != 2 || first.weight != 1 || second.weight != 1) return false;
  Range ys = intersect(first_box[1], {second_box[1].begin + 1, second_box[1].end + 1});
  if (ys.size() < kTileRows) return false;
  ys.end -= ys.size() % kTileRows;
  const Range lower_ys{ys.begin - 1, ys.end - 1};
  const Range bare = bare_stretch(first, first.local(intersect(first_box, second_box))[0], {lower_ys.begin, ys.end});
  if (bare.size() < kShortestPairedRow) return false;

  // Single sweeps do the other rows, and the ends, which are wide enough for the neighbouring boxes and for a vector.
  constexpr Index kNarrowestEnd = 4;
  const Index origin = first.stencil->owned()[0].begin;
  const Range xs{origin + round_up(bare.begin + kNarrowestEnd, lanes), origin + round_down(bare.end - lanes, lanes)};
  sweep_around(first, first_box, {xs.begin + lanes, xs.end - 1}, ys);
  const Index offset = first.offset(ys.begin, 0) + xs.begin - origin;
  HWY_DYNAMIC_DISPATCH(relax_pairs)(second.to + offset, first.to + offset, first.strides[1], xs.size(), ys.size());
  sweep_around(second, second_box, xs, lower_ys);
  return true;
}

}  // namespace halotile::laplace
#endif
