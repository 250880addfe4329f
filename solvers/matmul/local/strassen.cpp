// The outer levels store their sums, so they take Winograd's form, which needs the fewest passes over C. The innermost
// level forms its sums while packing and adds each product to C from the micro-kernel's registers. It takes Strassen's
// own form, in which no sum has more than two terms.
#include "solvers/matmul/local/strassen.hpp"

#include <array>
#include <functional>
#include <optional>

#include "solvers/matmul/local/passes.hpp"

namespace halotile::matmul {
namespace {

// In the order 11, 12, 21, 22.
template <class K>
std::array<Corner<K>, 4> quadrants(Corner<K> whole, Index rows, Index depth) {
  return {whole, whole.moved(0, depth), whole.moved(rows, 0), whole.moved(rows, depth)};
}

template <class T>
std::array<Strided<T>, 4> quadrants(Strided<T> whole, Index rows, Index columns) {
  return {whole.block(0, 0, rows, columns), whole.block(0, columns, rows, columns), whole.block(rows, 0, rows, columns),
          whole.block(rows, columns, rows, columns)};
}

// Gives each thread the same share of every band of `band` rows, which are the rows that it has in the innermost
// products. They then stay in its caches from level to level.
void share_bands(const Crew& crew, Index rows, Index band, const std::function<void(Range)>& body) {
  crew.run_tasks(crew.threads, [&](Index task, int /*thread*/) {
    const Range share = even_share(band, crew.threads, task, 2);
    for (Index first = 0; first < rows; first += band) body({first + share.begin, first + share.end});
  });
}

// Room for one sum of quadrants at a time, which may have the sum before it as a term.
template <class K>
class StoredSum {
 public:
  StoredSum(const Crew& crew, Strided<K> place, Index band)
      : crew_(crew), place_(place), band_(band), factor_(place.as_const()) {}

  [[nodiscard]] Corner<K> value() const { return {&factor_}; }

  Corner<K> set(const FactorSum<K>& sum) {
    if (!place_.by_rows) {
      pack_matrix(crew_, sum, 0, 0, place_);
    } else {
      share_bands(crew_, place_.rows, band_, [&](Range rows) {
        pack_matrix({crew_.context, crew_.machine}, sum, rows.begin, 0,
                    place_.block(rows.begin, 0, rows.size(), place_.columns));
      });
    }
    return value();
  }

