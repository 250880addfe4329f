#include "solvers/laplace/operator/apply.hpp"

#include <algorithm>
#include <type_traits>

#include "src/comm/denormals.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/operator/apply.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class D, class T>
HWY_INLINE hn::Vec<D> load_as(D d, const T* values) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return hn::LoadU(d, values);
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, D>(), values));
  }
}

template <class D, class T>
HWY_INLINE void store_as(hn::Vec<D> v, D d, T* values) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    hn::StoreU(v, d, values);
  } else {
    const hn::Rebind<T, D> narrow;
    hn::StoreU(hn::DemoteTo(narrow, v), narrow, values);
  }
}

// The operator on one chunk of a row. Where it is uniform, its coefficients are loaded once.
template <class D, int kDimensions, bool kUniform>
class Chunk {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

 public:
  HWY_INLINE Chunk(const StencilRow<T>& row, Range xs) : row_(&row), xs_(xs) {
    if constexpr (kUniform) {
      for (int a = 0; a < kDimensions; ++a) {
        lower_[a] = hn::Set(D(), row.lower[a][xs.begin]);
        upper_[a] = hn::Set(D(), row.upper[a][xs.begin]);
      }
      ground_ = hn::Set(D(), row.ground[xs.begin]);
    }
  }

  template <class Visit>
  HWY_INLINE void for_each_vector(const Visit& visit) const {
    const auto lanes = static_cast<Index>(hn::Lanes(D()));
    const Index count = kUniform ? kChunk : xs_.size();
    HWY_UNROLL(2)
    for (Index i = 0; i < count; i += lanes) visit(xs_.begin + i);
  }

  // Differences come before the products: diagonal * u - neighbours would lose a weak link beside a strong one.
  template <class U>
  HWY_INLINE V apply(const U* values, const Point& strides, Index x) const {
    const V centre = load_as(D(), values + x);
    V sum = hn::Mul(coefficient(ground_, row_->ground, x), centre);
    HWY_UNROLL(3)
    for (int a = 0; a < kDimensions; ++a) {
      const Index stride = a == 0 ? 1 : strides[a];
      const V drop_below = hn::Sub(centre, load_as(D(), values + x - stride));
      const V drop_above = hn::Sub(centre, load_as(D(), values + x + stride));
      sum = hn::MulAdd(coefficient(lower_[a], row_->lower[a], x), drop_below, sum);
      sum = hn::MulAdd(coefficient(upper_[a], row_->upper[a], x), drop_above, sum);
    }
    return sum;
  }

  // `v` at the rank's own unknown nodes, and `otherwise` at the rest.
  HWY_INLINE V where_unknown(Index x, V v, V otherwise = hn::Zero(D())) const {
    if constexpr (kUniform) return v;
    const auto unknown = hn::Gt(hn::LoadU(D(), row_->inverse_diagonal + x), hn::Zero(D()));
    return hn::IfThenElse(hn::And(unknown, hn::FirstN(D(), xs_.end - x)), v, otherwise);
  }

 private:
  HWY_INLINE static V coefficient(const V& uniform, const T* values, Index x) {
    if constexpr (kUniform) return uniform;
    return hn::LoadU(D(), values + x);
  }

  const StencilRow<T>* row_;
  Range xs_;
  std::array<V, kDimensions> lower_{};
  std::array<V, kDimensions> upper_{};
  V ground_{};
};

// Calls `visit(chunk)` for the chunks of a row of the box that have unknown nodes. x counts from the first owned node.
template <int kDimensions, class T, class Visit>
HWY_INLINE void for_each_chunk(const Stencil<T>& stencil, const Box& box, Index y, Index z, const Visit& visit) {
  using D = hn::ScalableTag<T>;
  const StencilRow<T>& row = stencil.row(y, z);
  const Index first = stencil.owned()[0].begin;
  for (Index x = box[0].begin - first, end = box[0].end - first; x < end; x += kChunk) {
    const Form form = row.chunks[x / kChunk];
    const Range xs{x, std::min(x + kChunk, end)};
    if (form == Form::kGeneral) {
      visit(Chunk<D, kDimensions, false>(row, xs));
    } else if (form != Form::kNone) {
      visit(Chunk<D, kDimensions, true>(row, xs));
    }
  }
}

