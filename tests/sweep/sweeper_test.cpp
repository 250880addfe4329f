#include "solvers/laplace/sweep/sweeper.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <limits>
#include <vector>

#include "halotile/machine.hpp"
#include "solvers/laplace/operator/row_exchange.hpp"
#include "tests/sweep/plain_problem.hpp"

namespace halotile::laplace::testing {
namespace {

constexpr double kCorrection = 0.25;

// A smoother's pass on a problem, whose `before` adds a correction and whose `after` copies what it may read.
struct Trial {
  PlainProblem problem;
  std::vector<double> weights;
  bool from_zero = false;
  bool hooks = false;

  static Trial draw(Random& random, const Point& nodes) {
    Trial trial{PlainProblem::draw(random, nodes), std::vector<double>(random.between(1, 7)), random.flip(),
                random.flip()};
    const bool damped = random.flip();
    for (double& weight : trial.weights) weight = damped ? random.real(0.5, 1.2) : 1;
    return trial;
  }

  // From zero, any value will do at an unknown node.
  [[nodiscard]] Field start() const {
    Field u = problem.initial;
    for (std::size_t i = 0; i < u.size(); ++i) u[i] *= from_zero ? problem.unknown[i] : 1;
    for (double& value : u) value += 0.0;  // no negative zeros
    return u;
  }

  [[nodiscard]] Field plain_result() const {
    Field u = from_zero ? Field(problem.initial.size()) : problem.initial;
    for (std::size_t i = 0; i < u.size() && hooks && !from_zero; ++i) u[i] += kCorrection * problem.unknown[i];
    for (const double weight : weights) u = problem.sweep(u, weight);
    return u;
  }
};

template <class T>
void add_correction(const PlainProblem& problem, const Box& box, const View<T>& u, const Box& part, bool inside) {
  for_each_point(box, [&](const Point& node) {
    if (part.contains(node) == inside) u[node] += static_cast<T>(kCorrection * problem.unknown[problem.index(node)]);
  });
}

bool has_aligned_corners(const Box& box, const Box& owned) {
  for (int a = 0; a < kAxes; ++a) {
    const Index granule = a == 0 ? kChunk : 2;
    if (box[a].begin % granule != 0 && box[a].begin != owned[a].begin) return false;
    if (box[a].end % granule != 0 && box[a].end != owned[a].end) return false;
  }
  return true;
}

// With `expected`, it also checks what `after` sees.
template <class T>
Field run_trial(const Context& context, const Trial& trial, const ProcessGrid& processes, Index depth, HaloMode mode,
                const Field* expected = nullptr) {
  const PlainProblem& problem = trial.problem;
  const NodeGrid grid = problem.grid(processes);
  const Stencil<T> stencil(context, problem.network<T>(context, grid), depth);
  Array<T> u = problem.array<T>(context, grid, depth, trial.start());
  Array<T> spare = problem.array<T>(context, grid, depth, trial.start());
  const Box owned = u.box();

  Pass<T> pass{.weights = trial.weights, .from_zero = trial.from_zero};
  Box unsent = owned;
  for (int a = 0; a < grid.dimensions; ++a) {
    if (grid.has_neighbours(a)) unsent[a] = {owned[a].begin + depth, owned[a].end - depth};
  }
  if (trial.hooks && !trial.from_zero) {
    add_correction(problem, owned, u.owned(), unsent, false);
    pass.before = [&](const Box& box, const View<T>& values, int) {
      add_correction(problem, box, values, unsent, true);
    };
  }
  std::atomic<Index> covered = 0;
  std::atomic<Index> faults = 0;
  if (trial.hooks && expected != nullptr) {
    pass.after = [&](const Box& box, const View<T>& values, int /*thread*/) {
      covered += box.volume();
      if (!has_aligned_corners(box, owned)) ++faults;
      Box readable = grow(box, grid.halo(1));
      for (int a = 0; a < kAxes; ++a) {
        if (!grid.periodic[a]) readable[a] = intersect(readable[a], Range{0, problem.nodes[a]});
      }
      for_each_point(readable, [&](const Point& node) {
        if (values[node] != (*expected)[problem.index(node)]) ++faults;
      });
    };
  }
  Sweeper<T> sweeper(context, stencil, depth, mode);
  if constexpr (std::is_same_v<T, double>) {
    sweeper.run(pass, with_halo(context, problem.system(context, grid).rhs, grid, grid.halo(depth)), u, spare);
  } else {
    sweeper.run(pass, problem.array<T>(context, grid, depth, problem.rhs), u, spare);
  }
  CHECK(faults == 0);
  CHECK(covered == (pass.after ? owned.volume() : 0));
  return problem.gather(context, u);
}

template <class T>
void check_trial(Random& random, const Trial& trial, std::string simd = {}) {
  if (simd.empty()) simd = simd_targets()[random.between(0, std::ssize(simd_targets()) - 1)];
  CAPTURE(simd);
  const Context alone(MPI_COMM_SELF, {.threads = 1, .simd = simd});
  const Context context(MPI_COMM_WORLD, {.threads = static_cast<int>(random.between(1, 4)), .simd = simd});
  const Field expected = run_trial<T>(alone, trial, {1, 1, 1}, 1, HaloMode::kAuto);
  if (context.rank() == 0) {
    CHECK(largest_difference(expected, trial.plain_result()) < 500 * std::numeric_limits<T>::epsilon());
  }
  const ProcessGrid processes = trial.problem.draw_processes(random, context.ranks());
  const Index depth = random.between(1, 8);
  const HaloMode mode = random.flip() ? HaloMode::kNonblocking : HaloMode::kOneSided;
  CHECK(same_bits(run_trial<T>(context, trial, processes, depth, mode, &expected), expected));
}

int world_size() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}

}  // namespace

