#include "solvers/matmul/plan/traffic.hpp"

#include <algorithm>
#include <numeric>

namespace halotile::matmul {
namespace {

constexpr Index kStepsToWalk = 100000;

Index sent_in_steps(const Model& model, const Blueprint& blueprint, const Position& position) {
  const auto& [strategy, distribution] = blueprint;
  const std::array extents{distribution.rows().count(position.row),
                           model.shipped_extent(strategy, kB, distribution.columns().count(position.column))};
  const std::array rings{strategy.grid.columns, strategy.grid.rows};
  const std::array own{position.column, position.row};
  // Shallower steps send the same in more messages.
  const auto schedule = make_schedule(strategy.algorithm, distribution, position, std::max<Index>(strategy.block.k, 1));
  Index sent = 0;
  for (Index index = 0; index < schedule->steps(); ++index) {
    const Step step = schedule->step(index);
    for (const Side side : {kA, kB}) {
      for (const auto& [kind, peer, slot] : step[side].moves) {
        if (kind == Supply::Move::kSend) sent += slot.size() * extents[side];
        if (kind == Supply::Move::kBroadcast && peer == own[side])
          sent += slot.size() * extents[side] * (rings[side] - 1);
      }
    }
  }
  return sent;
}

Traffic traffic_of(const Model& model, const Blueprint& blueprint, const Layout& given_b, int rank) {
  const Distribution& distribution = blueprint.distribution;
  const Position position = *distribution.position(rank);
  const Box has = given_b.box(rank);
  const Box wants = distribution.layouts.b.box(rank);
  const Index stays = intersect(has, wants).volume();
  const Index rows_summed =
      distribution.rows().count(position.row) - distribution.rows_kept(position.row, position.layer).size();

  Index sent = has.volume() - stays + sent_in_steps(model, blueprint, position) +
               rows_summed * distribution.columns().count(position.column);
  if (blueprint.strategy.halves) {
    for (const auto& [rows, columns, peer] : reflections(distribution, position).computed) {
      if (peer != rank) sent += rows.size() * columns.size();
    }
  }
  return {sent, has.volume() + wants.volume() - 2 * stays};
}

}  // namespace

Traffic count_traffic(const Model& model, const Blueprint& blueprint, const Layout& given_b) {
  const Grid grid = blueprint.strategy.grid;
  const Index steps_each =
      shifts(blueprint.strategy.algorithm) ? std::lcm<Index>(grid.rows, grid.columns) : grid.rows + grid.columns;
  const Index samples = std::clamp<Index>(kStepsToWalk / (steps_each + 16), 1, grid.ranks());
  // A prime stride reaches every rank in the end, and avoids the first row and column, which have no skew.
  constexpr Index kStride = 2147483659;
  Traffic most;
  for (Index sample = 1; sample <= samples; ++sample) {
    const Traffic traffic = traffic_of(model, blueprint, given_b, static_cast<int>(sample * kStride % grid.ranks()));
    most = {std::max(most.sent, traffic.sent), std::max(most.in_flight, traffic.in_flight)};
  }
  return most;
}

}  // namespace halotile::matmul
