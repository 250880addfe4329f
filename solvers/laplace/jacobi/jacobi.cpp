#include "solvers/laplace/jacobi/jacobi.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "solvers/laplace/jacobi/iterate.hpp"
#include "solvers/laplace/jacobi/stopping.hpp"
#include "solvers/laplace/multigrid/multigrid.hpp"
#include "solvers/laplace/sweep/schedule.hpp"

namespace halotile::laplace {
namespace {

// Whether rounding can explain the change, and the last sixteenth of the run has gained nothing.
bool has_stagnated(const Change& change, const Measurement& latest, const std::vector<Measurement>& history) {
  if (change.largest == 0) return true;
  if (change.largest > rounding_over(latest.iteration, change)) return false;

  const auto earlier = std::find_if(history.rbegin(), history.rend(), [&](const Measurement& entry) {
    return !entry.guessed && entry.iteration < latest.iteration - latest.iteration / 16;
  });
  return earlier != history.rend() && latest.measure >= earlier->measure;
}

class JacobiRun {
 public:
  JacobiRun(Iterate& iterate, const Options& options, Course& course, const Hooks& hooks)
      : iterate_(iterate),
        options_(options),
        course_(course),
        hooks_(hooks),
        tolerance_(options.tolerance.value_or(kDefaultTolerance)) {}

  Ending run() {
    const auto rule = make_rule(options_, course_.history, hooks_);
    const Index last = options_.max_iterations.value_or(std::numeric_limits<Index>::max());
    double measure = course_.history.empty() ? std::nan("") : course_.history.back().measure;
    while (iterate_.sweeps() < last) {
      const Reading reading = rule->advance(iterate_, last);
      measure = reading.measure.value_or(measure);
      ending_ = {};

      if (reading.change) {
        const std::optional<Outcome> outcome = judge(*reading.change, measure, reading.due);
        if (reading.due || outcome) course_.history.push_back({iterate_.sweeps(), measure, reading.guessed});
        if (outcome) return end(*outcome);
      }
      if (iterate_.sweeps() < last && hooks_.monitor({iterate_.sweeps(), measure, tolerance_}) == Next::kStop) {
        return end(Outcome::kStopped);
      }
    }
    return end(options_.stop == Stop::kCount ? Outcome::kConverged : Outcome::kMaxIterations);
  }

 private:
  std::optional<Outcome> judge(const Change& change, double measure, bool due) {
    ending_.change = change.largest;
    if (!std::isfinite(change.largest)) return Outcome::kStagnated;
    if (options_.stop == Stop::kCount) return std::nullopt;
    if (options_.stop == Stop::kResidual) ending_.residual = measure;
    if (options_.stop == Stop::kError && measure <= tolerance_) ending_.error_estimate = measure;
    if (measure <= tolerance_ && flows_balance()) return Outcome::kConverged;
    if (!due || !has_stagnated(change, {iterate_.sweeps(), measure}, course_.history)) return std::nullopt;
    if (options_.tolerance) return Outcome::kStagnated;
    ending_.error_estimate = iterate_.error();
    return ending_.error_estimate < kRoundingAllowance && flows_balance() ? Outcome::kConverged : Outcome::kStagnated;
  }

  [[nodiscard]] bool flows_balance() const { return options_.stop != Stop::kError || hooks_.flows_balance(); }

  Ending end(Outcome outcome) {
    ending_.outcome = outcome;
    return ending_;
  }

  Iterate& iterate_;
  const Options& options_;
  Course& course_;
  const Hooks& hooks_;
  double tolerance_;
  Ending ending_;
};

}  // namespace

Index jacobi_depth(const NodeGrid& grid, const Options& options) {
  if (options.halo_depth > 0) return std::min<Index>(options.halo_depth, kMostLag);
  // In the halo, sweeps repeat the neighbours' work: a share of up to the depth over the box's length on each axis.
  const int axes = int{grid.has_neighbours(0)} + int{grid.has_neighbours(1)} + int{grid.has_neighbours(2)};
  const Index length_per_depth = Index{4} * axes;
  constexpr Index kDeepestIn3D = 16;  // more would save less traffic than it repeats
  Index depth = grid.dimensions == 3 ? std::min(best_block(grid), kDeepestIn3D) : best_block(grid);
  for (int a = 0; a < grid.dimensions; ++a) {
    const Index length = grid.layout.axis(a).extent() / grid.layout.axis(a).parts();
    if (grid.has_neighbours(a)) depth = std::clamp<Index>(length / length_per_depth, 1, depth);
  }
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(depth)));
}

Ending solve_by_jacobi(const Context& context, const System& system, Array<double>& u, const Options& options,
                       Course& course, const Hooks& hooks) {
  Iterate iterate(context, system, options, u, course.iterations);
  return JacobiRun(iterate, options, course, hooks).run();
}

Index jacobi_memory_bytes(const NodeGrid& grid, const std::array<double, kAxes>& spacing, double distinct,
                          const Options& options) {
  constexpr Index kEntryBytes = sizeof(double);
  const Point shape = grid.largest_box();
  const Index depth = jacobi_depth(grid, options);
  const Index spare = Storage::of(shape, grid.halo(depth), kEntryBytes).size;
  const Index messages = grid.exchanged_nodes(depth);
  const Index covered = product(shape) + messages / 2;
  const Index way_back = options.stop == Stop::kChange ? product(shape) : 0;
  const auto diagonals = static_cast<Index>(distinct * static_cast<double>(covered));
  const Index row_pointers = (grid.dimensions + 3) * covered / std::max<Index>(shape[0], 1);
  return (spare + messages + way_back + diagonals + row_pointers) * kEntryBytes +
         (options.stop == Stop::kError ? Multigrid::memory_bytes(grid, spacing, distinct) : 0);
}

}  // namespace halotile::laplace
