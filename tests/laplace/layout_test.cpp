// Random problems give the same bits on any ranks, threads and process grid.

#include <doctest/doctest.h>

#include <cmath>
#include <cstdlib>

#include "halotile/laplace.hpp"
#include "tests/laplace/gather.hpp"
#include "tests/support/random.hpp"

namespace halotile::laplace {
namespace {

using testing::bits_of;
using testing::everywhere;
using testing::Random;

double noise(const Point& p, std::uint64_t seed) {
  const double wave = 43758.5453 * std::sin(static_cast<double>(dot(p, {127, 3119, 74747}) + seed));
  return wave - std::floor(wave);
}

Function ball(Random& random, bool flat) {
  const Position centre{random.real(0, 1), random.real(0, 1), flat ? 0 : random.real(0.3, 0.7)};
  return [centre, radius = random.real(0.25, 0.35)](double x, double y, double z) {
    return std::hypot(x - centre[0], y - centre[1], z - centre[2]) < radius;
  };
}

// A problem with the fields that it reads. Only their layouts depend on the context.
struct RandomProblem {
  RandomProblem(const Context& context, std::uint64_t seed) {
    Random random(seed);
    const bool flat = random.flip();
    Grid& grid = problem.grid;
    grid.cells = {random.between(30, flat ? 100 : 70), random.between(7, flat ? 30 : 10)};
    if (!flat) grid.cells.push_back(random.between(5, 8));
    for (int a = 0; a < grid.dimensions(); ++a) grid.periodic[a] = random.between(0, 2) == 0;

    Random layouts(seed + 1);
    const auto field = [&](const Point& shape, auto value_at) {
      Array<double> array(context, layouts.layout(shape, context.ranks(), true));
      array.fill(context, value_at);
      return array;
    };
    const double holes = random.flip() ? 0.55 : 0;
    conductivity = field(grid.cell_shape(), [&](const Point& p) { return noise(p, 1) < holes ? 0 : 1 + noise(p, 2); });
    marks = field(grid.cell_shape(), [](const Point& p) { return noise(p, 3) < 0.02 ? 1 + noise(p, 4) : 0; });
    ripple = field(grid.node_shape(), [](const Point& p) { return noise(p, 5); });
    problem.conductivity = conductivity;
    problem.initial = ripple;
    problem.probes = {{"p", {random.real(0, 1), random.real(0, 1), random.real(0, 1)}}, {"corner", {1, 1, 1}}};

    const Function slope = [](double x, double y, double z) { return 1 + x - y * z + y; };
    if (holes == 0 && random.between(0, 2) == 0) {
      problem.source = [](double x, double, double) { return x * x - 1.0 / 3; };
      return;
    }
    const auto add_region = [&](const Function& where, auto content) {
      problem.sections.emplace_back(Region{.where = where, .content = content});
    };
    if (holes == 0) problem.source = random.flip() ? Function(ripple) : Function(marks);
    add_region(ball(random, flat), Convection{slope, ripple});
    if (holes == 0) add_region(ball(random, flat), Material{3.0, slope});
    add_region(ball(random, flat), Fixed{slope});
    if (random.flip()) add_region(marks, Fixed{marks});
    if (!grid.periodic[0]) {
      problem.sections.emplace_back(Boundary{.faces = {Face::kXMax}, .condition = Fixed{conductivity}});
    }
    if (!grid.periodic[1]) {
      problem.sections.emplace_back(Boundary{.condition = Convection{conductivity, slope}});
      if (holes == 0) problem.sections.emplace_back(Boundary{.faces = {Face::kYMax}, .condition = Flux{ripple}});
    }
  }

  Array<double> conductivity;
  Array<double> marks;
  Array<double> ripple;
  Problem problem;
};

struct Answer {
  std::uint64_t fingerprint = 0;
  std::vector<std::vector<std::uint64_t>> parts;
};

Answer answer_of(const Context& context, std::uint64_t seed, const Options& options) {
  const RandomProblem random(context, seed);
  Solver solver(context, random.problem, options);
  const Report report = solver.solve();
  INFO(report.iterations, " iterations, error ", report.error_estimate, ", residual ", report.residual);
  CHECK(report.converged());
  return {solver.fingerprint(),
          {bits_of({static_cast<double>(report.iterations), report.change, report.residual, report.error_estimate}),
           bits_of(everywhere(context, solver.solution())), bits_of(testing::numbers_of(solver.results())),
           bits_of(everywhere(context, solver.flux(static_cast<int>(seed % 2)).cref())),
           bits_of(everywhere(context, solver.conductivity().cref())),
           bits_of(everywhere(context, solver.regions().cref()))}};
}

// Of exactly `ranks` positions.
ProcessGrid random_process_grid(Random& random, int ranks, int dimensions) {
  ProcessGrid grid{1, 1, 1};
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor) grid[random.between(0, dimensions - 1)] *= factor;
  }
  return grid;
}

TEST_CASE("random problems have the same bits on one thread and on any process grid") {
  const Context alone(MPI_COMM_SELF, {.threads = 1});
  const Context all(MPI_COMM_WORLD, {.threads = 2});
  const char* asked = std::getenv("HALOTILE_TEST_PROBLEMS");
  const int problems = asked != nullptr ? std::atoi(asked) : 6;
  for (int number = 0; number < problems; ++number) {
    const std::uint64_t seed = 1000 * all.ranks() + number;
    CAPTURE(seed);
    Random random(seed);
    Options options;
    if (number % 3 == 2) options = {.method = Method::kJacobi, .stop = Stop::kCount, .max_iterations = 9};
    const Answer expected = answer_of(alone, seed, options);
    options.process_grid =
        random_process_grid(random, all.ranks(), RandomProblem(alone, seed).problem.grid.dimensions());
    const Answer answer = answer_of(all, seed, options);
    REQUIRE(answer.fingerprint == expected.fingerprint);
    for (std::size_t part = 0; part < answer.parts.size(); ++part) {
      CAPTURE(part);
      REQUIRE(answer.parts[part] == expected.parts[part]);
    }
  }
}

TEST_CASE("an insulated box converges from a noisy first guess, and stays there") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  const RandomProblem random(context, 9006);
  REQUIRE(random.problem.sections.empty());
  CHECK(Solver(context, random.problem).solve().converged());
  CHECK(Solver(context, random.problem, {.stop = Stop::kCount, .max_iterations = 80}).solve().residual < 1e-11);
}

TEST_CASE("a 3 x 3 grid is right on every process grid, whichever ranks own nothing") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  const auto plane = [](double x, double y, double) { return x + 10 * y; };
  const Problem problem{.grid = {.cells = {2, 2}}, .sections = {Boundary{.condition = Fixed{plane}}}};
  for (int columns = 1; columns <= context.ranks(); ++columns) {
    if (context.ranks() % columns != 0) continue;
    for (const Method method : {Method::kMultigrid, Method::kJacobi}) {
      Solver solver(context, problem, {.method = method, .process_grid = {{columns, context.ranks() / columns, 1}}});
      CHECK(solver.solve().converged());
      const std::vector<double> u = everywhere(context, solver.solution());
      const std::vector<double> expected{0, 0.5, 1, 5, 5.5, 6, 10, 10.5, 11};
      for (std::size_t i = 0; i < expected.size(); ++i) CHECK(std::abs(u[i] - expected[i]) < 1e-9);
    }
  }
}

}  // namespace
}  // namespace halotile::laplace
