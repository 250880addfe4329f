#include "solvers/laplace/sweep/change.hpp"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/sweep/change.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

#include "solvers/laplace/sweep/cover-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {
namespace {

template <class D, class T = hn::TFromD<D>>
struct Gauge {
  const T* from;
  const T* to;
  hn::Vec<D> change;
  hn::Vec<D> value;
  hn::Vec<D> poison;  // Max may drop a NaN

  HWY_INLINE void at(Index x) {
    const auto fresh = hn::LoadU(D(), to + x);
    const auto difference = hn::Sub(fresh, hn::LoadU(D(), from + x));
    change = hn::Max(change, hn::Abs(difference));
    value = hn::Max(value, hn::Abs(fresh));
    poison = hn::Or(poison, hn::Mul(difference, hn::Zero(D())));
  }
};

template <class D, class T>
Change gauge_box(D d, const Sweep<T>& sweep, const Box& box) {
  Gauge<D> gauge{nullptr, nullptr, hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  for (Index z = box[2].begin; z < box[2].end; ++z) {
    for (Index y = box[1].begin; y < box[1].end; ++y) {
      gauge.from = sweep.from + sweep.offset(y, z);
      gauge.to = sweep.to + sweep.offset(y, z);
      cover(d, box[0], gauge);
    }
  }
  if (!hn::AllFalse(d, hn::IsNaN(gauge.poison))) return {std::numeric_limits<double>::infinity(), 0};
  return {hn::GetLane(hn::MaxOfLanes(d, gauge.change)), hn::GetLane(hn::MaxOfLanes(d, gauge.value))};
}

Change measure_doubles(const Sweep<double>& sweep, const Box& box) {
  return fills_a_vector<double>(box[0]) ? gauge_box(hn::ScalableTag<double>(), sweep, box)
                                        : gauge_box(hn::CappedTag<double, 1>(), sweep, box);
}

}  // namespace
}  // namespace halotile::laplace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::laplace {

HWY_EXPORT(measure_doubles);

Change measure_change(const Sweep<double>& sweep, const Box& box) {
  return HWY_DYNAMIC_DISPATCH(measure_doubles)(sweep, sweep.local(box));
}

}  // namespace halotile::laplace
#endif
