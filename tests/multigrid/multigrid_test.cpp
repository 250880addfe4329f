#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "tests/multigrid/known_system.hpp"
#include "tests/support/random.hpp"

namespace halotile::laplace {
namespace {

using Recipe = KnownSystem::Recipe;

constexpr Point kPlane{251, 163, 1};
constexpr Point kCube{41, 37, 31};

auto grains(double share, int exponent) {
  return [=](const Point& p) {
    return chance({p[0] / 3, p[1] / 3, p[2] / 3}) < share ? std::ldexp(1.0, exponent) : 1.0;
  };
}
// Each lies within a terrace of 6 nodes.
auto islands(int exponent) {
  return [=](const Point& p) {
    return p[0] % 6 < 4 && p[1] % 6 < 4 && p[0] % 6 > 0 && p[1] % 6 > 0 ? grains(0.7, exponent)(p) : 1.0;
  };
}
auto pores(double share) {
  return [=](const Point& p) { return chance({p[0] / 2, p[1] / 2, p[2] / 2}) < share ? 1.0 : 0.0; };
}
double layers(const Point& p) { return p[0] % 2 == 0 ? 1 << 20 : 1; }
bool nothing(const Point& /*node*/) { return false; }
bool two_nodes(const Point& p) { return p == Point{7, 9, 0} || p == Point{32, 24, 0}; }

struct Solved {
  Ending ending;
  Index iterations;
};

Solved solve(const Context& context, KnownSystem& known, const Options& options = {}) {
  Course course;
  const Ending ending = Multigrid(context, known.system(), options.halo).solve(known.u(), options, course, {});
  return {ending, course.iterations};
}

}  // namespace

TEST_CASE("hard materials take few iterations to the exact solution, with the same bits on any layout") {
  struct Case {
    Recipe recipe;
    Index most_iterations;
    bool floating = false;
  };
  const std::vector<Case> cases{
      {{"one material", kPlane}, 10},
      {{"one material, 3-D", kCube}, 10},
      {{.name = "one-node electrodes", .nodes = kCube, .fixed = two_nodes}, 12},
      {{.name = "weak convection only", .nodes = kPlane, .fixed = nothing, .ground = 0x1p-30}, 14},
      {{.name = "periodic, odd", .nodes = kPlane, .fixed = nothing, .periodic = {true, true}}, 12, true},
      {{.name = "long cells", .nodes = kPlane, .spacing = {128, 1, 1}}, 14},
      {{"grains", kPlane, grains(0.4, 20)}, 35},
      {{"grains, 3-D", kCube, grains(0.15, 20)}, 35},
      {{.name = "a contrast of 1e11", .nodes = {90, 70, 1}, .conductivity = islands(36), .terrace = 6}, 35},
      {{.name = "a contrast of 1e14", .nodes = {90, 70, 1}, .conductivity = islands(46), .terrace = 6}, 35},
      {{"one-cell layers", kPlane, layers}, 35},
      {{.name = "pores", .nodes = kCube, .conductivity = pores(0.3), .periodic = {false, true, true}}, 35, true},
  };
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const Context alone(MPI_COMM_SELF, {.threads = 1});
  testing::Random random(context.ranks());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    // One rank does them all; other counts share them out.
    if (context.ranks() > 1 && (i + context.ranks()) % 3 != 0) continue;
    const Case& c = cases[i];
    CAPTURE(std::string(c.recipe.name));
    ProcessGrid grid = random.process_grid(context.ranks());
    if (c.recipe.nodes[2] == 1) grid = {grid[0], grid[1] * grid[2], 1};
    KnownSystem known(context, c.recipe, grid);
    const Solved solved = solve(context, known, {.halo = random.flip() ? HaloMode::kOneSided : HaloMode::kAuto});
    CHECK(solved.ending.outcome == Outcome::kConverged);
    CHECK(solved.iterations <= c.most_iterations);
    CHECK(known.error(c.floating) < 1e-9);

    const Index checksum = known.checksum();
    if (context.rank() != 0) continue;
    KnownSystem serial(alone, c.recipe, {1, 1, 1});
    const Solved expected = solve(alone, serial);
    CHECK(solved.iterations == expected.iterations);
    CHECK(solved.ending.residual == expected.ending.residual);
    CHECK(checksum == serial.checksum());
  }
}

TEST_CASE("any small grid, on every instruction set") {
  testing::Random random(7);
  for (const std::string& simd : simd_targets()) {
    const Context context(MPI_COMM_WORLD, {.threads = 1, .simd = simd});
    for (int trial = 0; trial < 12; ++trial) {
      Recipe recipe{"small", {random.between(2, 70), random.between(2, 9), random.between(1, 4)}, grains(0.5, trial)};
      recipe.periodic = {random.flip(), random.flip(), recipe.nodes[2] > 1 && random.flip()};
      CAPTURE(trial);
      const int ranks = context.ranks();
      KnownSystem known(context, recipe, random.flip() ? ProcessGrid{ranks, 1, 1} : ProcessGrid{1, ranks, 1});
      CHECK(solve(context, known).ending.outcome == Outcome::kConverged);
      CHECK(known.error(false) < 1e-9);
    }
  }
}

TEST_CASE("each stopping rule ends where it says") {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  const auto fresh = [&] { return KnownSystem(context, {"plain", {40, 30, 1}}, {1, context.ranks(), 1}); };
  KnownSystem known = fresh();

  SUBCASE("the residual is the true one") {
    const Ending ending = solve(context, known, {.stop = Stop::kResidual, .tolerance = 1e-6}).ending;
    const Stencil<double> stencil(context, known.system(), 1);
    CHECK(ending.residual <= 1e-6);
    CHECK(ending.residual > 1e-9);
    CHECK(ending.residual == relative_residual(context, stencil, known.system().rhs, known.u()));
  }
  SUBCASE("a count far past convergence does no harm") {
    CHECK(solve(context, known, {.stop = Stop::kCount, .max_iterations = 60}).iterations == 60);
    CHECK(known.error(false) < 1e-13);
  }
  SUBCASE("a tolerance below rounding stagnates") {
    CHECK(solve(context, known, {.tolerance = 1e-20}).ending.outcome == Outcome::kStagnated);
    CHECK(known.error(false) < 1e-13);
  }
  SUBCASE("too few iterations are reported, and the error left is measured") {
    CHECK(solve(context, known, {.max_iterations = 2}).ending.outcome == Outcome::kMaxIterations);
    const double measured = Multigrid(context, known.system(), HaloMode::kAuto).error_of(known.u());
    CHECK(std::abs(measured / known.error(false) - 1) < 0.2);
  }
}

}  // namespace halotile::laplace
