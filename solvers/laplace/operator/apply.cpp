#include "solvers/laplace/operator/apply.hpp"

#include <algorithm>
#include <type_traits>

#include "solvers/laplace/operator/node_grid.hpp"
#include "src/comm/denormals.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/laplace/operator/apply.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

#include "solvers/laplace/operator/flanks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::laplace::HWY_NAMESPACE {
namespace {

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

// The operator on some chunks of a row. Where it is uniform, its coefficients are loaded once.
template <class D, int kDimensions, bool kUniform>
class Chunks {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

 public:
  HWY_INLINE Chunks(const StencilRow<T>& row, Range xs) : row_(&row), xs_(xs) {
    if constexpr (kUniform) {
      for (int a = 0; a < kDimensions; ++a) {
        lower_[a] = hn::Set(D(), row.lower[a][xs.begin]);
        upper_[a] = a == 0 ? lower_[0] : hn::Set(D(), row.upper[a][xs.begin]);
      }
      ground_ = hn::Set(D(), row.ground[xs.begin]);
    }
  }

  static constexpr bool kWhole = kUniform;  // whether no chunk is cut short

  [[nodiscard]] HWY_INLINE Range xs() const { return xs_; }

  template <class Visit>
  HWY_INLINE void for_each_vector(const Visit& visit) const {
    for (Index x = xs_.begin; x < xs_.end; x += static_cast<Index>(hn::Lanes(D()))) visit(x);
  }

  // Differences come before the products: diagonal * u - neighbours would lose a weak link beside a strong one.
  HWY_INLINE V apply(const T* values, const Point& strides, Index x) const {
    RowReader<D> reader;
    if constexpr (kWholeLines<D>) reader.start(values + x);
    const Flanked<D> row = kWholeLines<D> ? reader.next(values + x) : load_flanked(D(), values + x);
    const auto drop_to = [&](Index offset)
                             HWY_ATTR { return hn::Sub(row.centre, hn::LoadU(D(), values + x + offset)); };
    V below = hn::Mul(coefficient(ground_, row_->ground, x), row.centre);
    V above = hn::Mul(coefficient(upper_[0], row_->upper[0], x), hn::Sub(row.centre, row.east));
    below = hn::MulAdd(coefficient(lower_[0], row_->lower[0], x), hn::Sub(row.centre, row.west), below);
    HWY_UNROLL(2)
    for (int a = 1; a < kDimensions; ++a) {
      below = hn::MulAdd(coefficient(lower_[a], row_->lower[a], x), drop_to(-strides[a]), below);
      above = hn::MulAdd(coefficient(upper_[a], row_->upper[a], x), drop_to(strides[a]), above);
    }
    return hn::Add(below, above);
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

// Calls `visit(chunks)` for the chunks of one row that have unknown nodes. x counts from the first owned node.
template <int kDimensions, class T, class Visit>
HWY_INLINE void for_each_form(const StencilRow<T>& row, Range xs, const Visit& visit) {
  using D = hn::ScalableTag<T>;
  for (const Run& run : row.chunks) {
    const Range part = intersect(run.x, xs);
    if (part.empty()) continue;
    if (run.form == Form::kGeneral) {
      visit(Chunks<D, kDimensions, false>(row, part));
    } else {
      visit(Chunks<D, kDimensions, true>(row, part));
    }
  }
}

// The rows that a loop takes together: a piece of the rows of one granule. x counts from the first owned node.
struct Piece {
  static constexpr Index kWidth = 32 * kChunk;

  Index first_owned;
  Range xs;
  Box rows;

  template <class Visit>
  HWY_INLINE void for_each_row(const Visit& visit) const {
    for (Index z = rows[2].begin; z < rows[2].end; ++z) {
      for (Index y = rows[1].begin; y < rows[1].end; ++y) visit(y, z);
    }
  }
};

// Replaces the first `count` values by the sums of the first `count` vectors.
template <class D, class T>
HWY_INLINE void sum_each_vector([[maybe_unused]] D d, [[maybe_unused]] T* values, [[maybe_unused]] Index count) {
#if HWY_TARGET != HWY_SCALAR
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  for (Index terms = lanes; terms > 1; terms /= 2, count = (count + 1) / 2) {
    for (Index i = 0; i < count; i += 2) {
      const auto low = hn::Load(d, values + i * lanes);
      const auto high = i + 1 < count ? hn::Load(d, values + (i + 1) * lanes) : low;
      hn::Store(hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low)), d, values + i / 2 * lanes);
    }
  }
#endif
}

// Sums over a piece. Those of each granule are rounded, in an order that is always the same; the rest is exact.
template <class D, std::size_t kCount>
class PieceSums {
  using T = hn::TFromD<D>;
  static constexpr Index kLanes = hn::MaxLanes(D());

