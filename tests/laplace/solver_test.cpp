// The Solver as a library: new sources, stopping and going on, refusals, and the plan.

#include <doctest/doctest.h>

#include <cmath>
#include <string>

#include "halotile/error.hpp"
#include "halotile/laplace.hpp"
#include "tests/laplace/gather.hpp"

namespace halotile::laplace {
namespace {

using testing::bits_of;
using testing::everywhere;

// A plate with a hole, and a ring of holes that cuts off an island.
Problem plate() {
  const auto moat = [](double x, double y, double) { return std::abs(std::hypot(x - 0.5, y - 0.5) - 0.2) < 0.1; };
  return {.grid = {.cells = {40, 24}, .periodic = {false, true}},
          .initial = [](double x, double, double) { return x; },
          .sections = {Boundary{.name = "hot", .faces = {Face::kXMin}, .condition = Fixed{1}},
                       Boundary{.name = "air", .faces = {Face::kXMax}, .condition = Convection{2, 0}},
                       Region{.name = "moat", .where = moat, .content = Material{.conductivity = 0}}},
          .probes = {{"island", {0.5, 0.5}}}};
}

TEST_CASE("new sources and values give the answer of a new solver") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  Problem problem = plate();
  Array<double> source(context, Layout::blocks(problem.grid.node_shape(), {context.ranks(), 1, 1}));
  Solver solver(context, problem);
  CHECK(solver.solve().converged());
  const std::uint64_t first = solver.fingerprint();

  source.fill(context, [](const Point& node) { return node[0] < 5 ? 3.0 : 0.0; });
  solver.set_source(source);
  solver.set_value("hot", 5);
  solver.set_value("air", -2);
  CHECK(solver.iterations() == 0);
  CHECK(solver.solve().converged());

  problem.source = source;
  std::get<Boundary>(problem.sections[0]).condition = Fixed{5};
  std::get<Boundary>(problem.sections[1]).condition = Convection{2, -2};
  Solver fresh(context, problem);
  CHECK(fresh.solve().converged());
  CHECK(solver.fingerprint() == fresh.fingerprint());
  CHECK(solver.fingerprint() != first);
  const Results results = solver.results();
  CHECK(std::abs(results.section("air").flow - fresh.results().section("air").flow) < 1e-8);
  CHECK(std::abs(results.section("air").flow + results.section("hot").flow + results.source) < 1e-8);
  CHECK(results.floating_pieces == 1);
  CHECK(std::abs(results.probe("island")) < 1e-9);

  CHECK_THROWS_AS(solver.set_value("cold", 1), InputError);
  CHECK_THROWS_AS(solver.set_value("hot", std::nan("")), InputError);
  CHECK_THROWS_AS(solver.solve(), InputError);
  solver.set_value("hot", 5);
  CHECK(solver.solve().converged());
  CHECK(std::abs(solver.results().energy - results.energy) < 1e-7);
}

TEST_CASE("a solve that one rank stops goes on from its saved state, on other ranks") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  const Context alone(MPI_COMM_SELF, {.threads = 1});
  for (const Method method : {Method::kJacobi, Method::kMultigrid}) {
    const bool jacobi = method == Method::kJacobi;
    const Options options = jacobi ? Options{.method = method, .stop = Stop::kChange, .tolerance = 1e-3} : Options{};
    Solver straight(alone, plate(), options);
    Report expected = straight.solve();

    Solver stopped(context, plate(), options);
    std::vector<double> saved;
    const Report halfway = stopped.solve([&](const Progress& progress) {
      saved = everywhere(context, stopped.solution());
      return progress.iteration > 2 && context.rank() == context.ranks() - 1 ? Next::kStop : Next::kContinue;
    });
    REQUIRE(halfway.outcome == Outcome::kStopped);
    CHECK(bits_of(saved) == bits_of(everywhere(context, stopped.solution())));

    Solver resumed(alone, plate(), options);
    CHECK(resumed.fingerprint() == stopped.fingerprint());
    resumed.resume(ArrayRef<double>::row_major(alone, Layout::on_rank(plate().grid.node_shape(), 0), saved.data()),
                   stopped.iterations(), stopped.history());
    CHECK(resumed.solve().converged());
    CHECK(std::abs(resumed.results().integral - straight.results().integral) < 1e-9);
    if (!jacobi) continue;
    CHECK(resumed.iterations() == expected.iterations);
    CHECK(bits_of(everywhere(alone, resumed.solution())) == bits_of(everywhere(alone, straight.solution())));
    straight.complete(expected);
    CHECK(expected.residual > 0);
    CHECK(expected.error_estimate > expected.change);
  }
}

