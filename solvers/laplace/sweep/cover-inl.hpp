// How the kernels walk along a row. It is included once for each instruction set.

#if defined(HALOTILE_SWEEP_COVER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HALOTILE_SWEEP_COVER_INL
#undef HALOTILE_SWEEP_COVER_INL
#else
#define HALOTILE_SWEEP_COVER_INL
#endif

#include <hwy/highway.h>

#include "halotile/box.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
bool fills_a_vector(Range xs) {
  return xs.size() >= static_cast<Index>(hn::Lanes(hn::ScalableTag<T>()));
}

// Calls `visit.at(x)` for vectors that cover at least a vector's worth of nodes. All but the first and the last are
// aligned; those two overlap the others, which is harmless because no sweep reads what it writes. A visitor
// may do the aligned ones itself, in `along_row`.
template <class D, class Visitor>
HWY_INLINE void cover(D d, Range xs, Visitor& visit) {
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  const Index last = xs.end - lanes;
  visit.at(xs.begin);
  Index x = (xs.begin + lanes) & -lanes;
  if constexpr (requires { visit.along_row(x, last); }) {
    if (x < last) visit.along_row(x, last);
  } else {
    for (; x < last; x += lanes) visit.at(x);
  }
  if (last > xs.begin) visit.at(last);
}

}  // namespace halotile::laplace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
