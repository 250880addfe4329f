#include "solvers/laplace/multigrid/convergence.hpp"

#include <algorithm>
#include <cmath>

namespace halotile::laplace {
namespace {

Load load_of(const Engine& engine, Array<double>& u) {
  fill_halo(engine.context(), engine.system().grid, u);
  return measure_load(engine.context(), engine.stencil(), engine.system().rhs, u);
}

}  // namespace

Convergence::Convergence(Engine& engine, Array<double>& u) : engine_(&engine), u_(&u), load_(load_of(engine, u)) {
  zero_if_unloaded(engine.system(), load_, u);
  norm_ = load_.norm;
  recompute_residual();
  engine.method().restart();
}

void Convergence::recompute_residual() {
  fill_halo(engine_->context(), engine_->system().grid, *u_);
  true_norm_ = norm_ = engine_->method().set_residual(*u_, norm_);
  residual_ = Residual::kTrue;
  unrefreshed_ = 0;
}

void Convergence::catch_up_residual() {
  if (residual_ != Residual::kOneStepBehind) return;
  // Each step leaves rounding errors in the updated residual, which much smaller steps must not build on. But near the
  // precision of u, the true residual is mostly noise, which on strong links would drown the rest.
  constexpr double kStepsShrink = 1e-4;
  constexpr double kResidualShrinks = 3e-6;
  constexpr double kNegligible = 1e-9;
  const bool may_refresh = unrefreshed_ > kNegligible * values_.size();
  if (may_refresh && change_ <= kStepsShrink * unrefreshed_) return recompute_residual();
  norm_ = engine_->method().update_residual();
  residual_ = Residual::kUpdated;
  if (may_refresh && norm_ <= kResidualShrinks * true_norm_) recompute_residual();
}

void Convergence::iterate() {
  if (exhausted_) return;
  catch_up_residual();
  if (norm_ == 0) {
    change_ = error_ = 0;
    exhausted_ = true;
    return;
  }
  auto step = engine_->method().step(*u_);
  if (!step && engine_->widen()) {
    recompute_residual();
    step = engine_->method().step(*u_);
  }
  if (!step) {
    exhausted_ = true;
    return;
  }
  residual_ = Residual::kOneStepBehind;
  change_ = step->largest_change;
  unrefreshed_ = std::max(unrefreshed_, change_);
  values_ = load_.fixed;
  values_.include(step->values);
  estimate_.add_step(change_);
  const double rounding = std::numeric_limits<double>::epsilon() * values_.size();
  error_ = std::max(estimate_.error(), rounding);
  // Rounding leaves a floating piece a net source. Once that is all the residual, the steps would grow without end.
  const bool turned = estimate_.shortest_step() <= 1e4 * rounding && change_ > 3 * estimate_.shortest_step();
  exhausted_ = turned || estimate_.error() <= rounding / 4;
}

double Convergence::relative_residual(double verify_below) {
  const auto relative = [&] { return load_.norm > 0 ? norm_ / load_.norm : norm_; };
  if (std::isfinite(verify_below)) catch_up_residual();
  if (residual_ != Residual::kTrue && !(relative() > verify_below)) recompute_residual();
  return relative();
}

double solve_for_error(Engine& engine, Array<double>& u) {
  const Load load = load_of(engine, u);
  Extremes values = load.fixed;
  for_each_unknown(engine.system(), u, [&](double value) { values.include({value, value}); });
  values = extremes_over_ranks(engine.context(), {&values, 1});

  Array<double> error(engine.context(), u.layout(), engine.system().grid.halo(1));
  double size = std::numeric_limits<double>::infinity();
  ConjugateGradients& method = engine.method();
  method.restart();
  ErrorEstimate estimate;
  double norm = method.set_residual(u, load.norm);
  if (norm == 0) return 0;
  for (; norm > 0 && !estimate.stalled(); norm = method.update_residual()) {
    const auto step = method.step(error);
    if (!step && engine.widen()) return solve_for_error(engine, u);
    if (!step) break;
    estimate.add_step(step->largest_change);
    size = step->values.size() + estimate.error();
    if (estimate.error() <= 0.1 * size) break;
  }
  if (norm == 0) size -= estimate.error();  // the last step was exact
  return size / error_scale(values, load.fixed, size);
}

}  // namespace halotile::laplace
