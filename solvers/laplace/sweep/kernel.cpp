#include "solvers/laplace/sweep/kernel.hpp"

#include <array>
#include <type_traits>

#include "solvers/laplace/sweep/tiling.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/sweep/kernel.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

#include "solvers/laplace/sweep/cover-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {
namespace {

// What a loop is compiled for.
struct Variant {
  int dimensions;
  Form form;
  bool bare = false;  // no right-hand side, and a weight of 1
  int lines = 1;      // rows done together, in line along the slowest axis, so that they share loads
};

// The one formula. What a variant leaves out is a product with 1 or a sum with 0, so all give the same bits.
template <class D, Variant kVariant>
class Relaxation {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr int kSlowest = kVariant.dimensions - 1;

 public:
  HWY_INLINE Relaxation(const Sweep<T>& sweep, const StencilRow<T>& row, Index first)
      : strides_{1, sweep.strides[1], sweep.strides[2]},
        lower_(row.lower),
        upper_(row.upper),
        inverse_diagonal_(row.inverse_diagonal),
        weight_(hn::Set(D(), sweep.weight)),
        keep_(hn::Set(D(), 1 - sweep.weight)),
        scale_(hn::Set(D(), sweep.weight * row.inverse_diagonal[first])) {
    if constexpr (kVariant.form == Form::kUniform) {
      for (int a = 0; a <= kSlowest; ++a) {
        lower_link_[a] = hn::Set(D(), row.lower[a][first]);
        upper_link_[a] = a == 0 ? lower_link_[a] : hn::Set(D(), row.upper[a][first]);
      }
    }
  }

  HWY_INLINE void move_to(const Sweep<T>& sweep, Index y, Index z) {
    const Index offset = sweep.offset(y, z);
    from_ = sweep.from + offset;
    to_ = sweep.to + offset;
    if constexpr (!kVariant.bare) {
      for (int l = 0; l < kVariant.lines; ++l)
        rhs_[l] = kSlowest == 1 ? sweep.rhs->row(y + l, z) : sweep.rhs->row(y, z + l);
    }
  }

  HWY_INLINE void at(Index x) const {
    V values[kVariant.lines];
    HWY_UNROLL(4)
    for (int l = 0; l < kVariant.lines; ++l) values[l] = relaxed(l, x, load(node(l, x) - 1), load(node(l, x) + 1));
    store(values, x);
  }

#if HWY_CAP_GE256
  // An unaligned load costs two aligned ones, so the west neighbours are shuffled out of the east ones.
  HWY_INLINE void along_row(Index x, Index end) const
    requires(sizeof(V) == 32 && kVariant.form != Form::kGeneral)
  {
    V east[kVariant.lines];
    HWY_UNROLL(4)
    for (int l = 0; l < kVariant.lines; ++l) {
      // Only its last two lanes count, and what lies further west may be another thread's to write.
      const V west = load(node(l, x) - 1);
      east[l] = hn::ConcatLowerLower(D(), west, west);
      if constexpr (sizeof(T) == 4) east[l] = hn::Shuffle1032(east[l]);
    }
    for (; x < end; x += hn::Lanes(D())) {
      V values[kVariant.lines];
      HWY_UNROLL(4)
      for (int l = 0; l < kVariant.lines; ++l) {
        const V earlier = east[l];
        east[l] = load(node(l, x) + 1);
        V west = hn::ConcatLowerUpper(D(), east[l], earlier);
        if constexpr (sizeof(T) == 4) west = hn::CombineShiftRightBytes<8>(D(), east[l], west);
        values[l] = relaxed(l, x, west, east[l]);
      }
      store(values, x);
    }
  }
#endif

 private:
  static HWY_INLINE V load(const T* first) { return hn::LoadU(D(), first); }

  HWY_INLINE const T* node(int line, Index x) const { return from_ + line * strides_[kSlowest] + x; }

  HWY_INLINE void store(const V* values, Index x) const {
    HWY_UNROLL(4)
    for (int l = 0; l < kVariant.lines; ++l) hn::StoreU(values[l], D(), to_ + l * strides_[kSlowest] + x);
  }

