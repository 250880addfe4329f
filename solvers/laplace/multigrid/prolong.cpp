#include "solvers/laplace/multigrid/prolong.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/multigrid/prolong.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

#include "solvers/laplace/operator/flanks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {
namespace {

// Adds each coarse value to the two fine ones that it stands for. Both rows start at the rank's first site.
template <class T>
HWY_INLINE void add_to_pairs(const T* HWY_RESTRICT coarse, Range xs, T* HWY_RESTRICT fine) {
  if (xs.begin % 2 == 1) fine[xs.begin] += coarse[xs.begin / 2];
  if (xs.end % 2 == 1) fine[xs.end - 1] += coarse[xs.end / 2];
  for (Index i = (xs.begin + 1) / 2; i < xs.end / 2; ++i) {
    fine[2 * i] += coarse[i];
    fine[2 * i + 1] += coarse[i];
  }
}

// The same with masks, since the compiler's ends of such wide loops would take longer than a short row.
template <class D, class T>
HWY_INLINE void add_to_pairs(D d, const T* coarse, Range xs, T* fine) {
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  const auto twice_each = hn::IndicesFromVec(d, hn::ShiftRight<1>(hn::Iota(hn::RebindToUnsigned<D>(), 0)));
  Index x = xs.begin & -lanes;
  for (auto begun = hn::Not(hn::FirstN(d, xs.begin - x)); x < xs.end; x += lanes, begun = hn::FirstN(d, lanes)) {
    const Index count = std::min(xs.end - x, lanes);
    const auto parents =
        hn::TableLookupLanes(hn::MaskedLoad(hn::FirstN(d, (count + 1) / 2), d, coarse + x / 2), twice_each);
    hn::BlendedStore(hn::Add(hn::Load(d, fine + x), parents), hn::And(begun, hn::FirstN(d, count)), d, fine + x);
  }
}

template <class T>
HWY_INLINE void add_to_run(const T* HWY_RESTRICT coarse, Index factor, Range xs, T* HWY_RESTRICT fine) {
  if (factor == 1) {
    for (Index x = xs.begin; x < xs.end; ++x) fine[x] += coarse[x];
  } else if constexpr (kWholeLines<hn::ScalableTag<T>>) {
    add_to_pairs(hn::ScalableTag<T>(), coarse, xs, fine);
  } else {
    add_to_pairs(coarse, xs, fine);
  }
}

template <class T>
HWY_INLINE void add_to_row(const AddParents<T>& loop, Range xs, const Point& start) {
  T* values = &loop.fine[start];
  if (loop.parents.data != nullptr) {
    const Parent* parents = &loop.parents[start];
    for (Index x = xs.begin; x < xs.end; ++x) values[x] += parents[x] == kNoParent ? 0 : loop.coarse.data[parents[x]];
    return;
  }
  const T* coarse =
      loop.coarse.at(loop.coarse.box[0].begin, start[1] >> (loop.factor[1] - 1), start[2] >> (loop.factor[2] - 1));
  const StencilRow<T>& row = loop.stencil->row(start[1], start[2]);
  for (const Run& run : row.runs) {
    const Range part = intersect(run.x, xs);
    if (part.empty()) continue;
    add_to_run(coarse, loop.factor[0], part, values);
    if (run.form != Form::kGeneral || run.only_links) continue;
    for (Index x = part.begin; x < part.end; ++x) values[x] = row.inverse_diagonal[x] > 0 ? values[x] : 0;
  }
}

template <class T>
void add_to_box(const AddParents<T>& loop, const Box& box) {
  if (box.empty()) return;
  const Index first = loop.stencil->owned()[0].begin;
  for (Index z = box[2].begin; z < box[2].end; ++z) {
    for (Index y = box[1].begin; y < box[1].end; ++y) {
      add_to_row(loop, {box[0].begin - first, box[0].end - first}, {first, y, z});
    }
  }
}

// Highway dispatches only to plain functions.
void add_floats(const AddParents<float>& loop, const Box& box) { add_to_box(loop, box); }
void add_doubles(const AddParents<double>& loop, const Box& box) { add_to_box(loop, box); }

}  // namespace
}  // namespace halotile::laplace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::laplace {
namespace {

HWY_EXPORT(add_floats);
HWY_EXPORT(add_doubles);

}  // namespace

void add_parents(const AddParents<float>& loop, const Box& box) { HWY_DYNAMIC_DISPATCH(add_floats)(loop, box); }
void add_parents(const AddParents<double>& loop, const Box& box) { HWY_DYNAMIC_DISPATCH(add_doubles)(loop, box); }

}  // namespace halotile::laplace
#endif
