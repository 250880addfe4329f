#include "solvers/laplace/multigrid/engine.hpp"

#include <algorithm>
#include <vector>

#include "solvers/laplace/multigrid/knob.hpp"
#include "solvers/laplace/operator/residual.hpp"

namespace halotile::laplace {
namespace {

using Precision = ConjugateGradients::Precision;

// Of the conductances of a row's owned unknown nodes that are not zero.
Extremes conductances_of(const StencilRow<double>& row, int dimensions, Index width) {
  Extremes found;
  for (const Run& run : row.runs) {
    Range xs = intersect(run.x, {0, width});
    if (run.form != Form::kGeneral) xs.end = std::min(xs.end, xs.begin + 1);
    const auto scan = [&](const double* values) {
      auto [low, high] = found;
#pragma omp simd reduction(min : low) reduction(max : high)
      for (Index x = xs.begin; x < xs.end; ++x) {
        const double value = values[x];
        const double counted = (row.inverse_diagonal[x] > 0) & (value > 0) ? value : 1;
        low = std::min(low, counted);
        high = std::max(high, counted);
      }
      found = {low, high};
    };
    scan(row.ground);
    for (int a = 0; a < dimensions; ++a) {
      scan(row.lower[a]);
      scan(row.upper[a]);
    }
  }
  return found;
}

// Floats serve unless the conductances differ so much, or lie so far from 1, that some would be lost.
Precision precision_for(const Context& context, const Stencil<double>& stencil) {
  const double kWidestContrast = knob("WIDE", 1e13);
  std::vector<Extremes> extremes(context.threads(), {1, 1});
  const Index width = stencil.owned()[0].size();
  const auto scan = [&](Range share, int thread) {
    for (Index group = share.begin; group < share.end; ++group) {
      const auto [x, y, z] = stencil.groups().first(group);
      extremes[thread].include(conductances_of(stencil.row(y, z), stencil.grid().dimensions, width));
    }
  };
  context.parallel_for(stencil.groups().size(), scan, rows_worth_a_thread(width));
  const auto [weakest, strongest] = extremes_over_ranks(context, extremes);
  return strongest > kWidestContrast * weakest ? Precision::kDouble : Precision::kSingle;
}

}  // namespace

Engine::Engine(const Context& context, const System& system, HaloMode mode)
    : context_(&context),
      system_(&system),
      mode_(mode),
      stencil_(context, system, 1),
      precision_(precision_for(context, stencil_)),
      method_(ConjugateGradients::make(context, system, stencil_, precision_, mode)) {}

bool Engine::widen() {
  if (precision_ == Precision::kDouble) return false;
  precision_ = Precision::kDouble;
  method_.reset();
  method_ = ConjugateGradients::make(*context_, *system_, stencil_, precision_, mode_);
  return true;
}

}  // namespace halotile::laplace
