#include "src/app/forecast.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "src/app/units.hpp"

namespace halotile::app {
namespace {

constexpr double kSecondsBetweenUpdates = 0.2;
/// The first sweeps also pay for page faults, so their rate is no guide.
constexpr double kSecondsBeforeHint = 1;
constexpr double kLongWaitSeconds = 600;
/// A whole multigrid solve takes about as long as this many Jacobi sweeps, on any grid.
constexpr double kMultigridCostInSweeps = 500;

/// The share by which a Jacobi sweep shrinks the smoothest error in a plain box with fixed faces.
double slowest_jacobi_decay(const laplace::Grid& grid) {
  double mode = 0;
  double diagonal = 0;
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    const double length = grid.extent[axis].high - grid.extent[axis].low;
    mode += std::pow(std::numbers::pi / length, 2);
    diagonal += 2 * std::pow(static_cast<double>(grid.cells[axis]) / length, 2);
  }
  return mode / diagonal;
}

}  // namespace

Forecast::Forecast(Console& console, const laplace::Grid& grid, const laplace::Options& options,
                   std::string measure_name, Index first_iteration)
    : console_(&console),
      options_(options),
      measure_name_(std::move(measure_name)),
      nodes_(static_cast<double>(product(grid.node_shape()))),
      slowest_decay_(slowest_jacobi_decay(grid) * options.weight.value_or(1)),
      first_iteration_(first_iteration),
      start_(elapsed_seconds()),
      next_update_(start_ + kSecondsBetweenUpdates) {}

void Forecast::update(const laplace::Progress& progress) {
  const double now = elapsed_seconds();
  if (!console_->speaks() || now < next_update_ || progress.iteration == first_iteration_) return;
  next_update_ = now + kSecondsBetweenUpdates;
  if (progress.measure > 0 && (recent_.empty() || recent_.back().measure != progress.measure)) {
    recent_.push_back({progress.iteration, progress.measure});
    while (recent_.size() > 2 && recent_[1].iteration < progress.iteration / 2) recent_.pop_front();
  }

  const bool jacobi = options_.method == laplace::Method::kJacobi;
  const double pace = (now - start_) / static_cast<double>(progress.iteration - first_iteration_);
  std::string status = fmt::format("{} {}", jacobi ? "sweep" : "iteration", progress.iteration);
  if (!std::isnan(progress.measure)) status += fmt::format(", {} {:.2e}", measure_name_, progress.measure);
  if (options_.stop != laplace::Stop::kCount) status += fmt::format(" (goal {:g})", progress.tolerance);
  status += fmt::format(", {} node updates/s", format_quantity(nodes_ / pace));
  const std::optional<double> left = iterations_left(progress);
  console_->set_status(std::move(status), left ? std::optional(*left * pace) : std::nullopt);

  if (jacobi && !hinted_ && now - start_ > kSecondsBeforeHint && left && *left * pace > kLongWaitSeconds &&
      *left > 2 * kMultigridCostInSweeps) {
    hinted_ = true;
    console_->note(fmt::format(
        "hint: Jacobi needs about {} more; --solver.method=multigrid would finish in about {}, {} times sooner",
        format_duration(*left * pace), format_duration(kMultigridCostInSweeps * pace),
        format_quantity(*left / kMultigridCostInSweeps)));
  }
}

std::optional<double> Forecast::iterations_left(const laplace::Progress& progress) const {
  std::optional<double> allowed;
  if (options_.max_iterations) allowed = static_cast<double>(*options_.max_iterations - progress.iteration);
  if (options_.stop == laplace::Stop::kCount || progress.tolerance <= 0) return allowed;

  double decay = 0;
  if (recent_.size() > 1) {
    decay = std::log(recent_.front().measure / recent_.back().measure) /
            static_cast<double>(recent_.back().iteration - recent_.front().iteration);
  }
  const double measure = progress.measure > 0 ? progress.measure : 1;
  const auto sweeps = static_cast<double>(progress.iteration);
  if (options_.method == laplace::Method::kJacobi && sweeps * slowest_decay_ < 1) {
    // Until the smoothest error is all that is left, the decay so far is no guide: the error hardly moves, and the
    // change and the residual fall as 1 / sweeps.
    const double early_fall = options_.stop == laplace::Stop::kError ? 1 : 1 / (sweeps * slowest_decay_);
    const double fall = measure / progress.tolerance;
    const double left = fall < early_fall ? sweeps * (fall - 1)
                                          : sweeps * (early_fall - 1) + std::log(fall / early_fall) / slowest_decay_;
    return std::min(left, allowed.value_or(left));
  }
  if (!(decay > 0)) return std::nullopt;
  const double left = std::log(measure / progress.tolerance) / decay;
  return std::min(left, allowed.value_or(left));
}

}  // namespace halotile::app
