// The planner's choices, and its predictions against what a run counts.
#include <doctest/doctest.h>

#include <cmath>

#include "halotile/error.hpp"
#include "tests/matmul/trial.hpp"

namespace halotile::matmul::testing {
namespace {

// Tests without communication run once, with the single rank.
bool is_alone() { return Context(MPI_COMM_WORLD, {.threads = 1}).ranks() == 1; }

struct Measured {
  Choice planned;
  double memory_bytes;
  double sent_bytes;
};

template <class T>
Measured measure(const Context& context, Problem problem, const Options& options) {
  problem.type = kTypeOf<T>;
  const Index before = memory_use().current_bytes;
  reset_peak_memory();
  Multiplier multiplier(context, options, tiny_machine());
  const Plan plan = multiplier.plan(problem);
  Array<T> a(context, plan.a);
  Array<T> b = problem.b_is_a ? Array<T>() : Array<T>(context, plan.b);
  Array<T> c(context, plan.c);
  for (Array<T>* operand : {&a, &b}) std::fill_n(operand->data(), operand->box().volume(), T{1});
  const Report report = multiplier.multiply(Product<T>{
      a.cref(), b.cref(), c.ref(), T{1}, static_cast<T>(problem.reads_c), problem.op_a, problem.op_b, problem.b_is_a});
  CHECK((report.algorithm == plan.choice.algorithm && report.grid == plan.choice.grid));
  CHECK(report.check.value_or(Check{}).passed());
  return {plan.choice, static_cast<double>(context.max(memory_use().peak_bytes - before)),
          static_cast<double>(context.max(report.sent_bytes))};
}

TEST_CASE_TEMPLATE("a plan's traffic and memory are those of the run", T, double, std::int64_t) {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  const Problem gram{.m = 150, .n = 150, .k = 333, .op_a = {.transpose = true}, .b_is_a = true, .reads_c = true};
  const Problem square{.m = 131, .n = 131, .k = 131, .b_is_a = true};
  for (const Problem& problem : {Problem{203, 171, 190}, Problem{20, 30, 3001}, gram, square}) {
    for (int algorithm = 0; algorithm < 6; ++algorithm) {
      CAPTURE(problem.m);
      CAPTURE(algorithm);
      const auto [planned, memory, sent] =
          measure<T>(context, problem, {.algorithm = static_cast<Algorithm>(algorithm), .check = algorithm % 2 == 0});
      CHECK(planned.sent_bytes == sent);
      CHECK(planned.memory_bytes >= memory);
      CHECK(planned.memory_bytes <= 1.1 * memory);
    }
  }
}

TEST_CASE("a run stays within any cap that is accepted") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const Problem problem{.m = 300, .n = 280, .k = 310, .op_a = {.transpose = true}};
  Options options{.fast = true, .check = true};
  const auto ample = static_cast<Index>(measure<double>(context, problem, options).memory_bytes);
  int accepted = 0;
  for (options.memory_bytes = ample; accepted < 30; options.memory_bytes -= options.memory_bytes / 6, ++accepted) {
    try {
      const double used = measure<double>(context, problem, options).memory_bytes;
      CHECK(used <= options.memory_bytes);
    } catch (const InputError& error) {
      CHECK(error.what() == doctest::Contains("the product needs at least"));
      break;
    }
  }
  CHECK(accepted >= 3);
  CHECK(options.memory_bytes < 2 * 8 * (300 * 280 + 580 * 310) / context.ranks());
}

TEST_CASE("large products come close to the least traffic") {
  if (!is_alone()) return;
  for (const int ranks : {512, 1000, 3072, 4099}) {
    CAPTURE(ranks);
    const Plan chosen = plan({50000, 50000, 50000}, {.ranks = ranks});
    const double ratio = static_cast<double>(chosen.choice.sent_bytes) / (8 * 3 * std::pow(1.25e14 / ranks, 2.0 / 3));
    CHECK((ratio > 1 / 1.2 && ratio < 1.2));
    CHECK(chosen.lower_bound_bytes <= chosen.choice.sent_bytes);
    CHECK(chosen.idle_ranks == ranks - chosen.choice.grid.ranks());
  }
}

TEST_CASE("the grid follows the shape and the cap") {
  if (!is_alone()) return;
  CHECK(plan({256, 256, 200000}, {.ranks = 8}).choice.grid == Grid{1, 1, 8});
  CHECK(plan({100000, 100, 100}, {.ranks = 8}).choice.grid == Grid{8, 1, 1});
  CHECK(plan({8, 8, 8}, {.ranks = 64}).idle_ranks == 63);
  CHECK(plan({7500, 7500, 7500}, {.ranks = 27}, {.algorithm = Algorithm::k3d}).choice.grid == Grid{3, 3, 3});
  CHECK(plan({7500, 7500, 7500}, {.ranks = 32}, {.algorithm = Algorithm::k25d, .layers = 2}).choice.grid ==
        Grid{4, 4, 2});

  const Problem large{50000, 50000, 50000};
  const Plan ample = plan(large, {.ranks = 512});
  const Plan tight = plan(large, {.ranks = 512}, {.memory_bytes = Index{150} << 20});
  CHECK(tight.choice.memory_bytes <= Index{150} << 20);
  CHECK(tight.choice.grid.layers < ample.choice.grid.layers);
  CHECK(plan({1000000, 1000000, 1000000}, {.ranks = 1000000}).idle_ranks < 10000);
}

TEST_CASE("options that contradict each other are refused") {
  const auto refuses = [](const Options& options, const char* words) {
    CHECK_THROWS_WITH_AS(static_cast<void>(plan({9, 9, 9}, {.ranks = 4}, options)), doctest::Contains(words),
                         InputError);
  };
  refuses({.algorithm = Algorithm::kCannon, .layers = 2}, "choose 2.5d");
  refuses({.algorithm = Algorithm::k1d, .grid = Grid{2, 2, 1}}, "one column");
  refuses({.grid = Grid{2, 2, 2}}, "more ranks than the 4");
  refuses({.layers = 5}, "5 layers need more ranks");
  refuses({.grid = Grid{2, 1, 1}, .layers = 2}, "does not have 2 layers");
  refuses({.memory_bytes = 100}, "needs at least");
}

}  // namespace
}  // namespace halotile::matmul::testing