 public:
  using Sums = std::array<hn::Vec<D>, kCount>;

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only what the piece needs is cleared
  HWY_INLINE explicit PieceSums(Range xs) : first_(xs.begin), vectors_(ceil_div(xs.size(), kChunk) * Index{kCount}) {
    for (Index i = 0; i < vectors_; ++i) hn::Store(hn::Zero(D()), D(), &lanes_[i * kLanes]);
  }

  // Calls `visit(x, sums)` for each vector.
  template <class AnyChunks, class Visit>
  HWY_INLINE void add(const AnyChunks& chunks, const Visit& visit) {
    const Range xs = chunks.xs();
    for (Index first = xs.begin; first < xs.end; first += kChunk) {
      T* stored = &lanes_[static_cast<std::size_t>(first - first_) / kChunk * kCount * kLanes];
      Sums sums;
      for (std::size_t i = 0; i < kCount; ++i) sums[i] = hn::Load(D(), stored + i * kLanes);
      const Index count = AnyChunks::kWhole ? kChunk : std::min(kChunk, xs.end - first);
      HWY_UNROLL(2)
      for (Index i = 0; i < count; i += kLanes) visit(first + i, sums);
      for (std::size_t i = 0; i < kCount; ++i) hn::Store(sums[i], D(), stored + i * kLanes);
    }
  }

  HWY_INLINE void add_to(std::array<ExactSum, kCount>& totals) {
    sum_each_vector(D(), lanes_.data(), vectors_);
    for (Index first = 0; first < vectors_; first += kCount) {
      for (std::size_t i = 0; i < kCount; ++i) totals[i].add(lanes_[first + i]);
    }
  }

