#include "solvers/laplace/sweep/kernel.hpp"

#include <array>
#include <type_traits>

#include "solvers/laplace/sweep/tiling.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/sweep/kernel.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

#include "solvers/laplace/operator/flanks-inl.hpp"
#include "solvers/laplace/sweep/cover-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {
namespace {

// What a loop is compiled for.
struct Variant {
  int dimensions;
  Form form;
  bool bare = false;        // no right-hand side, and a weight of 1
  int lines = 1;            // rows done together, in line along the slowest axis, so that they share loads
  bool only_links = false;  // as in a Run
};

// The one formula. What a variant leaves out is a product with 1 or a sum with 0, so all give the same bits.
template <class D, Variant kVariant>
class Relaxation {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr int kSlowest = kVariant.dimensions - 1;
  static constexpr int kLines = kVariant.lines;
  static constexpr bool kGeneral = kVariant.form == Form::kGeneral;

 public:
  HWY_INLINE Relaxation(const Sweep<T>& sweep, const StencilRow<T>& row, Index first)
      : strides_{1, sweep.strides[1], sweep.strides[2]},
        weight_(hn::Set(D(), sweep.weight)),
        keep_(hn::Set(D(), 1 - sweep.weight)),
        scale_(hn::Set(D(), sweep.weight * row.inverse_diagonal[first])) {
    if constexpr (kVariant.form == Form::kUniform) {
      for (int a = 0; a <= kSlowest; ++a) {
        uniform_[a].lower = hn::Set(D(), row.lower[a][first]);
        uniform_[a].upper = a == 0 ? uniform_[a].lower : hn::Set(D(), row.upper[a][first]);
      }
    }
  }

  HWY_INLINE void move_to(const Sweep<T>& sweep, Index y, Index z) {
    const Index offset = sweep.offset(y, z);
    from_ = sweep.from + offset;
    to_ = sweep.to + offset;
    HWY_UNROLL(4)
    for (int l = 0; l < kLines; ++l, ++(kSlowest == 1 ? y : z)) {
      Line& line = lines_[l];
      if constexpr (!kVariant.bare) line.rhs = sweep.rhs->row(y, z);
      if constexpr (kGeneral) {
        const StencilRow<T>& row = sweep.stencil->row(y, z);
        line.inverse_diagonal = row.inverse_diagonal;
        HWY_UNROLL(3)
        for (int a = 0; a <= kSlowest; ++a) {
          line.lower[a] = a == kSlowest && l > 0 ? lines_[l - 1].upper[a] : row.lower[a];
          line.upper[a] = row.upper[a];
        }
      }
    }
  }

  HWY_INLINE void relax(Range xs) {
    if constexpr (kWholeLines<D>) {
      const auto lanes = static_cast<Index>(hn::Lanes(D()));
      Index x = xs.begin & -lanes;
      start_readers(x);
      auto inside = hn::Not(hn::FirstN(D(), xs.begin - x));
      const auto store = [&](V value, T* to) HWY_ATTR { hn::BlendedStore(value, inside, D(), to); };
      for (; x + lanes < xs.end; x += lanes, inside = hn::FirstN(D(), lanes)) relax_next(x, store);
      inside = hn::And(inside, hn::FirstN(D(), xs.end - x));
      relax_next(x, store);
    } else {
      cover(D(), xs, *this);
    }
  }

  // For `cover`.
  HWY_INLINE void at(Index x) {
    Values values;
    HWY_UNROLL(4)
    for (int l = 0; l < kLines; ++l) values[l] = load_flanked(D(), node(l, x));
    relax_vectors(values, x, StoreWhole());
  }
  HWY_INLINE void along_row(Index x, Index end) {
    start_readers(x);
    for (; x < end; x += hn::Lanes(D())) relax_next(x, StoreWhole());
  }

 private:
  using Values = std::array<Flanked<D>, kLines>;

  struct Links {
    V lower;
    V upper;
  };

  struct Line {
    RowReader<D> values;
    RowReader<D> x_links;
    const T* rhs;
    const T* inverse_diagonal;
    std::array<const T*, kAxes> lower;
    std::array<const T*, kAxes> upper;
  };

  struct StoreWhole {
    HWY_INLINE void operator()(V value, T* to) const { hn::StoreU(value, D(), to); }
  };

