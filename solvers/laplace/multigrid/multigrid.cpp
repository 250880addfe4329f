#include "solvers/laplace/multigrid/multigrid.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <vector>

#include "solvers/laplace/multigrid/conjugate_gradients.hpp"
#include "solvers/laplace/multigrid/error_estimate.hpp"
#include "solvers/laplace/multigrid/knob.hpp"
#include "solvers/laplace/operator/residual.hpp"

namespace halotile::laplace {
namespace {

using Precision = ConjugateGradients::Precision;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// Floats serve unless the conductances differ so much, or lie so far from 1, that some would be lost.
Precision precision_for(const Context& context, const Stencil<double>& stencil) {
  std::vector<Extremes> extremes(context.threads());
  const Index width = stencil.owned()[0].size();
  const auto scan = [&](Range share, int thread) {
    Extremes found;
    for (Index group = share.begin; group < share.end; ++group) {
      const Point& first = stencil.groups().first(group);
      const StencilRow<double>& row = stencil.row(first[1], first[2]);
      for (const Run& run : row.runs) {
        const Range xs = intersect(run.x, {0, width});
        for (Index x = xs.begin; x < std::min(xs.end, run.form == Form::kGeneral ? xs.end : xs.begin + 1); ++x) {
          if (row.inverse_diagonal[x] == 0) continue;
          for (int a = 0; a < stencil.grid().dimensions; ++a) {
            for (const double link : {row.lower[a][x], row.upper[a][x]})
              found.include({link > 0 ? link : found.low, link});
          }
          found.include({row.ground[x] > 0 ? row.ground[x] : found.low, row.ground[x]});
        }
      }
    }
    extremes[thread] = found;
  };
  context.parallel_for(stencil.groups().size(), scan, rows_worth_a_thread(width));
  for (const Extremes& other : extremes) extremes[0].include(other);
  const auto [weakest, strongest] = extremes_over_ranks(context, extremes[0]);
  const double kWidest = knob("WIDE", 1e13);
  return std::max(strongest, 1.0) > kWidest * std::min(weakest, 1.0) ? Precision::kDouble : Precision::kSingle;
}

template <class Visit>
void for_each_unknown(const System& system, Array<double>& u, const Visit& visit) {
  const View<double> values = u.owned();
  for_each_point(u.box(), [&](const Point& node) {
    if (system.unknown[node] != 0) visit(values[node]);
  });
}

// One solve: the iteration, and what is known about u.
struct Run_ {};

}  // namespace

class Multigrid::State {
 public:
  State(const Context& context, const System& system, HaloMode mode)
      : context_(&context),
        system_(&system),
        mode_(mode),
        stencil_(context, system, 1),
        precision_(precision_for(context, stencil_)),
        method_(ConjugateGradients::make(context, system, stencil_, precision_, mode)) {}

  Ending solve(Array<double>& u, const Options& options, Course& course, const Hooks& hooks) {
    constexpr Index kDefaultMaxIterations = 200;
    const Index max_iterations = options.max_iterations.value_or(kDefaultMaxIterations);
    const double tolerance = options.tolerance.value_or(kDefaultTolerance);
    start(u);
    Outcome outcome = options.stop == Stop::kCount ? Outcome::kConverged : Outcome::kMaxIterations;
    while (course.iterations < max_iterations) {
      if (!exhausted_) iterate(u);
      ++course.iterations;
      const double value = measure(u, options.stop, tolerance);
      course.history.push_back({course.iterations, value});
      if (knob("V", 0) > 1 && context_->rank() == 0)
        std::fprintf(stderr, "%ld change %.2e error %.2e\n", course.iterations, change_, relative_error());
      if (options.stop != Stop::kCount) {
        const bool met = value <= tolerance;
        const bool excused = exhausted_ && !options.tolerance && relative_error() < kRoundingAllowance;
        if ((met || excused) && (options.stop != Stop::kError || hooks.flows_balance())) {
          outcome = Outcome::kConverged;
          break;
        }
        if (exhausted_ || estimate_.stalled()) {
          outcome = Outcome::kStagnated;
          break;
        }
      }
      if (course.iterations < max_iterations && hooks.monitor({course.iterations, value, tolerance}) == Next::kStop) {
        outcome = Outcome::kStopped;
        break;
      }
    }
    if (residual_ != Residual::kTrue) recompute_residual(u);
    return {outcome, change_, relative_residual(), relative_error()};
  }