template <int kDimensions, class V, class T>
HWY_INLINE void run_row(const UpdateResidual<V, T>& loop, const Box& box, Index y, Index z) {
  const hn::ScalableTag<double> d;
  const Index first = loop.stencil->owned()[0].begin;
  const V* v = loop.v.at(first, y, z);
  const Point strides = loop.v.strides;
  double* residual = loop.residual.at(first, y, z);
  const double* base = loop.rhs != nullptr ? loop.rhs->row(y, z) : residual;
  T* rounded = loop.rounded.at(first, y, z);
  const auto factor = hn::Set(d, loop.factor);
  const auto scale = hn::Set(d, loop.scale);
  for_each_chunk<kDimensions>(*loop.stencil, box, y, z, [&](const auto& chunk) HWY_ATTR {
    auto squares = hn::Zero(d);
    chunk.for_each_vector([&](Index x) HWY_ATTR {
      const auto r = chunk.where_unknown(x, hn::NegMulAdd(factor, chunk.apply(v, strides, x), hn::LoadU(d, base + x)));
      const auto scaled = hn::Mul(scale, r);
      hn::StoreU(r, d, residual + x);
      store_as(scaled, d, rounded + x);
      squares = hn::MulAdd(scaled, scaled, squares);
    });
    loop.squares->add(hn::GetLane(hn::SumOfLanes(d, squares)));
  });
}

template <int kDimensions, class T>
HWY_INLINE void run_row(const SumResidualRows<T>& loop, const Box& box, Index y, Index z) {
  const hn::ScalableTag<T> d;
  const Index first = loop.stencil->owned()[0].begin;
  const T* u = loop.u.at(first, y, z);
  const Point strides = loop.u.strides;
  const T* rhs = loop.rhs.at(first, y, z);
  T* sums = loop.sums;
  const Index offset = box[0].begin - first;
  if (y == box[1].begin && z == box[2].begin) std::fill_n(sums, round_up(box[0].size(), kChunk), 0);
  for_each_chunk<kDimensions>(*loop.stencil, box, y, z, [&](const auto& chunk) HWY_ATTR {
    chunk.for_each_vector([&](Index x) HWY_ATTR {
      const auto r = chunk.where_unknown(x, hn::Sub(hn::LoadU(d, rhs + x), chunk.apply(u, strides, x)));
      hn::StoreU(hn::Add(hn::LoadU(d, sums + (x - offset)), r), d, sums + (x - offset));
    });
  });
}