  template <int kAxis>
  HWY_INLINE V along(V previous, V next, Index x) const {
    if constexpr (kVariant.form == Form::kUnit) {
      return hn::Add(previous, next);
    } else if constexpr (kVariant.form == Form::kUniform) {
      return hn::MulAdd(lower_link_[kAxis], previous, hn::Mul(upper_link_[kAxis], next));
    } else {
      const T* lower = kAxis == 0 ? upper_[0] - 1 : lower_[kAxis];
      return hn::MulAdd(load(lower + x), previous, hn::Mul(load(upper_[kAxis] + x), next));
    }
  }

  HWY_INLINE V relaxed(int line, Index x, V west, V east) const {
    const T* here = node(line, x);
    V sum = hn::Add(along<0>(west, east, x), along<1>(load(here - strides_[1]), load(here + strides_[1]), x));
    if constexpr (kSlowest == 2) sum = hn::Add(sum, along<2>(load(here - strides_[2]), load(here + strides_[2]), x));
    if constexpr (!kVariant.bare) sum = hn::Add(sum, load(rhs_[line] + x));
    const V old = load(here);
    const V kept = kVariant.bare ? hn::Zero(D()) : hn::Mul(keep_, old);
    if constexpr (kVariant.form != Form::kGeneral) return hn::MulAdd(sum, scale_, kept);
    const V inverse = load(inverse_diagonal_ + x);
    const V fresh = hn::MulAdd(sum, kVariant.bare ? inverse : hn::Mul(weight_, inverse), kept);
    return hn::IfThenElse(hn::Eq(inverse, hn::Zero(D())), old, fresh);
  }

  Point strides_;
  std::array<const T*, kAxes> lower_;
  std::array<const T*, kAxes> upper_;
  const T* inverse_diagonal_;
  const T* from_ = nullptr;
  T* to_ = nullptr;
  std::array<const T*, kVariant.lines> rhs_{};
  V weight_;
  V keep_;
  V scale_;
  V lower_link_[kAxes]{};
  V upper_link_[kAxes]{};
};

// A patch is a box of rows that have one StencilRow, within one of its runs. Its x counts from the first owned node.
template <class D, Variant kVariant, class T>
HWY_NOINLINE void relax_patch(const Sweep<T> sweep, const StencilRow<T>& row, const Box patch) {
  Relaxation<D, kVariant> relaxation(sweep, row, patch[0].begin);
  for (Index z = patch[2].begin; z < patch[2].end; z += kVariant.dimensions == 3 ? kVariant.lines : 1) {
    for (Index y = patch[1].begin; y < patch[1].end; y += kVariant.dimensions == 2 ? kVariant.lines : 1) {
      relaxation.move_to(sweep, y, z);
      cover(D(), patch[0], relaxation);
    }
  }
}

// Does as many lines as it can in groups, and the rest in smaller ones.
template <Variant kVariant, class T>
HWY_INLINE void relax_lines(const Sweep<T>& sweep, const StencilRow<T>& row, Box patch) {
  Range& lines = patch[kVariant.dimensions - 1];
  const Range rest{lines.end - lines.size() % kVariant.lines, lines.end};
  lines.end = rest.begin;
  if (!lines.empty()) relax_patch<hn::ScalableTag<T>, kVariant>(sweep, row, patch);
  if constexpr (kVariant.lines > 1) {
    lines = rest;
    if (!lines.empty()) relax_lines<Variant{kVariant.dimensions, kVariant.form, kVariant.bare, 1}>(sweep, row, patch);
  }
}

template <int kDimensions, class T>
HWY_INLINE void relax_runs(const Sweep<T>& sweep, const Box& rows, bool bare) {
  constexpr int kLines = kDimensions == 2 ? kTileRows : 2;
  const StencilRow<T>& row = sweep.stencil->row(rows[1].begin, rows[2].begin);
  for (const Run& run : row.runs) {
    if (run.x.begin >= rows[0].end) break;
    const Box patch = Box::of(intersect(run.x, rows[0]), rows[1], rows[2]);
    if (patch[0].empty()) continue;
    if (!fills_a_vector<T>(patch)) {
      relax_patch<hn::CappedTag<T, 1>, Variant{kDimensions, Form::kGeneral}>(sweep, row, patch);
    } else if (run.form == Form::kGeneral && bare) {
      relax_lines<Variant{kDimensions, Form::kGeneral, std::is_same_v<T, double>}>(sweep, row, patch);
    } else if (run.form == Form::kGeneral) {
      relax_lines<Variant{kDimensions, Form::kGeneral}>(sweep, row, patch);
    } else if (run.form == Form::kUniform) {
      relax_lines<Variant{kDimensions, Form::kUniform, false, 2}>(sweep, row, patch);
    } else if (bare) {
      relax_lines<Variant{kDimensions, Form::kUnit, std::is_same_v<T, double>, kLines}>(sweep, row, patch);
    } else {
      relax_lines<Variant{kDimensions, Form::kUnit, false, kLines}>(sweep, row, patch);
    }
  }
}

// Finds the rows that have one StencilRow, in two planes at a time.
template <int kDimensions, class T>
void relax_box(const Sweep<T>& sweep, const Box& box) {
  const RowGroups& groups = sweep.stencil->groups();
  for (Index z = box[2].begin; z < box[2].end; z += 2) {
    const Index top = std::min(z + 1, box[2].end - 1);
    for (Index y = box[1].begin; y < box[1].end;) {
      const Index lower = groups.of(y, z);
      const Index upper = groups.of(y, top);
      Range ys{y, y + 1};
      while (ys.end < box[1].end && groups.of(ys.end, z) == lower && groups.of(ys.end, top) == upper) ++ys.end;
      const Index planes = lower == upper ? top - z + 1 : 1;
      for (Index first = z; first <= top; first += planes) {
        const Box rows = Box::of(box[0], ys, {first, first + planes});
        relax_runs<kDimensions>(sweep, rows, sweep.weight == 1 && sweep.rhs->known_zero(rows));
      }
      y = ys.end;
    }
  }
}

// A sweep from zero has no neighbours to add up.
template <class D, class T = hn::TFromD<D>>
struct FirstSweep {
  const T* inverse_diagonal;
  const T* rhs;
  T* to;
  T weight;

