// A single 2-D sweep is bound by loads and stores. Here a second one takes its input from the first one's registers.

#include "solvers/laplace/sweep/pair_kernel.hpp"

#include "solvers/laplace/sweep/tiling.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/sweep/pair_kernel.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {
namespace pair {

#if HWY_CAP_GE256

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::FixedTag<double, 4>;  // the shuffles are those of two halves with two lanes each
using V = hn::Vec<D>;

HWY_INLINE V load(const double* first) { return hn::LoadU(D(), first); }

// The bare unit form of kernel.cpp, bit for bit.
HWY_INLINE V mean(V west, V east, V south, V north) {
  return hn::MulAdd(hn::Add(hn::Add(west, east), hn::Add(south, north)), hn::Set(D(), 0.25), hn::Zero(D()));
}

// The first sweep goes from `outer` to `inner` on kTileRows rows, one vector ahead of `count` nodes. The second goes
// back, one row lower. The first vector of `inner` is given; of the rest, only the top two rows are stored.
HWY_INLINE void relax_rows(double* outer, double* inner, Index stride, Index count) {
  V held[kTileRows];
  V straddling[kTileRows];  // from two nodes before `held`
  HWY_UNROLL(4)
  for (Index r = 0; r < kTileRows; ++r) {
    held[r] = load(inner + r * stride);
    straddling[r] = load(inner + r * stride - 2);
  }
  for (Index x = 0; x < count; x += 4) {
    V ahead[kTileRows];
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      const double* node = outer + r * stride + x + 4;
      ahead[r] = mean(load(node - 1), load(node + 1), load(node - stride), load(node + stride));
    }
    V done[kTileRows];
    const double* below = inner - stride + x;
    done[0] = mean(load(below - 1), load(below + 1), load(below - stride), held[0]);
    HWY_UNROLL(4)
    for (Index r = 0; r + 1 < kTileRows; ++r) {
      const V west = hn::CombineShiftRightBytes<sizeof(double)>(D(), held[r], straddling[r]);
      straddling[r] = hn::ConcatLowerUpper(D(), ahead[r], held[r]);
      const V east = hn::CombineShiftRightBytes<sizeof(double)>(D(), straddling[r], held[r]);
      done[r + 1] = mean(west, east, r == 0 ? load(below) : held[r - 1], held[r + 1]);
    }
    HWY_UNROLL(4)
    for (Index r = 0; r < kTileRows; ++r) {
      held[r] = ahead[r];
      hn::StoreU(done[r], D(), outer + (r - 1) * stride + x);
      if (r >= kTileRows - 2) hn::StoreU(ahead[r], D(), inner + r * stride + x + 4);
    }
  }
}

void relax_pairs(double* outer, double* inner, Index stride, Index count, Index rows) {
  for (Index y = 0; y < rows; y += kTileRows) relax_rows(outer + y * stride, inner + y * stride, stride, count);
}

#else

void relax_pairs(double* /*outer*/, double* /*inner*/, Index /*stride*/, Index /*count*/, Index /*rows*/) {}

#endif

// Narrower vectors have no such shuffles, and wider ones are as fast without them.
bool pairs_pay() { return HWY_CAP_GE256 && !HWY_CAP_GE512; }

}  // namespace pair
using pair::pairs_pay;
using pair::relax_pairs;
}  // namespace halotile::laplace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::laplace {
namespace {

HWY_EXPORT(relax_pairs);
HWY_EXPORT(pairs_pay);

constexpr Index kPairLanes = 4;
constexpr Index kShortestPairedRow = 128;

// The longest stretch within `xs` in which all the rows have the unit form and no right-hand side.
Range bare_stretch(const Sweep<double>& sweep, Range xs, Range ys) {
  if (!sweep.rhs->known_zero(Box::of(xs, ys))) return {};
  const RowGroups& groups = sweep.stencil->groups();
  for (Index y = ys.begin; y < ys.end; ++y) {
    if (groups.of(y, 0) != groups.of(ys.begin, 0)) return {};
  }
  Range longest;
  for (const Run& run : sweep.stencil->row(ys.begin, 0).runs) {
    const Range part = intersect(run.x, xs);
    if (run.form == Form::kUnit && part.size() > longest.size()) longest = part;
  }
  return longest;
}

}  // namespace

bool sweep_pair(const Sweep<double>& first, const Box& first_box, const Sweep<double>& second, const Box& second_box) {
  const Range ys = first_box[1];
  if (first.stencil->grid().dimensions != 2 || first.weight != 1 || second.weight != 1) return false;
  if (ys.size() % kTileRows != 0 || second_box[1] != Range{ys.begin - 1, ys.end - 1}) return false;
  const Range bare = bare_stretch(first, first.local(intersect(first_box, second_box))[0], {ys.begin - 1, ys.end});
  if (bare.size() < kShortestPairedRow || !HWY_DYNAMIC_DISPATCH(pairs_pay)()) return false;

  // Single sweeps do the ends, which are at least a vector wide.
  const Index origin = first.stencil->owned()[0].begin;
  const Index begin = origin + round_up(bare.begin + kPairLanes, kPairLanes);
  const Index end = origin + round_down(bare.end - kPairLanes, kPairLanes);
  sweep_box(first, Box::of({first_box[0].begin, begin + kPairLanes}, ys));
  sweep_box(first, Box::of({end - 1, first_box[0].end}, ys));
  const Index offset = first.offset(ys.begin, 0) + begin - origin;
  HWY_DYNAMIC_DISPATCH(relax_pairs)(second.to + offset, first.to + offset, first.strides[1], end - begin, ys.size());
  sweep_box(second, Box::of({second_box[0].begin, begin}, second_box[1]));
  sweep_box(second, Box::of({end, second_box[0].end}, second_box[1]));
  return true;
}

}  // namespace halotile::laplace
#endif
