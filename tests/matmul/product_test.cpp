// Every algorithm, type, shape, transpose and layout, against BLAS or exact arithmetic.
#include <doctest/doctest.h>

#include <cstdlib>

#include "halotile/error.hpp"
#include "tests/matmul/trial.hpp"

namespace halotile::matmul::testing {
namespace {

constexpr std::array kEveryAlgorithm{Algorithm::kAuto, Algorithm::kCannon, Algorithm::k25d,
                                     Algorithm::k3d,   Algorithm::kSumma,  Algorithm::k1d};

// HALOTILE_TRIALS asks for a longer run.
int trials() {
  const char* text = std::getenv("HALOTILE_TRIALS");  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? 24 : std::stoi(text);
}

Problem random_problem(Random& random) {
  const auto extent = [&] {
    const Index kind = random.between(0, 11);
    return kind == 0 ? 1 : kind < 3 ? random.between(0, 5) : random.between(6, 90);
  };
  Problem problem{extent(), extent(), extent()};
  problem.op_a = {random.flip(), random.flip()};
  problem.op_b = {random.flip(), random.flip()};
  problem.b_is_a = random.between(0, 3) == 0;
  if (problem.b_is_a) problem.n = problem.m;
  if (problem.b_is_a && problem.op_a.transpose == problem.op_b.transpose) problem.k = problem.m;
  return problem;
}

Options random_options(Random& random, Algorithm algorithm, int ranks) {
  Options options{.algorithm = algorithm, .fast = random.flip(), .check = true};
  options.reduce = {random.flip() ? ReduceMode::kMpi : ReduceMode::kTree, static_cast<int>(random.between(1, 3))};
  options.all_to_all = static_cast<AllToAll>(random.between(0, 3));
  if (algorithm != Algorithm::k1d && random.flip()) {
    const auto [rows, columns, layers] = random.process_grid(ranks);
    options.grid = algorithm == Algorithm::kCannon ? Grid{rows, columns * layers, 1} : Grid{rows, columns, layers};
  }
  return options;
}

template <class T>
T random_scalar(Random& random) {
  const auto whole = static_cast<int>(random.between(-2, 2));
  if constexpr (std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>) {
    return T(whole, random.flip() ? 0 : 0.5);
  } else {
    return static_cast<T>(whole);
  }
}

template <class T>
Report require_right(const Context& context, Multiplier& multiplier, const Trial<T>& trial,
                     Random* scramble = nullptr) {
  const auto outcome = trial.run(context, multiplier, scramble);
  INFO(describe(trial.problem, outcome.report));
  REQUIRE((context.rank() != 0 || trial.wrong_entries(outcome.c) == 0));
  REQUIRE(outcome.report.check.value_or(Check{}).passed());
  return outcome.report;
}

TEST_CASE_TEMPLATE("seeded products are right", T, float, double, std::complex<float>, std::complex<double>,
                   std::int64_t) {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Random random(100 * context.ranks() + static_cast<int>(kTypeOf<T>));
  for (int round = 0; round < trials(); ++round) {
    CAPTURE(round);
    const Options options = random_options(random, kEveryAlgorithm[round % kEveryAlgorithm.size()], context.ranks());
    Multiplier multiplier(context, options, random.between(0, 3) > 0 ? tiny_machine() : Machine{});
    // The second product takes over the work space and the communicators of the first.
    for (Random* scramble : {static_cast<Random*>(nullptr), &random}) {
      Trial<T> trial(random, random_problem(random), Index{1} << random.between(0, 26),
                     Index{1} << random.between(0, 26));
      trial.alpha = random.flip() ? T{1} : random_scalar<T>(random);
      trial.beta = random.flip() ? T{} : random_scalar<T>(random);
      require_right(context, multiplier, trial, scramble);
    }
  }
}

TEST_CASE_TEMPLATE("every instruction set is right", T, float, double, std::complex<double>, std::int64_t) {
  for (const std::string& simd : simd_targets()) {
    const Context context(MPI_COMM_WORLD, {.threads = 1, .simd = simd});
    Random random(5);
    for (const bool fast : {false, true}) {
      Multiplier multiplier(context, {.fast = fast}, tiny_machine());
      require_right(context, multiplier, Trial<T>(random, {.m = 61, .n = 139, .k = 67, .op_b = {fast, true}}));
    }
  }
}

TEST_CASE_TEMPLATE("Strassen's scheme is right three levels deep, and under a memory cap", T, float, double,
                   std::complex<double>, std::int64_t) {
  const Context context(MPI_COMM_SELF, {.threads = 2});
  Random random(Context(MPI_COMM_WORLD, {.threads = 1}).rank());  // each rank has a case of its own
  // Wide enough for the widest register tile, and with a rim on every side.
  const Index side = std::is_integral_v<T> ? 51 : 27;
  Trial<T> trial(random, {.m = side, .n = 301, .k = side + 2, .op_a = {random.flip()}, .op_b = {random.flip()}}, 9, 9);
  trial.alpha = -2;
  for (const int beta : {0, 3}) {
    trial.beta = static_cast<T>(beta);
    trial.problem.reads_c = beta != 0;
    Multiplier ample(context, {.fast = true, .check = true}, tiny_machine());
    CHECK(require_right(context, ample, trial).arithmetic.ends_with("3 Strassen levels"));
    const Index cap = ample.plan(trial.problem).choice.memory_bytes - 1;
    Multiplier capped(context, {.algorithm = Algorithm::k1d, .memory_bytes = cap, .fast = true, .check = true},
                      tiny_machine());
    CHECK(require_right(context, capped, trial).arithmetic.ends_with("2 Strassen levels"));
  }
}

TEST_CASE("a 3 x 3 product is right with every algorithm") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Random random(3);
  for (const Algorithm algorithm : kEveryAlgorithm) {
    Multiplier multiplier(context, {.algorithm = algorithm, .check = true});
    require_right(context, multiplier, Trial<double>(random, {3, 3, 3}));
  }
}

TEST_CASE("an empty product in any layout sends nothing") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Random random(4);
  for (const Algorithm algorithm : kEveryAlgorithm) {
    Multiplier multiplier(context, {.algorithm = algorithm});
    for (const Problem& problem : {Problem{40, 0, 30}, Problem{0, 40, 30}, Problem{40, 30, 0}}) {
      const Trial<double> trial(random, problem);
      const auto outcome = trial.run(context, multiplier, &random);
      CHECK((outcome.report.sent_bytes == 0 && trial.wrong_entries(outcome.c) == 0));
    }
  }
}