 private:
  const Crew& crew_;
  Strided<K> place_;
  Index band_;
  Factor<K> factor_;
};

// Winograd's products 3, 6, 7 and 5 lie in the quadrants of C. Leaves each lacking at most one product.
template <class T>
void mix_products(const Crew& crew, Strided<T> p1, const std::array<Strided<T>, 4>& c, Index band) {
  share_bands(crew, p1.rows, band, [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const T* first = p1.at(i, 0);
      T* c11 = c[0].at(i, 0);
      T* c12 = c[1].at(i, 0);
      T* c21 = c[2].at(i, 0);
      T* c22 = c[3].at(i, 0);
#pragma omp simd
      for (Index j = 0; j < p1.columns; ++j) {
        const T shared = plus(first[j], c12[j]);
        c12[j] = plus(plus(shared, c22[j]), c11[j]);
        c21[j] = plus(shared, c21[j]);
        c22[j] = plus(c21[j], c22[j]);
        c11[j] = first[j];
      }
    }
  });
}

template <class T, class K>
void recurse(const Crew& crew, const TiledProduct<T, K>& product, int levels, Room staging);

// For beta = 0, since C holds the partial results.
template <class T, class K>
void winograd_level(const Crew& crew, const TiledProduct<T, K>& product, int levels, Room staging) {
  const Dimensions size = product.size.over(2);
  const Target<T>& target = product.c.targets[0];
  const auto [a11, a12, a21, a22] = quadrants(product.a.first, size.m, size.k);
  const auto [b11, b21, b12, b22] = quadrants(product.b.first, size.n, size.k);
  const auto c = quadrants(target.block, size.m, size.n);
  const auto [c11, c12, c21, c22] = c;
  const auto multiply = [&](Corner<K> a, Corner<K> b, Strided<T> to, T beta, Room room) {
    recurse<T, K>(crew, {{a}, {b}, size, {{{{to, target.weight, beta}}}}, product.chunk_depth}, levels - 1, room);
  };

  const Index band = product.size.m >> levels;
  StoredSum<K> t(crew, staging.take_spread_matrix<K>(size.n, size.k, b11.factor->by_rows()), size.n);
  Room rest = staging;
  StoredSum<K> s(crew, rest.take_spread_matrix<K>(size.m, size.k, a11.factor->by_rows()), band);
  multiply(s.set(a11 - a21), t.set(b22 - b12), c21, 0, rest);
  multiply(s.set(a21 + a22), t.set(b12 - b11), c22, 0, rest);
  multiply(s.set(s.value() - a11), t.set(b22 - t.value()), c12, 0, rest);
  multiply(s.set(a12 - s.value()), b22, c11, 0, rest);

  rest = staging;
  const Strided<T> p1 = rest.take_spread_matrix<T>(size.m, size.n, true);
  multiply(a11, b11, p1, 0, rest);
  mix_products(crew, p1, c, band);
  multiply(a22, t.set(b21 - t.value()), c21, 1, staging);
  multiply(a12, b21, c11, 1, staging);
}

// What a product packs, to be fetched during the one before it, which is as large.
template <class T, class K>
Lookahead lookahead_for(const Machine& machine, const TiledProduct<T, K>& product) {
  const Dimensions size = product.size;
  const Index steps = size.m / kTileRows * (size.n / tile_columns(machine, sizeof(K))) * size.k / packed_depth<K>(1);
  Lookahead lookahead(steps * 7 / 8);  // since the end of a line wastes part of a turn
  const auto add = [&](const FactorSum<K>& sum, Index rows) {
    if (rows * size.k * Index{sizeof(K)} > machine.caches.l3_bytes / 8) return;  // it would not stay in the cache
    lookahead.add(sum.first.block(rows, size.k));
    if (sum.sign != 0) lookahead.add(sum.second.block(rows, size.k));
  };
  if (product.a.sign != 0) add(product.a, size.m);
  add(product.b, size.n);
  return lookahead;
}

// Computes these rows of each quadrant of C.
template <class T, class K>
void strassen_level(const Crew& crew, const TiledProduct<T, K>& product, Range rows) {
  const Dimensions size = product.size.over(2);
  const Target<T>& target = product.c.targets[0];
  const auto [a11, a12, a21, a22] = quadrants(product.a.first.moved(rows.begin, 0), size.m, size.k);
  const auto [b11, b21, b12, b22] = quadrants(product.b.first, size.n, size.k);
  const auto [c11, c12, c21, c22] = quadrants(target.block, size.m, size.n);
  const auto to = [&](Strided<T> c, T sign, T beta) {
    return Target<T>{c.block(rows.begin, 0, rows.size(), size.n), times(sign, target.weight), beta};
  };
  const auto begin = [&](Strided<T> c) { return to(c, 1, target.beta); };
  const auto add = [&](Strided<T> c) { return to(c, 1, 1); };
  const auto subtract = [&](Strided<T> c) { return to(c, -1, 1); };
  const auto term = [&](const FactorSum<K>& a, const FactorSum<K>& b, auto... c) {
    return TiledProduct<T, K>{a, b, {rows.size(), size.n, size.k}, {{c...}, sizeof...(c)}, product.chunk_depth};
  };
  std::array terms{term(a21 - a11, b11 + b12, begin(c22)),       term(a21 + a22, {b11}, begin(c21), subtract(c22)),
                   term({a22}, b21 - b11, begin(c11), add(c21)), term(a11 + a22, b11 + b22, add(c11), add(c22)),
                   term({a11}, b12 - b22, begin(c12), add(c22)), term(a11 + a12, {b22}, subtract(c11), add(c12)),
                   term(a12 - a22, b21 + b22, add(c11))};
  for (std::size_t i = 0; i < terms.size(); ++i) {
    std::optional<Lookahead> next;
    if (crew.threads == 1 && i + 1 < terms.size())
      terms[i].lookahead = &next.emplace(lookahead_for(*crew.machine, terms[i + 1]));
    multiply_tiles(crew, terms[i]);
  }
}

// For a size that can be halved `levels` times.
template <class T, class K>
void recurse(const Crew& crew, const TiledProduct<T, K>& product, int levels, Room staging) {
  const Index band = product.size.m >> levels;
  if (levels == 1) {
    // Given enough rows, each thread packs all of B for itself, which costs less than reading another core's cache.
    const bool apart =
        crew.threads <= crew.threads_with_room() && 3 * band >= crew.threads * crew.machine->strassen_side;
    if (!apart) return strassen_level(crew, product, {0, band});
    return crew.run_tasks(crew.threads, [&](Index task, int thread) {
      const Range rows = even_share(band, crew.threads, task, 2);
      if (!rows.empty()) strassen_level(crew.alone(thread), product, rows);
    });
  }
  const Target<T>& target = product.c.targets[0];
  if constexpr (!kIsComplex<T>) {
    if (target.beta == 0) return winograd_level(crew, product, levels, staging);
  }
  using Value = RealOf<T>;
  const Strided<Value> apart = staging.take_spread_matrix<Value>(product.size.m, product.size.n, true);
  winograd_level<Value, K>(crew, {product.a, product.b, product.size, {{{{apart, 1, 0}}}}, product.chunk_depth}, levels,
                           staging);
  add_to(crew, apart.as_const(), target);
}

// The terms of a product that lie in these ranges. Those before `depth` must have been added already.
template <class T, class K>
TiledProduct<T, K> section(TiledProduct<T, K> product, Range rows, Range columns, Range depth) {
  product.a.first = product.a.first.moved(rows.begin, depth.begin);
  product.b.first = product.b.first.moved(columns.begin, depth.begin);
  product.size = {rows.size(), columns.size(), depth.size()};
  Target<T>& target = product.c.targets[0];
  target.block = target.block.block(rows.begin, columns.begin, rows.size(), columns.size());
  if (depth.begin > 0) target.beta = 1;
  return product;
}

}  // namespace