TEST_CASE("a bad problem is refused on every rank, with its place") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const auto refused = [&](const std::string& words, const std::function<void(Problem&)>& spoil) {
    Problem problem = plate();
    spoil(problem);
    std::string message;
    try {
      const Solver solver(context, problem);
    } catch (const InputError& error) {
      CHECK(error.on_every_rank());
      message = error.what();
    }
    CAPTURE(message);
    CHECK(message.find(words) != std::string::npos);
  };
  const auto at_corner = [](double value) {
    return Function([value](double x, double y, double) { return x > 0.98 && y > 0.97 ? value : 1; });
  };
  const auto adding = [](const Section& section) { return [section](Problem& p) { p.sections.push_back(section); }; };
  refused("conductivity: it is -1 at x = 0.9875, y = 0.97916667", [&](Problem& p) { p.conductivity = at_corner(-1); });
  refused("here: it is NaN at x = 0.9875", [&](Problem& p) { p.conductivity = at_corner(std::nan("")).from("here"); });
  refused("source: it is inf at x = 1, y = 0", [&](Problem& p) { p.source = at_corner(HUGE_VAL); });
  refused("too large or too small", [](Problem& p) { p.conductivity = 1e-320; });
  refused("no cell conducts", [](Problem& p) { p.conductivity = 0; });
  refused("y = 1, 0 is no extent", [](Problem& p) { p.grid.extent[1] = {1, 0}; });
  refused("0 cells along x", [](Problem& p) { p.grid.cells[0] = 0; });
  refused("probe 'island': x = 1.5 is outside", [](Problem& p) { p.probes[0].position[0] = 1.5; });
  refused("has no fixed or convecting node", [](Problem& p) { p.source = 1; });
  refused("that axis is periodic", adding(Boundary{.faces = {Face::kYMin}}));
  refused("the grid is 2-D", adding(Boundary{.faces = {Face::kZMin}}));
  refused("also named 'hot'", adding(Boundary{.name = "hot"}));
  refused("transfer: it is -1 at x = 1", adding(Boundary{.condition = Convection{at_corner(-1), 0}}));
  refused("section 'far': it selects nothing", adding(Region{.name = "far", .box = {{2, 3}, {0, 1}}}));
  refused("selects nothing", adding(Region{.where = 0, .content = Material{2}}));
  refused("selects nothing", adding(Boundary{.where = 0, .condition = Flux{2}}));
  refused("give the low end first", adding(Region{.box = {{1, 0}, {0, 1}}}));
  const Array<double> transposed(context, Layout::on_rank({24, 40, 1}, 0));
  refused("it has 24 x 40 values (x first), but the grid has 40 x 24 cells",
          [&](Problem& p) { p.source = transposed; });
}

TEST_CASE("the plan for a million ranks has nearly cubic blocks") {
  const Problem problem{.grid = {.cells = {20000, 20000, 20000}}, .sections = {Boundary{}}};
  for (const int ranks : {1000000, 999983}) {
    const Plan planned = plan(problem, {}, ranks);
    CHECK(planned.idle_ranks < 100);
    CHECK(static_cast<double>(product(planned.largest_block)) < 1.2 * std::pow(20001, 3) / ranks);
    CHECK(planned.sent_bytes_per_sweep < 1.5 * 6 * 200 * 200 * sizeof(double));
  }
}

}  // namespace
}  // namespace halotile::laplace