 private:
  Index first_;
  Index vectors_;
  HWY_ALIGN std::array<T, Piece::kWidth / kChunk * kCount * kLanes> lanes_;
};

template <int kDimensions, class T>
HWY_INLINE void run_piece(const SetResidual<T>& loop, const Piece& piece) {
  const hn::ScalableTag<double> d;
  const Point strides = loop.u.strides;
  const auto scale = hn::Set(d, loop.scale);
  PieceSums<hn::ScalableTag<double>, 1> squares(piece.xs);
  piece.for_each_row([&](Index y, Index z) HWY_ATTR {
    const double* u = loop.u.at(piece.first_owned, y, z);
    const double* rhs = loop.rhs->row(y, z);
    T* residual = loop.residual.at(piece.first_owned, y, z);
    for_each_form<kDimensions>(loop.stencil->row(y, z), piece.xs, [&](const auto& chunks) HWY_ATTR {
      squares.add(chunks, [&](Index x, auto& sums) HWY_ATTR {
        const auto r =
            hn::Mul(scale, chunks.where_unknown(x, hn::Sub(hn::LoadU(d, rhs + x), chunks.apply(u, strides, x))));
        store_as(r, d, residual + x);
        sums[0] = hn::MulAdd(r, r, sums[0]);
      });
    });
  });
  squares.add_to(*loop.squares);
}

template <int kDimensions, class T>
HWY_INLINE void run_piece(const UpdateResidual<T>& loop, const Piece& piece) {
  const hn::ScalableTag<T> d;
  const Point strides = loop.p.strides;
  const auto length = hn::Set(d, static_cast<T>(loop.length));
  const auto scale = hn::Set(d, static_cast<T>(loop.scale));
  PieceSums<hn::ScalableTag<T>, 1> squares(piece.xs);
  piece.for_each_row([&](Index y, Index z) HWY_ATTR {
    const T* p = loop.p.at(piece.first_owned, y, z);
    T* residual = loop.residual.at(piece.first_owned, y, z);
    for_each_form<kDimensions>(loop.stencil->row(y, z), piece.xs, [&](const auto& chunks) HWY_ATTR {
      squares.add(chunks, [&](Index x, auto& sums) HWY_ATTR {
        const auto updated = hn::NegMulAdd(length, chunks.apply(p, strides, x), hn::LoadU(d, residual + x));
        const auto r = hn::Mul(scale, chunks.where_unknown(x, updated));
        hn::StoreU(r, d, residual + x);
        sums[0] = hn::MulAdd(r, r, sums[0]);
      });
    });
  });
  squares.add_to(*loop.squares);
}

// Sums the children of each coarse node. `fine` and `coarse` start at the same place.
template <class T>
HWY_INLINE void sum_children(const T* HWY_RESTRICT fine, Index factor, Index count, T scale, T* HWY_RESTRICT coarse) {
  if (factor == 1) {
    for (Index i = 0; i < count; ++i) coarse[i] = scale * fine[i];
  } else {
    for (Index i = 0; i < (count + 1) / 2; ++i) coarse[i] = scale * (fine[2 * i] + fine[2 * i + 1]);
  }
}

template <int kDimensions, class T>
HWY_INLINE void run_piece(const RestrictResidual<T>& loop, const Piece& piece) {
  const hn::ScalableTag<T> d;
  const Point strides = loop.u.strides;
  HWY_ALIGN std::array<T, Piece::kWidth> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init): cleared below
  const Index width = piece.xs.size();
  const Index x = piece.first_owned + piece.xs.begin;
  for_each_piece(
      piece.rows, loop.parents.data != nullptr ? Point{1, 1, 1} : loop.factor, [&](const Box& rows) HWY_ATTR {
        for (Index i = 0; i < width; i += static_cast<Index>(hn::Lanes(d))) hn::Store(hn::Zero(d), d, &sums[i]);
        sums[width - 1 + width % 2] = 0;
        Piece{piece.first_owned, piece.xs, rows}.for_each_row([&](Index y, Index z) HWY_ATTR {
          const T* u = loop.u.at(piece.first_owned, y, z);
          const T* rhs = loop.rhs.at(piece.first_owned, y, z);
          for_each_form<kDimensions>(loop.stencil->row(y, z), piece.xs, [&](const auto& chunks) HWY_ATTR {
            chunks.for_each_vector([&](Index i) HWY_ATTR {
              T* sum = &sums[i - piece.xs.begin];
              const auto r = chunks.where_unknown(i, hn::Sub(hn::LoadU(d, rhs + i), chunks.apply(u, strides, i)));
              hn::Store(hn::Add(hn::Load(d, sum), r), d, sum);
            });
          });
        });
        const Index y = rows[1].begin;
        const Index z = rows[2].begin;
        if (loop.parents.data == nullptr) {
          T* coarse = loop.coarse.at(x >> (loop.factor[0] - 1), y >> (loop.factor[1] - 1), z >> (loop.factor[2] - 1));
          return sum_children(sums.data(), loop.factor[0], width, loop.scale, coarse);
        }
        const std::int32_t* parents = loop.parents.at(x, y, z);
        for (Index i = 0; i < width; ++i) {
          if (parents[i] >= 0) loop.coarse.data[parents[i]] += sums[i];
        }
      });
}