  HWY_INLINE void at(Index x) const {
    const D d;
    const auto inverse = hn::LoadU(d, inverse_diagonal + x);
    const auto value = hn::Mul(hn::LoadU(d, rhs + x), hn::Mul(hn::Set(d, weight), inverse));
    hn::StoreU(hn::IfThenZeroElse(hn::Eq(inverse, hn::Zero(d)), value), d, to + x);
  }
};

template <class D, class T>
void start_box(D d, const Sweep<T>& sweep, const Box& box) {
  for (Index z = box[2].begin; z < box[2].end; ++z) {
    for (Index y = box[1].begin; y < box[1].end; ++y) {
      FirstSweep<D> first{sweep.stencil->row(y, z).inverse_diagonal, sweep.rhs->row(y, z),
                          sweep.to + sweep.offset(y, z), sweep.weight};
      cover(d, box[0], first);
    }
  }
}

template <class T>
void sweep_any(const Sweep<T>& sweep, const Box& box) {
  if (sweep.from == nullptr) {
    fills_a_vector<T>(box) ? start_box(hn::ScalableTag<T>(), sweep, box) : start_box(hn::CappedTag<T, 1>(), sweep, box);
  } else {
    sweep.stencil->grid().dimensions == 2 ? relax_box<2>(sweep, box) : relax_box<3>(sweep, box);
  }
}

// Highway dispatches only to plain functions.
void sweep_floats(const Sweep<float>& sweep, const Box& box) { sweep_any(sweep, box); }
void sweep_doubles(const Sweep<double>& sweep, const Box& box) { sweep_any(sweep, box); }

}  // namespace
}  // namespace halotile::laplace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::laplace {
namespace {

HWY_EXPORT(sweep_floats);
HWY_EXPORT(sweep_doubles);
}  // namespace

void sweep_box(const Sweep<float>& sweep, const Box& box) {
  HWY_DYNAMIC_DISPATCH(sweep_floats)(sweep, sweep.local(box));
}

void sweep_box(const Sweep<double>& sweep, const Box& box) {
  HWY_DYNAMIC_DISPATCH(sweep_doubles)(sweep, sweep.local(box));
}

}  // namespace halotile::laplace
#endif
