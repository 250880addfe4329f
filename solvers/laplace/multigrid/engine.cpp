#include "solvers/laplace/multigrid/engine.hpp"

#include <algorithm>
#include <vector>

#include "solvers/laplace/operator/residual.hpp"
#include "solvers/laplace/operator/row_exchange.hpp"

namespace halotile::laplace {
namespace {

using Precision = ConjugateGradients::Precision;

// Adds those values to `found` that are not zero and lie between two nodes that are unknown.
void include_row(const double* values, const std::uint8_t* here, const std::uint8_t* there, Index width,
                 Extremes& found) {
  for (Index x = 0; x < width; ++x) {
    const bool counts = (values[x] > 0) & (here[x] != 0) & (there[x] != 0);
    if (counts & ((values[x] < found.low) | (values[x] > found.high))) found.include({values[x], values[x]});
  }
}

// Collective. Of a table's values between each node and the one `ahead` of it, where both are unknown, and of 1.
Extremes extremes_of(const Context& context, const RowTable<double>& table, const RowTable<std::uint8_t>& unknown,
                     const Point& ahead) {
  const auto there = [&](Index y, Index z) { return unknown.row(y + ahead[1], z + ahead[2]) + ahead[0]; };
  const RowGroups groups(table.owned(), [&](Index y, Index z, auto& list) {
    if (!table.is_zero(y, z)) list.assign({table.row(y, z), unknown.row(y, z), there(y, z)});
  });
  const Index width = table.owned()[0].size();
  std::vector<Extremes> extremes(context.threads(), {1, 1});
  const auto scan = [&](Range share, int thread) {
    Extremes found{1, 1};
    for (Index group = share.begin; group < share.end; ++group) {
      const auto [x, y, z] = groups.first(group);
      include_row(table.row(y, z), unknown.row(y, z), there(y, z), width, found);
    }
    extremes[thread] = found;
  };
  context.parallel_for(groups.size(), scan, rows_worth_a_thread(width));
  return extremes_over_ranks(context, extremes);
}

// In floats, the rounding noise on a strong link can hide the flow through a much weaker one.
Precision precision_for(const Context& context, const System& system) {
  constexpr double kWidestContrast = 1e8;
  const RowTable<std::uint8_t> unknown = with_halo(context, system.unknown, system.grid, system.grid.halo(1));
  Extremes links;
  for (int a = 0; a < system.grid.dimensions; ++a) {
    Point ahead{};
    ahead[a] = 1;
    links.include(extremes_of(context, system.link[a], unknown, ahead));
  }
  // Ground need only lie within their range; if it is too weak for them, the steps show it.
  const Extremes ground = extremes_of(context, system.ground, unknown, {});
  const bool in_range = ground.low > 1e-15 && ground.high < 1e15;
  return in_range && links.high <= kWidestContrast * links.low ? Precision::kSingle : Precision::kDouble;
}

}  // namespace

Engine::Engine(const Context& context, const System& system, HaloMode mode)
    : context_(&context),
      system_(&system),
      mode_(mode),
      stencil_(context, system, 1),
      precision_(precision_for(context, system)),
      method_(ConjugateGradients::make(context, system, stencil_, precision_, mode)) {}

bool Engine::widen() {
  if (precision_ == Precision::kDouble) return false;
  precision_ = Precision::kDouble;
  method_.reset();
  method_ = ConjugateGradients::make(*context_, *system_, stencil_, precision_, mode_);
  return true;
}

}  // namespace halotile::laplace