template <int kDimensions, class T>
HWY_INLINE void run_row(const AddProducts<T>& loop, const Box& box, Index y, Index z) {
  const hn::ScalableTag<T> d;
  const Index first = loop.stencil->owned()[0].begin;
  const T* values = loop.z.at(first, y, z);
  const Point strides = loop.z.strides;
  const T* r = loop.r.at(first, y, z);
  const T* p = loop.p.at(first, y, z);
  for_each_chunk<kDimensions>(*loop.stencil, box, y, z, [&](const auto& chunk) HWY_ATTR {
    std::array sums{hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    chunk.for_each_vector([&](Index x) HWY_ATTR {
      const auto value = chunk.where_unknown(x, hn::LoadU(d, values + x));
      const auto applied = chunk.where_unknown(x, chunk.apply(values, strides, x));
      sums[0] = hn::MulAdd(value, hn::LoadU(d, r + x), sums[0]);
      sums[1] = hn::MulAdd(value, applied, sums[1]);
      sums[2] = hn::MulAdd(hn::LoadU(d, p + x), applied, sums[2]);
    });
    for (int i = 0; i < 3; ++i) (*loop.sums)[i].add(hn::GetLane(hn::SumOfLanes(d, sums[i])));
  });
}

// Keeps the extremes lane by lane.
struct LaneExtremes {
  using D = hn::ScalableTag<double>;
  hn::Vec<D> low;
  hn::Vec<D> high;

  HWY_INLINE explicit LaneExtremes(const Extremes& start)
      : low(hn::Set(D(), start.low)), high(hn::Set(D(), start.high)) {}
  template <class AnyChunk>
  HWY_INLINE void include(const AnyChunk& chunk, Index x, hn::Vec<D> v) {
    low = hn::Min(low, chunk.where_unknown(x, v, low));
    high = hn::Max(high, chunk.where_unknown(x, v, high));
  }
  [[nodiscard]] HWY_INLINE Extremes total() const {
    return {hn::GetLane(hn::MinOfLanes(D(), low)), hn::GetLane(hn::MaxOfLanes(D(), high))};
  }
};

template <int kDimensions, class T>
HWY_INLINE void run_row(const TakeStep<T>& loop, const Box& box, Index y, Index z) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<T, decltype(d)> narrow;
  const Index first = loop.stencil->owned()[0].begin;
  const T* values = loop.z.at(first, y, z);
  T* p = loop.p.at(first, y, z);
  double* u = loop.u.at(first, y, z);
  const auto beta = hn::Set(narrow, static_cast<T>(loop.beta));
  const auto alpha = hn::Set(d, loop.alpha);
  LaneExtremes of_p(*loop.of_p);
  LaneExtremes of_u(*loop.of_u);
  for_each_chunk<kDimensions>(*loop.stencil, box, y, z, [&](const auto& chunk) HWY_ATTR {
    chunk.for_each_vector([&](Index x) HWY_ATTR {
      hn::StoreU(hn::MulAdd(beta, hn::LoadU(narrow, p + x), hn::LoadU(narrow, values + x)), narrow, p + x);
      const auto direction = load_as(d, p + x);
      const auto before = hn::LoadU(d, u + x);
      const auto after = chunk.where_unknown(x, hn::MulAdd(alpha, direction, before), before);
      hn::StoreU(after, d, u + x);
      of_p.include(chunk, x, direction);
      of_u.include(chunk, x, after);
    });
  });
  *loop.of_p = of_p.total();
  *loop.of_u = of_u.total();
}

template <int kDimensions, class AnyLoop>
HWY_FLATTEN void run_rows(const AnyLoop& loop, const Box& box) {
  for (Index z = box[2].begin; z < box[2].end; ++z) {
    for (Index y = box[1].begin; y < box[1].end; ++y) run_row<kDimensions>(loop, box, y, z);
  }
}

void run_any_loop(const Loop& any, const Box& box) {
  const auto run = [&](const auto& loop) {
    loop.stencil->grid().dimensions == 2 ? run_rows<2>(loop, box) : run_rows<3>(loop, box);
  };
  std::visit(run, any);
}

}  // namespace
}  // namespace halotile::laplace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::laplace {

HWY_EXPORT(run_any_loop);

void run_loop(const Loop& loop, const Box& box) { HWY_DYNAMIC_DISPATCH(run_any_loop)(loop, box); }

void share_chunks(const Context& context, const Box& owned, const std::function<void(const Box&, int)>& work) {
  if (owned.empty()) return;
  constexpr Index kNodesWorthAThread = 1 << 13;
  const Point shape = owned.shape();
  // The slowest axis that is long enough to share evenly.
  const int axis = shape[2] >= 4 * Index{context.threads()} ? 2 : shape[1] >= 4 * Index{context.threads()} ? 1 : 0;
  const Index unit = axis == 0 ? kChunk : 1;
  const auto work_on_share = [&](Range share, int thread) {
    const FlushDenormals flush;
    Box box = owned;
    box[axis] = intersect(owned[axis], {owned[axis].begin + share.begin * unit, owned[axis].begin + share.end * unit});
    work(box, thread);
  };
  const Index nodes_per_unit = owned.volume() / shape[axis] * unit;
  context.parallel_for(ceil_div(shape[axis], unit), work_on_share, ceil_div(kNodesWorthAThread, nodes_per_unit));
}

}  // namespace halotile::laplace
#endif
