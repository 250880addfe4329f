#include "solvers/laplace/jacobi/jacobi.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "tests/sweep/plain_problem.hpp"

namespace halotile::laplace::testing {
namespace {

struct State {
  Field u;
  Course course{};
  Ending ending{};
};

// Goes on from `state` on a random layout.
State solve(Random& random, const PlainProblem& problem, Options options, State state, const Hooks& hooks = {}) {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  const NodeGrid grid = problem.grid(problem.draw_processes(random, context.ranks()));
  options.halo_depth = random.flip() ? 0 : static_cast<int>(random.between(3, 20));
  Array<double> u = problem.array<double>(context, grid, 1, state.u);
  state.ending = solve_by_jacobi(context, problem.system(context, grid), u, options, state.course, hooks);
  state.u = problem.gather(context, u);
  return state;
}

// Its faces hold u = x + 2 y, which is then the exact answer.
PlainProblem ramp(const Point& nodes, Field* exact = nullptr) {
  PlainProblem problem(nodes);
  Field answer(product(nodes));
  for_each_point(Box::of_shape(nodes), [&](const Point& node) {
    const Index i = problem.index(node);
    answer[i] = static_cast<double>(node[0] + 2 * node[1]);
    problem.initial[i] = answer[i] * (1 - problem.unknown[i]);
  });
  if (exact != nullptr) *exact = answer;
  return problem;
}

bool same_history(const Course& a, const Course& b) {
  return std::ranges::equal(a.history, b.history, [](const Measurement& p, const Measurement& q) {
    return p.iteration == q.iteration && p.measure == q.measure && p.guessed == q.guessed;
  });
}

}  // namespace

TEST_CASE("stop = count does exactly that many sweeps") {
  Random random(1);
  for (const Index sweeps : {0, 1, 33, 70}) {
    const PlainProblem problem = PlainProblem::draw(random, {40, 14, sweeps == 33 ? 6 : 1});
    Field expected = problem.initial;
    for (Index sweep = 0; sweep < sweeps; ++sweep) expected = problem.sweep(expected, 0.8);
    const State end =
        solve(random, problem, {.stop = Stop::kCount, .max_iterations = sweeps, .weight = 0.8}, {problem.initial});
    CHECK(end.ending.outcome == Outcome::kConverged);
    CHECK(end.course.iterations == sweeps);
    CHECK(largest_difference(end.u, expected) < 1e-12);
  }
}

TEST_CASE("stop = change ends on the sweep where a plain loop does") {
  Random random(2);
  for (int trial = 0; trial < 8; ++trial) {
    CAPTURE(trial);
    PlainProblem problem = ramp({random.between(5, 36), random.between(5, 20), trial % 3 == 0 ? 6 : 1});
    if (trial % 2 == 1) {  // the change stays level until the faces are felt, which no rate foretells
      std::ranges::fill(problem.initial, 0);
      std::ranges::fill(problem.rhs, 1);
    }
    const double tolerance = trial == 0 ? 1e3 : std::pow(10, random.real(-5, -0.6));
    Field expected = problem.initial;
    Index sweeps = 0;
    double change = std::numeric_limits<double>::infinity();
    for (; change > tolerance; ++sweeps) {
      const Field next = problem.sweep(expected, 1);
      change = largest_difference(next, expected);
      expected = next;
    }
    Index latest_seen = 0;
    const Hooks hooks{.monitor = [&](const Progress& progress) {
      latest_seen = std::max(latest_seen, progress.iteration);
      return Next::kContinue;
    }};
    const State end = solve(random, problem, {.stop = Stop::kChange, .tolerance = tolerance}, {problem.initial}, hooks);
    CHECK(end.course.iterations == sweeps);
    CHECK(std::abs(end.ending.change - change) < 1e-12);
    CHECK(largest_difference(end.u, expected) < 1e-11);
    CHECK(latest_seen < sweeps);
  }
}

TEST_CASE("it does so too where rounding makes the change rise and fall") {
  Random random(3);
  const PlainProblem problem = ramp({9, 8, 1});
  const Context alone(MPI_COMM_SELF, {.threads = 1});
  const NodeGrid grid = problem.grid({1, 1, 1});
  const System system = problem.system(alone, grid);
  constexpr double kTolerance = 4e-15;
  Array<double> u = problem.array<double>(alone, grid, 1, problem.initial);
  Course course;
  while (solve_by_jacobi(alone, system, u, {.stop = Stop::kCount, .max_iterations = course.iterations + 1}, course, {})
             .change > kTolerance) {
  }
  const State end = solve(random, problem, {.stop = Stop::kChange, .tolerance = kTolerance}, {problem.initial});
  CHECK(end.course.iterations == course.iterations);
  CHECK(same_bits(end.u, problem.gather(alone, u)));
}

TEST_CASE("each rule is met, and a run that is stopped and goes on elsewhere ends with the same bits") {
  Random random(4);
  Field exact;
  const PlainProblem problem = ramp({34, 9, 1}, &exact);
  for (const Stop stop : {Stop::kError, Stop::kResidual, Stop::kChange}) {
    CAPTURE(static_cast<int>(stop));
    const State straight = solve(random, problem, {.stop = stop}, {problem.initial});
    CHECK(straight.ending.outcome == Outcome::kConverged);
    CHECK(straight.course.history.back().measure <= kDefaultTolerance);
    CHECK(largest_difference(straight.u, exact) / exact.back() < (stop == Stop::kError ? 1.2e-10 : 1e-8));

    State state = solve(random, problem, {.stop = stop, .max_iterations = 77}, {problem.initial});
    CHECK(state.ending.outcome == Outcome::kMaxIterations);
    const Hooks stopper{
        .monitor = [](const Progress& now) { return now.iteration > 200 ? Next::kStop : Next::kContinue; }};
    state = solve(random, problem, {.stop = stop}, state, stopper);
    CHECK(state.ending.outcome == Outcome::kStopped);
    state = solve(random, problem, {.stop = stop}, state);
    CHECK(same_history(state.course, straight.course));
    CHECK(same_bits(state.u, straight.u));
  }
}

TEST_CASE("stop = error is not fooled by a slow mode that hides under a fast one") {
  Random random(5);
  PlainProblem problem({12, 8, 1}, {false, true, false});
  for_each_point(Box::of_shape(problem.nodes), [&](const Point& node) {
    if (node[0] == 3 || node[0] == 7) problem.link[0][problem.index(node)] = 1e-13;
    if (node[0] == 11) problem.initial[problem.index(node)] = 1;
  });
  const State end = solve(random, problem, {.max_iterations = 600, .weight = 0.9}, {problem.initial});
  CHECK(end.ending.outcome != Outcome::kConverged);
}

TEST_CASE("stop = error neither gives up nor runs on where the values lie far from zero") {
  Random random(10);
  Field exact;
  PlainProblem problem = ramp({25, 25, 1}, &exact);
  for (const double offset : {1e3, 1e5, 1e7}) {
    CAPTURE(offset);
    Field start = problem.initial;
    for (std::size_t i = 0; i < start.size(); ++i) start[i] += offset * (1 - problem.unknown[i]);
    const State end = solve(random, problem, {.tolerance = 1e-7}, {start});
    CHECK(end.ending.outcome == Outcome::kConverged);
    // The slowest mode starts at 1.6 times the offset, and falls by cos(pi / 24) a sweep.
    const double needed = std::log(1e-7 * exact.back() / (1.6 * offset)) / std::log(std::cos(std::numbers::pi / 24));
    CHECK(static_cast<double>(end.course.iterations) == doctest::Approx(needed).epsilon(0.05));
  }
}

TEST_CASE("a run that rounding stops ends, and fails only if the tolerance was asked for") {
  Random random(6);
  PlainProblem problem = ramp({9, 8, 1});
  for (double& value : problem.initial) value = std::sqrt(value) * 1e9;
  const Options tight{.stop = Stop::kResidual, .tolerance = 1e-30};
  CHECK(solve(random, problem, tight, {problem.initial}).ending.outcome == Outcome::kStagnated);
  CHECK(solve(random, problem, {.stop = Stop::kChange}, {problem.initial}).ending.outcome == Outcome::kConverged);
}

TEST_CASE("a run ends too if odd and even sweeps stall far apart") {
  Random random(9);
  PlainProblem problem({40, 40, 1});
  for_each_point(Box::of_shape(problem.nodes), [&](const Point& node) {
    const Index i = problem.index(node);
    problem.initial[i] = 1.5 + problem.unknown[i] * ((node[0] + node[1]) % 2 == 0 ? 1e-12 : -1e-12);
  });
  const Options options{.stop = Stop::kChange, .tolerance = 1e-16, .max_iterations = 100000};
  const State end = solve(random, problem, options, {problem.initial});
  CHECK(end.ending.outcome == Outcome::kStagnated);
  CHECK(end.ending.change > 1e-14);
}

TEST_CASE("values that overflow never count as converged") {
  Random random(7);
  PlainProblem problem({20, 8, 1});
  std::ranges::fill(problem.rhs, std::numeric_limits<double>::max());
  CHECK(solve(random, problem, {.stop = Stop::kChange}, {problem.initial}).ending.outcome == Outcome::kStagnated);
}

TEST_CASE("sweeps leave no denormal numbers, and the caller's arithmetic as it was") {
  Random random(8);
  PlainProblem problem({60, 5, 1});
  problem.initial[problem.index({0, 2, 0})] = 1e-295;
  const State end = solve(random, problem, {.stop = Stop::kCount, .max_iterations = 50}, {problem.initial});
  CHECK(std::ranges::none_of(end.u, [](double value) { return std::fpclassify(value) == FP_SUBNORMAL; }));
  const volatile double smallest = std::numeric_limits<double>::min();
  CHECK(std::fpclassify(smallest / 2) == FP_SUBNORMAL);
}

}  // namespace halotile::laplace::testing
