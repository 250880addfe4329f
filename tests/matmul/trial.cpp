#include "tests/matmul/trial.hpp"

#include <cblas.h>
#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "solvers/matmul/local/factor.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::matmul::testing {
namespace {

using Reference = std::complex<double>;

constexpr int kGapValue = -77;

template <class T>
Whole<T> random_whole(Random& random, Index rows, Index columns, bool transposed, Index largest) {
  Whole<T> whole{transposed ? columns : rows, transposed ? rows : columns};
  for (T& entry : whole.entries) {
    if constexpr (std::is_integral_v<T>) {
      entry = random.between(-largest, largest);
    } else if constexpr (kIsComplex<T>) {
      entry = static_cast<T>(Reference{random.real(-1, 1), random.real(-1, 1)});
    } else {
      entry = static_cast<T>(random.real(-1, 1));
    }
  }
  return whole;
}

// Blocks or block-cyclic, over some of the ranks in any order.
Layout random_layout(Random& random, Index rows, Index columns, int ranks) {
  const auto down = static_cast<int>(random.between(1, ranks));
  const int across = ranks / down;
  std::vector<int> order(ranks);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + random.between(0, ranks - 1), order.end());
  order.resize(static_cast<std::size_t>(down) * across);
  return Layout::matrix(random.split(rows, down, random.flip()), random.split(columns, across, random.flip()), order);
}

// As ScaLAPACK's callers have them: one grid and block size for all three.
std::array<Layout, 3> block_cyclic_layouts(Random& random, const std::array<Point, 3>& shapes, int ranks) {
  const auto down = static_cast<int>(random.between(1, ranks));
  const Index block = random.between(1, 12);
  std::array<Layout, 3> layouts;
  for (int i = 0; i < 3; ++i) {
    layouts[i] = Layout::matrix(AxisSplit::cyclic(shapes[i][1], down, block),
                                AxisSplit::cyclic(shapes[i][0], ranks / down, block));
  }
  return layouts;
}

template <class To, class T>
std::vector<To> applied(const Whole<T>& stored, Op op) {
  std::vector<To> result(stored.entries.size());
  for (Index i = 0; i < stored.rows; ++i) {
    for (Index j = 0; j < stored.columns; ++j) {
      result[op.transpose ? j * stored.rows + i : i * stored.columns + j] =
          static_cast<To>(conjugate_if(op.conjugate, stored(i, j)));
    }
  }
  return result;
}

}  // namespace

template <class T>
Share<T>::Share(const Context& context, const Whole<T>& whole, const Layout& layout, bool by_rows, Index gap) {
  const Point shape = layout.local_shape(context.rank());
  const Index leading = std::max<Index>(shape[by_rows ? 0 : 1] + gap, 1);
  storage_.assign(leading * shape[by_rows ? 1 : 0], static_cast<T>(kGapValue));
  ref_ = by_rows ? ArrayRef<T>::row_major(context, layout, storage_.data(), leading)
                 : ArrayRef<T>::column_major(context, layout, storage_.data(), leading);
  const View<T> own = ref_.owned();
  for_each_point(own.box, [&](const Point& p) {
    const Point global = layout.is_cyclic() ? layout.global(context.rank(), p) : p;
    own[p] = whole(global[1], global[0]);
  });
  at_first_ = storage_;
}

template <class T>
Whole<T> Share<T>::gather(const Context& context) const {
  Whole<T> whole{ref_.layout.rows(), ref_.layout.columns()};
  const View<T> own = ref_.owned();
  for_each_point(own.box, [&](const Point& p) {
    const Point global = ref_.layout.global(context.rank(), p);
    whole(global[1], global[0]) = own[p];
  });
  all_reduce(context, std::as_writable_bytes(std::span(whole.entries)), MPI_BOR);
  return whole;
}

template <class T>
bool Share<T>::is_unchanged() const {
  return std::ranges::equal(std::as_bytes(std::span(storage_)), std::as_bytes(std::span(at_first_)));
}

template <class T>
bool Share<T>::gaps_are_unchanged() const {
  return std::ranges::count(storage_, static_cast<T>(kGapValue)) >= std::ssize(storage_) - ref_.owned().box.volume();
}

template <class T>
Trial<T>::Trial(Random& random, const Problem& shape, Index largest_a, Index largest_b)
    : problem(shape),
      a(random_whole<T>(random, shape.m, shape.k, shape.op_a.transpose, largest_a)),
      b(shape.b_is_a ? a : random_whole<T>(random, shape.k, shape.n, shape.op_b.transpose, largest_b)),
      c(random_whole<T>(random, shape.m, shape.n, false, 99)) {
  problem.type = kTypeOf<T>;
}

