// NaN, infinity, the limits of exact integers, and the self-check.
#include <doctest/doctest.h>

#include <limits>

#include "halotile/error.hpp"
#include "solvers/matmul/self_check.hpp"
#include "tests/matmul/trial.hpp"

namespace halotile::matmul::testing {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST_CASE("NaN and infinity spread as in BLAS and pass the check") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Random random(1);
  Trial<double> trial(random, {40, 50, 60});
  trial.a(3, 7) = kNan;
  trial.a(20, 0) = kInfinity;
  trial.b(59, 11) = -kInfinity;
  trial.b(0, 49) = 0;
  trial.c(30, 30) = kNan;
  for (const double beta : {0.0, 2.0}) {
    for (const bool fast : {false, true}) {
      trial.beta = beta;
      Multiplier multiplier(context, {.algorithm = Algorithm::k25d, .fast = fast, .check = true}, tiny_machine());
      const auto [c, report] = trial.run(context, multiplier);
      CHECK(trial.wrong_entries(c) == 0);
      CHECK(std::isnan(c(30, 30)) == (beta != 0));
      CHECK(report.check->passed());
    }
  }
}

TEST_CASE("alpha = 0 reads neither A nor B, and beta = 0 not C") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Random random(2);
  Trial<double> trial(random, {30, 30, 30});
  std::ranges::fill(trial.c.entries, kNan);
  Multiplier multiplier(context, {.fast = true, .check = true}, tiny_machine());
  CHECK(trial.wrong_entries(trial.run(context, multiplier).c) == 0);
  trial.alpha = 0;
  trial.a(0, 0) = kNan;
  const auto [c, report] = trial.run(context, multiplier);
  CHECK(std::ranges::count(c.entries, 0.0) == 900);
  CHECK(report.check->passed());
}

TEST_CASE("integers are exact at the edge of each arithmetic") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Multiplier multiplier(context, {.algorithm = Algorithm::k1d, .check = true}, {.strassen_side = 6});
  Random random(4);
  const auto require_exact = [&](Index a, Index b, Index k) {
    CAPTURE(a);
    // Signs by quadrant make the sums of two of Strassen's levels as large as they can be on each rank.
    constexpr Index kRows = 24;
    constexpr Index kColumns = 128;
    Trial<std::int64_t> trial(random, {kRows * context.ranks(), kColumns, k});
    for (Index p = 0; p < k; ++p) {
      for (Index i = 0; i < trial.a.rows; ++i) trial.a(i, p) = i % kRows < kRows / 2 ? -a : a;
      for (Index j = 0; j < kColumns; ++j) trial.b(p, j) = (p < k / 2) == (j < kColumns / 2) ? b : -b;
    }
    trial.b(0, 0) = 0;  // or all terms would cancel
    const auto outcome = trial.run(context, multiplier);
    REQUIRE((context.rank() != 0 || outcome.c.entries == trial.expected().entries));
    return outcome.report.arithmetic;
  };
  CHECK(require_exact(480, 480, 1200) == "exact in int16, 2 Strassen levels");
  CHECK(require_exact(4095, 7, 128) == "exact in int16, 2 Strassen levels");
  CHECK(require_exact(4096, 7, 128) == "exact in int16, 1 Strassen level");
  const Index most = std::numeric_limits<Index>::max() / 128;
  for (const auto& [a, b] : std::vector<std::pair<Index, Index>>{{5792, 5792},
                                                                 {5793, 5793},
                                                                 {32767, 1},
                                                                 {32768, 1},
                                                                 {1 << 23, 1 << 23},
                                                                 {(1 << 28) - 1, 1 << 28},
                                                                 {1, most},
                                                                 {most / 3, 3}}) {
    require_exact(a, b, 128);
  }
}

TEST_CASE("an integer product that could overflow is refused") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Multiplier multiplier(context);
  Random random(5);
  Trial<std::int64_t> trial(random, {5, 5, 4}, 1, 1);
  trial.a(4, 3) = Index{1} << 30;
  trial.b(0, 2) = -(Index{1} << 30);
  trial.beta = -1;
  trial.c(1, 1) = (Index{1} << 62) - 1;
  CHECK((trial.run(context, multiplier).c.entries == trial.expected().entries));
  trial.c(1, 1) += 1;
  CHECK_THROWS_WITH_AS(trial.run(context, multiplier), doctest::Contains("reaches 2^63"), InputError);
}

// What the self-check says of the right answer, after `spoil` has been at it.
template <class T>
bool passes(const Context& context, const Trial<T>& trial, const std::function<void(Whole<T>&)>& spoil) {
  const Plan layouts = plan(trial.problem, machine_like_this(context.ranks(), 1), {.algorithm = Algorithm::kCannon});
  Whole<T> result = trial.expected();
  spoil(result);
  const Share<T> a(context, trial.a, layouts.a, true, 0);
  const Share<T> b(context, trial.b, layouts.b, false, 0);
  const Share<T> c(context, result, layouts.c, true, 0);
  SelfCheck<T> check(context, {a.ref(), b.ref(), c.ref(), 1, 0, false, false}, {.depth = 1300});
  return check.verdict(c.ref()).passed();
}

TEST_CASE_TEMPLATE("the self-check catches one wrong tile", T, float, std::int64_t) {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Random random(6);
  Trial<T> trial(random, {12, 40, 2000});
  if constexpr (std::is_floating_point_v<T>) trial.b(5, 39) = std::numeric_limits<T>::quiet_NaN();
  CHECK(passes<T>(context, trial, [](Whole<T>& /*c*/) {}));
  CHECK_FALSE(passes<T>(context, trial, [](Whole<T>& c) {
    for_each_point(Box::of({8, 16}, {6, 12}), [&](Point p) { c(p[1], p[0]) = 0; });
  }));
  CHECK_FALSE(passes<T>(context, trial, [](Whole<T>& c) { c(2, 2) = std::numeric_limits<T>::quiet_NaN(); }));
}

TEST_CASE("the self-check passes products that are badly scaled, or round one way") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Random random(7);
  Trial<float> scaled(random, {40, 40, 40});
  for_each_point(Box::of({0, 40}, {0, 40}), [&](Point p) {
    scaled.a(p[1], p[0]) *= std::pow(10.0F, static_cast<float>(p[1] - 25));
    scaled.b(p[1], p[0]) *= std::pow(10.0F, static_cast<float>(p[0] - 25));
  });
  Trial<float> constant(random, {2, 2, 30000});
  std::ranges::fill(constant.a.entries, 0.1F);
  std::ranges::fill(constant.b.entries, 0.7F);
  for (const bool fast : {false, true}) {
    Multiplier multiplier(context, {.fast = fast, .check = true}, tiny_machine());
    CHECK(scaled.run(context, multiplier).report.check->passed());
    CHECK(constant.run(context, multiplier).report.check->passed());
  }
}

}  // namespace
}  // namespace halotile::matmul::testing
