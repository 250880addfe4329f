#include "solvers/laplace/multigrid/engine.hpp"

#include <vector>

#include "solvers/laplace/operator/residual.hpp"
#include "solvers/laplace/operator/row_exchange.hpp"

namespace halotile::laplace {
namespace {

using Precision = ConjugateGradients::Precision;

// Of the conductances that are not zero, and of 1.
struct Conductances {
  Extremes between_unknowns{1, 1};
  Extremes at_unknowns{1, 1};
};

void include_row(const double* values, const std::uint8_t* here, const std::uint8_t* there, Index width,
                 Conductances& found) {
  for (Index x = 0; x < width; ++x) {
    // The narrower extremes seldom change, and the wider ones only where they would.
    const double value = values[x];
    if (value >= found.between_unknowns.low && value <= found.between_unknowns.high) continue;
    if (value > 0 && (here[x] | there[x]) != 0) found.at_unknowns.include({value, value});
    if (value > 0 && (here[x] & there[x]) != 0) found.between_unknowns.include({value, value});
  }
}

// Collective. For a table's values between each node and the one `ahead` of it.
Conductances conductances_of(const Context& context, const RowTable<double>& table,
                             const RowTable<std::uint8_t>& unknown, const Point& ahead) {
  const auto there = [&](Index y, Index z) { return unknown.row(y + ahead[1], z + ahead[2]) + ahead[0]; };
  const RowGroups groups(table.owned(), [&](Index y, Index z, auto& list) {
    if (!table.is_zero(y, z)) list.assign({table.row(y, z), unknown.row(y, z), there(y, z)});
  });
  const Index width = table.owned()[0].size();
  std::vector<Extremes> between(context.threads(), {1, 1});
  std::vector<Extremes> at(context.threads(), {1, 1});
  const auto scan = [&](Range share, int thread) {
    Conductances found;
    for (Index group = share.begin; group < share.end; ++group) {
      const auto [x, y, z] = groups.first(group);
      include_row(table.row(y, z), unknown.row(y, z), there(y, z), width, found);
    }
    between[thread] = found.between_unknowns;
    at[thread] = found.at_unknowns;
  };
  context.parallel_for(groups.size(), scan, rows_worth_a_thread(width));
  return {extremes_over_ranks(context, between), extremes_over_ranks(context, at)};
}

// In floats, the rounding noise on a strong link can hide the flow through a much weaker one.
Precision precision_for(const Context& context, const System& system) {
  constexpr double kWidestContrast = 1e8;
  const RowTable<std::uint8_t> unknown = with_halo(context, system.unknown, system.grid, system.grid.halo(1));
  Extremes links;
  Extremes all = conductances_of(context, system.ground, unknown, {}).at_unknowns;
  for (int a = 0; a < system.grid.dimensions; ++a) {
    Point ahead{};
    ahead[a] = 1;
    const Conductances along = conductances_of(context, system.link[a], unknown, ahead);
    links.include(along.between_unknowns);
    all.include(along.at_unknowns);
  }
  // Ground and links to fixed nodes need only lie within the range of floats; if they are too weak, the steps show it.
  const bool in_range = all.low > 1e-15 && all.high < 1e15;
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
