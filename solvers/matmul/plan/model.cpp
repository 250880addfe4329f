#include "solvers/matmul/plan/model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "halotile/memory.hpp"
#include "src/comm/sum.hpp"

namespace halotile::matmul {
namespace {

constexpr Index kConvertedStepDepth = 2048;

double real(Index value) { return static_cast<double>(value); }

// The share of a ring's data that lies on other ranks.
double remote(int ranks) { return 1 - 1.0 / ranks; }

// The most indices of k that a step can take.
Index panel_depth(const Strategy& strategy) {
  const Index panels = shifts(strategy.algorithm) ? std::lcm<Index>(strategy.grid.rows, strategy.grid.columns) : 1;
  return std::max<Index>(ceil_div(strategy.block.k, panels), 1);
}

bool takes_one_step(Algorithm algorithm) { return algorithm == Algorithm::k3d || algorithm == Algorithm::k1d; }

Index wanted_depth(const Model& model, const Strategy& strategy) {
  const auto [m, n, k] = strategy.block;
  const Index shipped = (strategy.grid.columns > 1 ? m : 0) + (strategy.grid.rows > 1 ? n : 0);
  if (takes_one_step(strategy.algorithm)) return k;
  if (strategy.shortcuts.strassen.levels > 0) return 2 * std::max(m, n);
  if (strategy.shortcuts.converts) return kConvertedStepDepth;
  if (shipped == 0) return k;
  const Index chunk = chunk_depth(model.machine, lane_bytes(model.problem.type));
  // The panels should still be in the last-level cache when they are multiplied.
  const Index step_bytes = model.machine.caches.l3_bytes / 8;
  return std::max(chunk, round_down(step_bytes / (shipped * entry_bytes(model.problem.type)), chunk));
}

void set_depth(const Model& model, Strategy& strategy, Index wanted) {
  const Index panel = panel_depth(strategy);
  wanted = std::clamp<Index>(wanted, 1, panel);
  strategy.step_depth = shifts(strategy.algorithm) ? ceil_div(panel, ceil_div(panel, wanted)) : wanted;
  Recursion& strassen = strategy.shortcuts.strassen;
  strassen = strassen.fitted(model.machine, strategy.step(), lane_bytes(model.problem.type));
}

// In operations on float64.
double classical_flops(Type type, const Strategy& strategy) {
  const double each = type == Type::kComplex128 ? 8 : type == Type::kComplex64 ? 4 : type == Type::kFloat64 ? 2 : 1;
  return each * (strategy.halves ? 0.5 : 1) * real(strategy.block.m) * real(strategy.block.n) * real(strategy.block.k);
}

// Of the classical count.
double share_of_products(bool three_for_four, int levels) {
  double share = three_for_four ? 0.75 : 1;
  for (int level = 0; level < levels; ++level) share *= 7.0 / 8;
  return share;
}

double compute_seconds(const Model& model, const Strategy& strategy) {
  const Type type = model.problem.type;
  const auto [m, n, depth] = strategy.step();
  const int levels = strategy.shortcuts.strassen.levels;
  const double share = share_of_products(strategy.shortcuts.converts && is_complex(type), levels);
  const Index chunk = chunk_depth(model.machine, lane_bytes(type));
  // Each step reads its panels, and each chunk reads and writes C; each of Strassen's levels doubles that.
  const double passes =
      (8 / real(m + 1) + 8 / real(n + 1) + 4 / real(levels > 0 ? depth : std::min(depth, chunk / 2))) * (1 << levels);
  return classical_flops(type, strategy) * (share + passes) / model.machine.flops;
}

double messages(const Strategy& strategy, int ranks) {
  const auto [rows, columns, layers] = strategy.grid;
  const double steps = real(ceil_div(strategy.block.k, strategy.step_depth));
  const auto hops = [](int ring) { return real(std::bit_width(static_cast<unsigned>(ring - 1))); };
  const double for_panels = shifts(strategy.algorithm)
                                ? steps * ((rows > 1 ? 1 : 0) + (columns > 1 ? 1 : 0))
                                : 2 * std::max<double>(steps, rows + columns - 1) * (hops(rows) + hops(columns));
  const int moves = strategy.moves.a + strategy.moves.b + strategy.moves.c;
  return for_panels + 2 * (layers - 1) + moves * (std::sqrt(ranks) + 4 * hops(ranks));
}

double shifted_entries(const Model& model, const Strategy& strategy, bool with_skew) {
  const auto [rows, columns, layers] = strategy.grid;
  const bool skews = with_skew && rows > 1 && columns > 1;
  const auto share = [&](int ring) { return skews ? 1 : remote(ring); };
  return real(strategy.block.k) * (real(strategy.block.m) * share(columns) +
                                   real(model.shipped_extent(strategy, kB, strategy.block.n)) * share(rows));
}

double summed_entries(const Strategy& strategy) {
  return real(strategy.block.m) * real(strategy.block.n) * remote(strategy.grid.layers);
}

double reflected_entries(const Strategy& strategy) {
  const int ranks = strategy.grid.rows * strategy.grid.columns;
  return strategy.halves ? real(strategy.block.m) * real(strategy.block.n) / 2 * remote(ranks) : 0;
}

double moved_entries(const Strategy& strategy) {
  const auto moved = [](bool moves, Index given, Index entries) { return moves ? real(std::max(given, entries)) : 0; };
  return moved(strategy.moves.a, strategy.given.a, strategy.entries.a) +
         moved(strategy.moves.b, strategy.given.b, strategy.entries.b) +
         moved(strategy.moves.c, strategy.given.c, strategy.entries.c);
}

Index check_bytes(const Problem& problem) {
  const Index wide = is_complex(problem.type) ? 16 : 8;
  return wide * problem.n + (wide + 8) * (2 * problem.m + std::min(problem.k, kCheckWindow));
}

}  // namespace

Strategy Model::even_strategy(Algorithm algorithm, const Grid& grid) const {
  const Dimensions block{ceil_div(problem.m, grid.rows), ceil_div(problem.n, grid.columns),
                         ceil_div(problem.k, grid.layers)};
  const PerOperand<Index> entries{block.m * ceil_div(block.k, grid.columns), block.n * ceil_div(block.k, grid.rows),
                                  block.n * ceil_div(block.m, grid.layers)};
  const bool a_serves_as_b =
      is_symmetric(problem) ? grid.rows * grid.columns == 1 : grid.rows == grid.columns && (grid.layers == 1);
  return {algorithm,
          grid,
          block,
          {entries.a, problem.b_is_a ? entries.a : entries.b, entries.c},
          entries,
          {.b = problem.b_is_a && !a_serves_as_b},
          is_symmetric(problem)};
}

bool Model::fit(Strategy& strategy) const {
  const auto [m, n, k] = strategy.block;
  const bool exact = problem.type == Type::kInt64;
  const bool wide = std::min({m, n, panel_depth(strategy)}) >= machine.strassen_side * 5 / 3;
  const bool converts = exact || (options.fast && is_complex(problem.type) && wide);
  const bool recurses = (converts || (options.fast && !is_complex(problem.type))) && !strategy.halves;
  strategy.shortcuts = {converts, {recurses ? kMostLevels : 0}};
  strategy.packing_bytes = usual_packing_bytes(machine);
  set_depth(*this, strategy, wanted_depth(*this, strategy));
  if (strategy.shortcuts.strassen.levels == 0) set_depth(*this, strategy, wanted_depth(*this, strategy));

  while (options.memory_bytes > 0 && memory_bytes(strategy) > options.memory_bytes) {
    const Workspace space = workspace(strategy);
    const Index by_depth = space.buffers[kA] + space.buffers[kB] + space.local.staging;
    const bool can_pack_less = strategy.packing_bytes > least_packing_bytes(machine);
    const bool can_step_less = strategy.step_depth > 1 && !takes_one_step(strategy.algorithm);
    Recursion& strassen = strategy.shortcuts.strassen;
    const Index by_levels = strassen_bytes(strategy.step(), strassen, lane_bytes(problem.type), true);
    if (by_levels > (can_step_less ? by_depth / 2 : 0)) {
      strassen = {strassen.levels - 1, 2 * strassen.cuts};
    } else if (can_pack_less && (!can_step_less || space.local.packed_a + space.local.packed_b > by_depth)) {
      strategy.packing_bytes = std::max(strategy.packing_bytes / 2, least_packing_bytes(machine));
    } else if (can_step_less) {
      set_depth(*this, strategy, ceil_div(strategy.step_depth, 2));
    } else {
      return false;
    }
  }
  return true;
}

bool Model::ships_packed(const Strategy& strategy) const {
  const bool is_wide = strategy.block.n * entry_bytes(problem.type) >= 2 * machine.tile_bytes;
  // A small B is cheaper to pack twice than to pass from cache to cache once more.
  const bool is_large = strategy.block.n * strategy.block.k * entry_bytes(problem.type) > machine.caches.l2_bytes;
  return !strategy.shortcuts.converts && strategy.shortcuts.strassen.levels == 0 && is_wide && is_large;
}

Index Model::shipped_extent(const Strategy& strategy, Side side, Index extent) const {
  return side == kB && ships_packed(strategy) ? round_up(extent, tile_columns(machine, entry_bytes(problem.type)))
                                              : extent;
}

Workspace Model::workspace(const Strategy& strategy) const {
  const auto bytes = [&](bool needed, Index entries) {
    return needed ? round_up(entries * entry_bytes(problem.type), kCacheLineBytes) : 0;
  };
  const auto buffer = [&](Side side, Index extent) {
    const Index steps =
        buffered_steps(strategy.algorithm, strategy.grid, side, strategy.step_depth >= strategy.block.k);
    return bytes(true, steps * strategy.step_depth * shipped_extent(strategy, side, extent));
  };
  const auto [m, n, k] = strategy.block;
  const bool apart = strategy.grid.layers > 1 || strategy.moves.c || (strategy.halves && problem.reads_c);
  return {{bytes(strategy.moves.a, strategy.entries.a), bytes(strategy.moves.b, strategy.entries.b),
           bytes(strategy.moves.c && problem.reads_c, strategy.given.c)},
          bytes(apart, m * n),
          {buffer(kA, m), buffer(kB, n)},
          local_space(machine, problem.type, strategy.shortcuts, strategy.step(), strategy.packing_bytes,
                      problem.reads_c || strategy.step_depth < k),
          bytes(strategy.halves && strategy.grid.rows * strategy.grid.columns > 1, m * n)};
}

Index Model::memory_bytes(const Strategy& strategy, std::optional<Index> in_flight) const {
  const Index entry = entry_bytes(problem.type);
  const Index operands = strategy.given.a + (problem.b_is_a ? 0 : strategy.given.b) + strategy.given.c;
  const Index most_in_flight = std::max({strategy.moves.a ? strategy.given.a + strategy.entries.a : 0,
                                         strategy.moves.b ? strategy.given.b + strategy.entries.b : 0,
                                         strategy.moves.c ? strategy.given.c + strategy.entries.c : 0});
  const bool relays = options.all_to_all == AllToAll::kMesh || options.all_to_all == AllToAll::kHypercube;
  const Index messages = std::max(entry * (relays ? 3 * most_in_flight : in_flight.value_or(most_in_flight)),
                                  sum_scratch_bytes(strategy.grid.layers, strategy.entries.c * entry, options.reduce));
  return operands * entry + workspace(strategy).total() + messages + (options.check ? check_bytes(problem) : 0);
}

double Model::sent_entries(const Strategy& strategy) const {
  return shifted_entries(*this, strategy, shifts(strategy.algorithm)) + summed_entries(strategy) +
         reflected_entries(strategy) + moved_entries(strategy);
}

// Messages overlap the multiply, but MPI copies them with the same cores, so their time is added to its.
double Model::seconds(const Strategy& strategy, int threads) const {
  const auto [rows, columns, layers] = strategy.grid;
  const double entry = real(entry_bytes(problem.type));
  const Workspace space = workspace(strategy);
  // Passes over memory that the compute time leaves out. Fresh work space is cleared by the system.
  const double copied = entry * (real(columns > 1 ? strategy.entries.a : 0) + real(strategy.entries.b) +
                                 2 * summed_entries(strategy) + 3 * moved_entries(strategy)) +
                        real(space.total() - space.local.packed_a - space.local.packed_b) / 2;
  return (compute_seconds(*this, strategy) + copied / (2 * machine.bytes_per_second)) / threads +
         entry * sent_entries(strategy) / machine.bytes_per_second +
         messages(strategy, machine.ranks) * machine.latency_seconds;
}

double Model::least_seconds(const Strategy& strategy) const {
  const double share = options.fast || problem.type == Type::kInt64 ? share_of_products(true, kMostLevels) : 1;
  return share * classical_flops(problem.type, strategy) / machine.flops +
         real(entry_bytes(problem.type)) * (shifted_entries(*this, strategy, false) + summed_entries(strategy)) /
             machine.bytes_per_second;
}

// A rank that does its share of the products must touch the faces of the best brick of that volume within the
// m x n x k box, and owns only its share of the three matrices.
Index Model::lower_bound_bytes() const {
  std::array sides{real(problem.m), real(problem.n), real(problem.k)};
  std::ranges::sort(sides);
  const auto [least, middle, most] = sides;
  const double volume = least * middle * most / machine.ranks;
  if (volume == 0) return 0;
  const double x = std::min(least, std::cbrt(volume));
  const double y = std::min(middle, std::sqrt(volume / x));
  const double touched = x * y + volume / x + volume / y;
  const double owned = (least * middle + least * most + middle * most) / machine.ranks;
  return std::llround(std::max(touched - owned, 0.0)) * entry_bytes(problem.type);
}

}  // namespace halotile::matmul