  static HWY_INLINE V load(const T* first) { return hn::LoadU(D(), first); }

  HWY_INLINE const T* node(int l, Index x) const { return from_ + l * strides_[kSlowest] + x; }

  HWY_INLINE void start_readers(Index x) {
    HWY_UNROLL(4)
    for (int l = 0; l < kLines; ++l) {
      lines_[l].values.start(node(l, x));
      if constexpr (kGeneral && kWholeLines<D>) lines_[l].x_links.start(lines_[l].upper[0] + x);
    }
  }

  template <class Store>
  HWY_INLINE void relax_next(Index x, const Store& store) {
    Values values;
    HWY_UNROLL(4)
    for (int l = 0; l < kLines; ++l) values[l] = lines_[l].values.next(node(l, x));
    relax_vectors(values, x, store);
  }

  template <class Store>
  HWY_INLINE void relax_vectors(const Values& values, Index x, const Store& store) {
    V fresh[kLines];
    HWY_UNROLL(4)
    for (int l = 0; l < kLines; ++l) fresh[l] = relaxed(values, l, x);
    HWY_UNROLL(4)
    for (int l = 0; l < kLines; ++l) store(fresh[l], to_ + l * strides_[kSlowest] + x);
  }

  HWY_INLINE Links links_along(int axis, Line& line, Index x) const {
    // GCC copies a whole struct through memory, in halves of a vector, which then stall its loads.
    if constexpr (!kGeneral) return {uniform_[axis].lower, uniform_[axis].upper};
    if (axis > 0) return {load(line.lower[axis] + x), load(line.upper[axis] + x)};
    const Flanked<D> links =
        kWholeLines<D> ? line.x_links.next(line.upper[0] + x) : load_flanked(D(), line.upper[0] + x);
    return {links.west, links.centre};
  }

  HWY_INLINE V relaxed(const Values& values, int l, Index x) {
    const T* here = node(l, x);
    const V old = values[l].centre;
    V sum = hn::Zero(D());
    V diagonal = sum;
    HWY_UNROLL(3)
    for (int a = 0; a <= kSlowest; ++a) {
      const bool shared = a == kSlowest;
      const V previous = a == 0 ? values[l].west : shared && l > 0 ? values[l - 1].centre : load(here - strides_[a]);
      const V next = a == 0                     ? values[l].east
                     : shared && l + 1 < kLines ? values[l + 1].centre
                                                : load(here + strides_[a]);
      const auto [lower, upper] = links_along(a, lines_[l], x);
      const V pair =
          kVariant.form == Form::kUnit ? hn::Add(previous, next) : hn::MulAdd(lower, previous, hn::Mul(upper, next));
      sum = a == 0 ? pair : hn::Add(sum, pair);
      diagonal = a == 0 ? hn::Add(lower, upper) : hn::Add(diagonal, hn::Add(lower, upper));
    }
    if constexpr (!kVariant.bare) sum = hn::Add(sum, load(lines_[l].rhs + x));
    const V kept = kVariant.bare ? hn::Zero(D()) : hn::Mul(keep_, old);
    if constexpr (!kGeneral) return hn::MulAdd(sum, scale_, kept);
    // A division, in the order of the Stencil's, costs less than one more stream from memory.
    const V inverse = kVariant.only_links ? hn::Div(hn::Set(D(), 1), diagonal) : load(lines_[l].inverse_diagonal + x);
    const V fresh = hn::MulAdd(sum, kVariant.bare ? inverse : hn::Mul(weight_, inverse), kept);
    return kVariant.only_links ? fresh : hn::IfThenElse(hn::Eq(inverse, hn::Zero(D())), old, fresh);
  }