  double error_of(Array<double>& u) {
    fill_halo(*context_, system_->grid, u);
    load_ = measure_load(*context_, stencil_, system_->rhs, u);
    Extremes values = load_.fixed;
    for_each_unknown(*system_, u, [&](double value) { values.include({value, value}); });
    values = extremes_over_ranks(*context_, values);

    Array<double> correction(*context_, u.layout(), system_->grid.halo(1));
    double size = 0;
    method_->restart();
    double norm = method_->set_residual(u, load_.norm);
    for (ErrorEstimate estimate; norm > 0 && !estimate.stalled(); norm = method_->update_residual()) {
      const auto step = method_->step(correction);
      if (!step && precision_ == Precision::kSingle) {
        widen_precision();
        return error_of(u);
      }
      if (!step) break;
      estimate.add_step(step->largest_change);
      size = step->values.size() + estimate.error();
      if (estimate.error() <= 0.1 * size) break;
    }
    return size > 0 ? size / error_scale(values) : 0;
  }

 private:
  enum class Residual : std::uint8_t { kTrue, kUpdated, kOneStepBehind };

  void start(Array<double>& u) {
    fill_halo(*context_, system_->grid, u);
    load_ = measure_load(*context_, stencil_, system_->rhs, u);
    // No relative measure could tell when an iteration has come near enough to zero.
    if (load_.norm == 0) {
      for_each_unknown(*system_, u, [](double& value) { value = 0; });
      fill_halo(*context_, system_->grid, u);
    }
    method_->restart();
    norm_ = method_->set_residual(u, load_.norm);
    residual_ = Residual::kTrue;
    estimate_ = {};
    values_ = load_.fixed;
    change_ = error_ = std::numeric_limits<double>::quiet_NaN();
    exhausted_ = refreshed_ = false;
  }

  void recompute_residual(Array<double>& u) {
    fill_halo(*context_, system_->grid, u);
    norm_ = method_->set_residual(u, norm_);
    residual_ = Residual::kTrue;
  }

  void catch_up_residual(Array<double>& u) {
    if (residual_ != Residual::kOneStepBehind) return;
    // The first, large steps leave rounding errors in the updated residual that later ones would never see.
    constexpr double kRefreshBelow = 1e-4;
    if (!refreshed_ && change_ <= kRefreshBelow * values_.size()) {
      refreshed_ = true;
      return recompute_residual(u);
    }
    norm_ = method_->update_residual();
    residual_ = Residual::kUpdated;
  }

  void widen_precision() {
    precision_ = Precision::kDouble;
    method_.reset();
    method_ = ConjugateGradients::make(*context_, *system_, stencil_, precision_, mode_);
  }

  void iterate(Array<double>& u) {
    catch_up_residual(u);
    if (norm_ == 0) {
      change_ = error_ = 0;
      exhausted_ = true;
      return;
    }
    auto step = method_->step(u);
    if (!step && precision_ == Precision::kSingle) {
      widen_precision();
      recompute_residual(u);
      step = method_->step(u);
    }
    if (!step) {
      exhausted_ = true;
      return;
    }
    residual_ = Residual::kOneStepBehind;
    change_ = step->largest_change;
    values_ = load_.fixed;
    values_.include(step->values);
    estimate_.add_step(change_);
    const double rounding = kEpsilon * values_.size();
    error_ = std::max(estimate_.error(), rounding);
    exhausted_ = estimate_.error() <= rounding / 4;
  }

  // The stopping rule's measure; for a count, the change.
  double measure(Array<double>& u, Stop stop, double tolerance) {
    if (stop == Stop::kError) return relative_error();
    if (stop != Stop::kResidual) return change_;
    catch_up_residual(u);
    if (relative_residual() <= tolerance && residual_ != Residual::kTrue) recompute_residual(u);
    return relative_residual();
  }

  [[nodiscard]] double relative_error() const { return error_ == 0 ? 0 : error_ / error_scale(values_); }
  [[nodiscard]] double relative_residual() const { return load_.norm > 0 ? norm_ / load_.norm : norm_; }

  const Context* context_;
  const System* system_;
  HaloMode mode_;
  Stencil<double> stencil_;
  Precision precision_;
  std::unique_ptr<ConjugateGradients> method_;

  Load load_;
  double norm_ = 0;
  Residual residual_ = Residual::kTrue;
  ErrorEstimate estimate_;
  Extremes values_;
  double change_ = 0;
  double error_ = 0;
  bool exhausted_ = false;  // no further step can improve u
  bool refreshed_ = false;
};

Multigrid::Multigrid(const Context& context, const System& system, HaloMode halo)
    : state_(std::make_unique<State>(context, system, halo)) {}
Multigrid::Multigrid(Multigrid&&) noexcept = default;
Multigrid& Multigrid::operator=(Multigrid&&) noexcept = default;
Multigrid::~Multigrid() = default;

Ending Multigrid::solve(Array<double>& u, const Options& options, Course& course, const Hooks& hooks) {
  return state_->solve(u, options, course, hooks);
}

double Multigrid::error_of(Array<double>& u) { return state_->error_of(u); }

Index Multigrid::memory_bytes(const NodeGrid& grid, const std::array<double, kAxes>&, double) {
  return 30 * product(grid.layout.local_shape(0));
}

}  // namespace halotile::laplace