TEST_CASE_TEMPLATE("the bits do not depend on the threads, the work space or the run", T, double, std::complex<float>) {
  const Problem gram{.m = 70, .n = 70, .k = 90, .op_b = {.transpose = true}, .b_is_a = true};
  for (const Problem& problem :
       {Problem{101, 92, 120}, Problem{3, 4, 17000}, Problem{700, 1, 40}, Problem{1, 700, 40}, gram}) {
    Random random(8);
    Trial<T> trial(random, problem);
    trial.alpha = trial.c(0, 0);
    trial.beta = 0.75;
    for (const bool fast : {false, true}) {
      std::vector<T> first;
      for (const int threads : {1, 2, 3, 3}) {
        const Context context(MPI_COMM_WORLD, {.threads = threads});
        Multiplier multiplier(context, {.fast = fast}, tiny_machine());
        const Whole<T> c = trial.run(context, multiplier).c;
        if (first.empty()) REQUIRE((context.rank() != 0 || trial.wrong_entries(c) == 0));
        if (first.empty()) first = c.entries;
        REQUIRE((c.entries == first));
      }
    }
  }
}

TEST_CASE("a C that changes its storage order between calls is still right") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Random random(9);
  const Trial<double> trial(random, {20, 30, 10});
  Multiplier multiplier(context, {.algorithm = Algorithm::kCannon});
  const Plan plan = multiplier.plan(trial.problem);
  const Share<double> a(context, trial.a, plan.a, true, 0);
  const Share<double> b(context, trial.b, plan.b, true, 0);
  for (const bool by_rows : {true, false}) {
    const Share<double> c(context, trial.c, plan.c, by_rows, 1);
    multiplier.multiply(Product<double>{a.ref(), b.ref(), c.ref()});
    CHECK(trial.wrong_entries(c.gather(context)) == 0);
  }
}

TEST_CASE("shapes that do not match are refused on every rank") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Array<double> a(context, Layout::on_rank({3, 2, 1}, 0));
  Array<double> c(context, Layout::on_rank({3, 2, 1}, 0));
  CHECK_THROWS_WITH_AS(multiply(context, Product<double>{a.cref(), a.cref(), c.ref()}),
                       "the shapes do not match: op(A) is 2 x 3, op(B) is 2 x 3 and C is 2 x 3", InputError);
}

TEST_CASE("trace and frobenius hold in any layout and range") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const Layout layout = Layout::matrix(AxisSplit::cyclic(3, context.ranks()), AxisSplit::blocks(2, 1));
  for (const double unit : {1.0, 1e300, 1e-300}) {
    const Whole<std::complex<double>> whole{3, 2, {{unit, 2 * unit}, 2 * unit, 0, -4 * unit, 0, {0, 12 * unit}}};
    const Share<std::complex<double>> matrix(context, whole, layout, false, 1);
    CHECK(trace<std::complex<double>>(context, matrix.ref()) / unit == doctest::Approx(-3).epsilon(1e-14));
    CHECK(frobenius<std::complex<double>>(context, matrix.ref()) / unit == doctest::Approx(13).epsilon(1e-14));
  }
}

}  // namespace
}  // namespace halotile::matmul::testing