template <class T, class K>
void multiply_strassen(const Crew& crew, const TiledProduct<T, K>& product, Recursion recursion, Room staging) {
  const Index cuts = recursion.cuts;
  const Dimensions piece = recursion.piece(*crew.machine, product.size, sizeof(K));
  const auto nth = [](Index index, Index length) { return Range{index * length, (index + 1) * length}; };
  for_each_point(Box::of({0, cuts}, {0, cuts}, {0, cuts}), [&](const Point& p) {
    recurse(crew, section(product, nth(p[2], piece.m), nth(p[1], piece.n), nth(p[0], piece.k)), recursion.levels,
            staging);
  });

  const auto multiply_rim = [&](Range rows, Range columns, Range depth) {
    if (rows.empty() || columns.empty() || depth.empty()) return;
    multiply_tiles(crew, section(product, rows, columns, depth));
  };
  const auto [m, n, k] = product.size;
  const Dimensions done{cuts * piece.m, cuts * piece.n, cuts * piece.k};
  multiply_rim({0, done.m}, {0, done.n}, {done.k, k});
  multiply_rim({0, done.m}, {done.n, n}, {0, k});
  multiply_rim({done.m, m}, {0, n}, {0, k});
}

// NOLINTBEGIN(bugprone-macro-parentheses): T and K are types
#define HALOTILE_INSTANTIATE_STRASSEN(T, K) \
  template void multiply_strassen(const Crew&, const TiledProduct<T, K>&, Recursion, Room);
// NOLINTEND(bugprone-macro-parentheses)
HALOTILE_FOR_EACH_REAL_ARITHMETIC(HALOTILE_INSTANTIATE_STRASSEN)

}  // namespace halotile::matmul