TEST_CASE_TEMPLATE("a pass equals the plain loop, with the same bits on any layout", T, float, double) {
  for (int seed = 0; seed < 4 + 48 / world_size(); ++seed) {
    CAPTURE(seed);
    Random random(100 * world_size() + seed);
    const Index widest = random.flip() ? 5 : 90;
    const Point nodes{random.between(1, widest), random.between(1, 24), random.flip() ? 1 : random.between(2, 12)};
    check_trial<T>(random, Trial::draw(random, nodes));
  }
}

TEST_CASE_TEMPLATE("so does one that threads and tiles cut along each axis", T, float, double) {
  const std::vector<Point> shapes{{300, 260, 1}, {20000, 7, 1}, {40, 44, 48}, {200, 120, 4}, {10000, 4, 4}};
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (world_size() > 2 && (i + world_size()) % 3 != 0) continue;
    CAPTURE(i);
    Random random(100 * world_size() + 10 * sizeof(T) + i);
    check_trial<T>(random, Trial::draw(random, shapes[i]));
  }
}

TEST_CASE_TEMPLATE("so do sweeps with unit links in 2-D, which go in pairs", T, float, double) {
  for (int seed = 0; seed < 1 + 8 / world_size(); ++seed) {
    CAPTURE(seed);
    Random random(100 * world_size() + seed);
    const Point nodes{seed == 1 ? 12000 : random.between(300, 1300), seed == 1 ? 24 : random.between(60, 110), 1};
    Trial trial{PlainProblem(nodes, {random.flip(), random.flip()}), std::vector<double>(random.between(2, 7), 1)};
    for (double& value : trial.problem.initial) value = static_cast<float>(random.real(-1, 1));
    if (std::is_same_v<T, float> || seed % 3 == 2) {
      for (double& weight : trial.weights) weight = random.real(0.5, 1.2);
      for (double& value : trial.problem.rhs) value = random.real(-1, 1);
      trial.hooks = true;
    }
    trial.problem.unknown[random.between(0, product(nodes) - 1)] = 0;
    trial.problem.rhs[random.between(0, product(nodes) - 1)] = 1;
    for (const std::string& simd : simd_targets()) {
      if (simd != "scalar") check_trial<T>(random, trial, simd);
    }
  }
}

TEST_CASE_TEMPLATE("so do sweeps where no two links are alike, which work out their diagonals", T, float, double) {
  for (int seed = 0; seed < 2 + 12 / world_size(); ++seed) {
    CAPTURE(seed);
    Random random(100 * world_size() + seed);
    Trial trial = Trial::draw(random, {random.between(20, 90), random.between(5, 24), seed % 2 == 0 ? 1 : 7});
    for (Field& links : trial.problem.link) {
      for (double& link : links) link *= random.real(0.5, 2);
    }
    check_trial<T>(random, trial);
  }
}

TEST_CASE("every instruction set sweeps right") {
  Random random(world_size());
  for (const std::string& simd : simd_targets()) {
    check_trial<double>(random, Trial::draw(random, {70, 20, 1}), simd);
    check_trial<float>(random, Trial::draw(random, {70, 8, 7}), simd);
  }
}

}  // namespace halotile::laplace::testing