  Point strides_;
  const T* from_ = nullptr;
  T* to_ = nullptr;
  std::array<Line, kLines> lines_{};
  V weight_;
  V keep_;
  V scale_;
  std::array<Links, kAxes> uniform_{};
};

// A patch is a box of rows that have one pattern, within one of its runs. Its x counts from the first owned node.
// As a Box it would pass through memory, and each call would wait for the stores of the one before.
template <class D, Variant kVariant, class T>
HWY_NOINLINE void relax_patch(Range xs, Range ys, Index first_z, const Sweep<T>& shared, Index end_z) {
  const Sweep<T> sweep = shared;
  Relaxation<D, kVariant> relaxation(sweep, sweep.stencil->row(ys.begin, first_z), xs.begin);
  for (Index z = first_z; z < end_z; z += kVariant.dimensions == 3 ? kVariant.lines : 1) {
    for (Index y = ys.begin; y < ys.end; y += kVariant.dimensions == 2 ? kVariant.lines : 1) {
      relaxation.move_to(sweep, y, z);
      relaxation.relax(xs);
    }
  }
}

// Does as many lines as it can in groups, and the rest singly.
template <Variant kVariant, class T>
HWY_INLINE void relax_lines(const Sweep<T>& sweep, Range xs, Range ys, Range zs) {
  Range& lines = kVariant.dimensions == 2 ? ys : zs;
  const Range rest{lines.end - (lines.end - lines.begin) % kVariant.lines, lines.end};
  lines.end = rest.begin;
  if (!lines.empty()) relax_patch<hn::ScalableTag<T>, kVariant>(xs, ys, zs.begin, sweep, zs.end);
  if constexpr (kVariant.lines > 1) {
    lines = rest;
    constexpr Variant kSingly{kVariant.dimensions, kVariant.form, kVariant.bare && kVariant.form == Form::kUnit};
    if (!lines.empty()) relax_lines<kSingly>(sweep, xs, ys, zs);
  }
}

template <int kDimensions, class T>
HWY_INLINE void relax_runs(const Sweep<T>& sweep, Range within, Range ys, Range zs) {
  constexpr int kLines = kDimensions == 2 ? kTileRows : 2;
  constexpr bool kMayBeBare = std::is_same_v<T, double>;
  const bool bare = kMayBeBare && sweep.weight == 1 && sweep.rhs->known_zero(ys, zs);
  for (const Run& run : sweep.stencil->row(ys.begin, zs.begin).runs) {
    if (run.x.begin >= within.end) break;
    const Range xs = intersect(run.x, within);
    if (xs.empty()) continue;
    if (!kWholeLines<hn::ScalableTag<T>> && !fills_a_vector<T>(xs)) {
      relax_patch<hn::CappedTag<T, 1>, Variant{kDimensions, Form::kGeneral}>(xs, ys, zs.begin, sweep, zs.end);
    } else if (run.only_links && bare) {
      relax_lines<Variant{kDimensions, Form::kGeneral, kMayBeBare, 2, true}>(sweep, xs, ys, zs);
    } else if (run.only_links) {
      relax_lines<Variant{kDimensions, Form::kGeneral, false, 2, true}>(sweep, xs, ys, zs);
    } else if (run.form == Form::kGeneral) {
      relax_lines<Variant{kDimensions, Form::kGeneral}>(sweep, xs, ys, zs);
    } else if (run.form == Form::kUniform) {
      relax_lines<Variant{kDimensions, Form::kUniform, false, 2}>(sweep, xs, ys, zs);
    } else if (bare) {
      relax_lines<Variant{kDimensions, Form::kUnit, kMayBeBare, kLines}>(sweep, xs, ys, zs);
    } else {
      relax_lines<Variant{kDimensions, Form::kUnit, false, kLines}>(sweep, xs, ys, zs);
    }
  }
}

// Finds the rows that have one pattern, in two planes at a time.
template <int kDimensions, class T>
void relax_box(const Sweep<T>& sweep, const Box& box) {
  const RowGroups& patterns = sweep.stencil->patterns();
  for (Index z = box[2].begin; z < box[2].end; z += 2) {
    const Index top = std::min(z + 1, box[2].end - 1);
    for (Index y = box[1].begin; y < box[1].end;) {
      const Range ys{y, std::min({box[1].end, patterns.end_of_like(y, z), patterns.end_of_like(y, top)})};
      const Index planes = patterns.of(y, z) == patterns.of(y, top) ? top - z + 1 : 1;
      for (Index first = z; first <= top; first += planes) {
        relax_runs<kDimensions>(sweep, box[0], ys, {first, first + planes});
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
    fills_a_vector<T>(box[0]) ? start_box(hn::ScalableTag<T>(), sweep, box)
                              : start_box(hn::CappedTag<T, 1>(), sweep, box);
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