template <int kDimensions, class T>
HWY_INLINE void run_piece(const AddProducts<T>& loop, const Piece& piece) {
  const hn::ScalableTag<T> d;
  const Point strides = loop.z.strides;
  PieceSums<hn::ScalableTag<T>, 4> products(piece.xs);
  piece.for_each_row([&](Index y, Index z) HWY_ATTR {
    const T* values = loop.z.at(piece.first_owned, y, z);
    const T* r = loop.r.at(piece.first_owned, y, z);
    const T* p = loop.p.at(piece.first_owned, y, z);
    for_each_form<kDimensions>(loop.stencil->row(y, z), piece.xs, [&](const auto& chunks) HWY_ATTR {
      products.add(chunks, [&](Index x, auto& sums) HWY_ATTR {
        const auto applied = chunks.where_unknown(x, chunks.apply(values, strides, x));
        const auto residual = chunks.where_unknown(x, hn::LoadU(d, r + x));
        sums[0] = hn::MulAdd(hn::LoadU(d, values + x), residual, sums[0]);
        sums[1] = hn::MulAdd(hn::LoadU(d, values + x), applied, sums[1]);
        sums[2] = hn::MulAdd(hn::LoadU(d, p + x), residual, sums[2]);
        sums[3] = hn::MulAdd(hn::LoadU(d, p + x), applied, sums[3]);
      });
    });
  });
  products.add_to(*loop.sums);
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
HWY_INLINE void run_piece(const TakeStep<T>& loop, const Piece& piece) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<T, decltype(d)> narrow;
  const auto beta = hn::Set(narrow, static_cast<T>(loop.beta));
  const auto alpha = hn::Set(d, loop.alpha);
  LaneExtremes of_p(*loop.of_p);
  LaneExtremes of_u(*loop.of_u);
  piece.for_each_row([&](Index y, Index z) HWY_ATTR {
    const T* values = loop.z.at(piece.first_owned, y, z);
    T* p = loop.p.at(piece.first_owned, y, z);
    double* u = loop.u.at(piece.first_owned, y, z);
    for_each_form<kDimensions>(loop.stencil->row(y, z), piece.xs, [&](const auto& chunks) HWY_ATTR {
      chunks.for_each_vector([&](Index x) HWY_ATTR {
        hn::StoreU(hn::MulAdd(beta, hn::LoadU(narrow, p + x), hn::LoadU(narrow, values + x)), narrow, p + x);
        const auto direction = load_as(d, p + x);
        const auto before = hn::LoadU(d, u + x);
        const auto after = chunks.where_unknown(x, hn::MulAdd(alpha, direction, before), before);
        hn::StoreU(after, d, u + x);
        of_p.include(chunks, x, direction);
        of_u.include(chunks, x, after);
      });
    });
  });
  *loop.of_p = of_p.total();
  *loop.of_u = of_u.total();
}

template <int kDimensions, class AnyLoop>
HWY_FLATTEN void run_pieces(const AnyLoop& loop, const Box& box) {
  const Index first = loop.stencil->owned()[0].begin;
  for_each_piece(box, {Piece::kWidth, kNodeGranule[1], kNodeGranule[2]}, [&](const Box& piece) HWY_ATTR {
    run_piece<kDimensions>(
        loop, {first, {piece[0].begin - first, piece[0].end - first}, Box::of({0, 1}, piece[1], piece[2])});
  });
}

void run_any_loop(const Loop& any, const Box& box) {
  const auto run = [&](const auto& loop) {
    loop.stencil->grid().dimensions == 2 ? run_pieces<2>(loop, box) : run_pieces<3>(loop, box);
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
  const int axis = shape[2] >= 8 * Index{context.threads()} ? 2 : shape[1] >= 8 * Index{context.threads()} ? 1 : 0;
  const Index unit = kNodeGranule[axis];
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