template <class T>
typename Trial<T>::Outcome Trial<T>::run(const Context& context, Multiplier& multiplier, Random* scramble) const {
  Problem asked = problem;
  asked.reads_c = beta != T{};
  const Plan plan = multiplier.plan(asked);
  std::array layouts{plan.a, plan.b, plan.c};
  if (scramble != nullptr && scramble->flip()) {
    layouts = block_cyclic_layouts(*scramble, {plan.a.shape(), plan.b.shape(), plan.c.shape()}, context.ranks());
  } else if (scramble != nullptr) {
    for (Layout& layout : layouts) layout = random_layout(*scramble, layout.rows(), layout.columns(), context.ranks());
  }
  const auto by_rows = [&] { return scramble == nullptr || scramble->flip(); };
  const Index gap = scramble == nullptr ? 0 : scramble->between(0, 3);
  const Share<T> own_a(context, a, layouts[0], by_rows(), gap);
  const Share<T> own_b(context, b, layouts[1], by_rows(), gap);
  const Share<T> own_c(context, c, layouts[2], by_rows(), gap);

  const Report report = multiplier.multiply(
      Product<T>{own_a.ref(), own_b.ref(), own_c.ref(), alpha, beta, problem.op_a, problem.op_b, problem.b_is_a});
  CHECK((own_a.is_unchanged() && own_b.is_unchanged() && own_c.gaps_are_unchanged()));
  return {own_c.gather(context), report};
}

template <class T>
Whole<T> Trial<T>::expected() const {
  const auto [m, n, k] =
      std::array{static_cast<int>(problem.m), static_cast<int>(problem.n), static_cast<int>(problem.k)};
  using Wide = std::conditional_t<std::is_integral_v<T>, T, std::conditional_t<kIsComplex<T>, Reference, double>>;
  const std::vector<Wide> left = applied<Wide>(a, problem.op_a);
  const std::vector<Wide> right = applied<Wide>(b, problem.op_b);
  std::vector<Wide> sums(c.entries.size());
  const Wide one = 1;
  if constexpr (std::is_integral_v<T>) {
    T* sum = sums.data();
    for (const T* row = left.data(); k > 0 && row != left.data() + left.size(); row += k, sum += n) {
      const T* entry = right.data();
      for (int p = 0; p < k; ++p) {
        for (int j = 0; j < n; ++j) sum[j] += row[p] * *entry++;
      }
    }
  } else if (m * n * k > 0) {
    if constexpr (kIsComplex<T>) {
      cblas_zgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, &one, left.data(), k, right.data(), n, &one,
                  sums.data(), n);
    } else {
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, one, left.data(), k, right.data(), n, one,
                  sums.data(), n);
    }
  }
  Whole<T> result{m, n};
  for (std::size_t i = 0; i < sums.size(); ++i) {
    result.entries[i] =
        static_cast<T>((alpha == T{} ? Wide{} : static_cast<Wide>(alpha) * sums[i]) +
                       (beta == T{} ? Wide{} : static_cast<Wide>(beta) * static_cast<Wide>(c.entries[i])));
  }
  return result;
}

template <class T>
Index Trial<T>::wrong_entries(const Whole<T>& found) const {
  const Whole<T> right = expected();
  // For entries and scalars of about 1, with room for Strassen's levels.
  const double tolerance = 100 * std::numeric_limits<RealOf<T>>::epsilon() * static_cast<double>(problem.k + 4);
  Index wrong = 0;
  for (std::size_t i = 0; i < right.entries.size(); ++i) {
    const T ours = found.entries[i];
    const T theirs = right.entries[i];
    const bool alike = ours == theirs || (std::isnan(std::real(ours)) && std::isnan(std::real(theirs)));
    if (!alike && !(std::abs(ours - theirs) <= tolerance)) ++wrong;
  }
  return wrong;
}

Machine tiny_machine() { return {.caches = {2048, 8192, 32768}, .flops = 1e8, .strassen_side = 4}; }

std::string describe(const Problem& problem, const Report& report) {
  std::string text(name_of(report.algorithm));
  for (const Index number : {Index{report.grid.rows}, Index{report.grid.columns}, Index{report.grid.layers}, problem.m,
                             problem.n, problem.k}) {
    text += " " + std::to_string(number);
  }
  return text + " (grid, m, n, k), " + report.arithmetic;
}

#define HALOTILE_INSTANTIATE_TRIAL(T) \
  template class Share<T>;            \
  template struct Trial<T>;
HALOTILE_FOR_EACH_ENTRY_TYPE(HALOTILE_INSTANTIATE_TRIAL)

}  // namespace halotile::matmul::testing
