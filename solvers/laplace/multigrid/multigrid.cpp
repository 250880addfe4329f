#include "solvers/laplace/multigrid/multigrid.hpp"

#include <limits>
#include <optional>

#include "solvers/laplace/multigrid/convergence.hpp"
#include "solvers/laplace/multigrid/engine.hpp"

namespace halotile::laplace {
namespace {

constexpr Index kDefaultMaxIterations = 200;

// For a count, the change.
double measure_of(Convergence& convergence, Stop stop, double tolerance) {
  if (stop == Stop::kError) return convergence.relative_error();
  if (stop == Stop::kResidual) return convergence.relative_residual(tolerance);
  return convergence.change();
}

std::optional<Outcome> verdict(const Convergence& convergence, bool rule_met, const Options& options,
                               const Hooks& hooks) {
  if (options.stop == Stop::kCount) return std::nullopt;
  const bool excused =
      convergence.exhausted() && !options.tolerance && convergence.relative_error() < kRoundingAllowance;
  if ((rule_met || excused) && (options.stop != Stop::kError || hooks.flows_balance())) return Outcome::kConverged;
  if (convergence.exhausted() || convergence.stalled()) return Outcome::kStagnated;
  return std::nullopt;
}

}  // namespace

Multigrid::Multigrid(const Context& context, const System& system, HaloMode halo)
    : engine_(std::make_unique<Engine>(context, system, halo)) {}
Multigrid::Multigrid(Multigrid&&) noexcept = default;
Multigrid& Multigrid::operator=(Multigrid&&) noexcept = default;
Multigrid::~Multigrid() = default;

Ending Multigrid::solve(Array<double>& u, const Options& options, Course& course, const Hooks& hooks) {
  const Index max_iterations = options.max_iterations.value_or(kDefaultMaxIterations);
  const double tolerance = options.tolerance.value_or(kDefaultTolerance);
  Convergence convergence(*engine_, u);
  std::optional<Outcome> outcome;
  while (!outcome && course.iterations < max_iterations) {
    convergence.iterate();
    const double measure = measure_of(convergence, options.stop, tolerance);
    course.history.push_back({++course.iterations, measure});
    outcome = verdict(convergence, measure <= tolerance, options, hooks);
    const bool goes_on = !outcome && course.iterations < max_iterations;
    if (goes_on && hooks.monitor({course.iterations, measure, tolerance}) == Next::kStop) outcome = Outcome::kStopped;
  }
  return {outcome.value_or(options.stop == Stop::kCount ? Outcome::kConverged : Outcome::kMaxIterations),
          convergence.change(), convergence.relative_residual(std::numeric_limits<double>::infinity()),
          convergence.relative_error()};
}

double Multigrid::error_of(Array<double>& u) { return solve_for_error(*engine_, u); }

}  // namespace halotile::laplace
