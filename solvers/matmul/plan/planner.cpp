#include "solvers/matmul/plan/planner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "halotile/error.hpp"
#include "solvers/matmul/local/kernels.hpp"
#include "solvers/matmul/plan/traffic.hpp"

namespace halotile::matmul {
namespace {

// Among equally fast ones, the first wins.
constexpr std::array kAlgorithms{Algorithm::kCannon, Algorithm::k25d, Algorithm::k1d, Algorithm::kSumma,
                                 Algorithm::k3d};

std::string text_of(const Grid& grid) {
  return std::to_string(grid.rows) + " x " + std::to_string(grid.columns) + " x " + std::to_string(grid.layers);
}

std::string text_of_bytes(Index bytes) {
  const bool small = bytes < Index{10} << 20;
  return std::to_string(ceil_div(bytes, Index{1} << (small ? 10 : 20))) + (small ? " KiB" : " MiB");
}

void validate(const Model& model) {
  const auto& [problem, machine, options] = model;
  const auto [m, n, k] =
      std::array{static_cast<double>(problem.m), static_cast<double>(problem.n), static_cast<double>(problem.k)};
  if (std::min({m, n, k}) < 0) throw InputError("a matrix cannot have a negative size");
  if (std::max({m * n, m * k, k * n, m, n, k}) > 0x1p53) throw InputError("a matrix can have at most 2^53 entries");
  if (machine.ranks < 1 || machine.threads < 1) throw InputError("a product needs at least one rank and one thread");
  if (options.layers < 0 || options.memory_bytes < 0) throw InputError("layers and memory cannot be negative");
  if (options.reduce.tree_arity < 1) throw InputError("a tree's arity must be at least 1");
  if (problem.b_is_a &&
      (is_symmetric(problem) ? problem.m != problem.n : problem.m != problem.k || problem.n != problem.k)) {
    throw InputError("A times itself needs a square A, or one of the two transposed");
  }

  const Grid grid = options.grid.value_or(Grid{1, 1, std::max(options.layers, 1)});
  const std::string ranks = std::to_string(machine.ranks);
  if (std::min({grid.rows, grid.columns, grid.layers}) < 1) throw InputError("a grid needs at least one rank each way");
  if (options.layers > 0 && options.layers != grid.layers) {
    throw InputError("the grid " + text_of(grid) + " does not have " + std::to_string(options.layers) + " layers");
  }
  if (static_cast<double>(grid.rows) * grid.columns * grid.layers > machine.ranks) {
    throw InputError(
        (options.grid ? "the grid " + text_of(grid) + " needs" : std::to_string(grid.layers) + " layers need") +
        " more ranks than the " + ranks + " that there are");
  }
  if (options.algorithm == Algorithm::kCannon && grid.layers > 1) {
    throw InputError("algorithm cannon has one layer; for more, choose 2.5d");
  }
  if (options.algorithm == Algorithm::k1d && grid.columns * grid.layers > 1) {
    throw InputError("algorithm 1d has one column and one layer of ranks, not " + text_of(grid));
  }
}

bool suits(const Model& model, Algorithm algorithm, const Grid& grid) {
  const Options& options = model.options;
  if (options.algorithm != Algorithm::kAuto && options.algorithm != algorithm) return false;
  // Asked for by name, an algorithm keeps its usual shape, unless that is given too.
  const bool free = options.algorithm == Algorithm::kAuto || options.grid || options.layers > 0;
  const Index next = grid.layers + 1;
  switch (algorithm) {
    case Algorithm::kCannon:
      return grid.layers == 1;
    case Algorithm::k25d:
      return grid.layers > 1 || (options.algorithm == algorithm && (free || model.machine.ranks == 1));
    case Algorithm::k3d:
      return free || next * next > model.machine.ranks / next;
    case Algorithm::kSumma:
      return free || grid.layers == 1;
    default:
      return grid.columns == 1 && grid.layers == 1;
  }
}

// Calls `visit(x)` for each value that total / y takes, the largest first.
template <class Visit>
void for_each_quotient(int total, const Visit& visit) {
  for (Index divisor = 1; divisor <= total; divisor = total / (total / divisor) + 1)
    visit(static_cast<int>(total / divisor));
}

// Only grids that cannot grow in any direction: some P^(3/4) of them. A small product may be faster on fewer ranks.
template <class Visit>
void for_each_grid(const Model& model, const Visit& visit) {
  const Options& options = model.options;
  if (options.grid) return visit(*options.grid);
  const int layers = std::max(options.layers, 1);
  for (int ranks = model.machine.ranks / layers; ranks > 0; ranks /= 2) {
    for_each_quotient(ranks, [&](int rows) {
      if (options.layers > 0) return visit(Grid{rows, ranks / rows, layers});
      for_each_quotient(ranks / rows, [&](int columns) { visit(Grid{rows, columns, ranks / rows / columns}); });
    });
    if (options.algorithm != Algorithm::kAuto) return;
  }
}

struct Candidate {
  Strategy strategy;
  double seconds = std::numeric_limits<double>::infinity();
};

// The best of each algorithm that fits, fastest first. With `given`, all operands are taken to move.
struct Search {
  std::vector<Candidate> best;
  Index least_memory = std::numeric_limits<Index>::max();

  Search(const Model& model, const std::optional<PerOperand<Index>>& given) : best(kAlgorithms.size()) {
    for_each_grid(model, [&](const Grid& grid) {
      Strategy on_grid = model.even_strategy(Algorithm::kAuto, grid);
      if (given) std::tie(on_grid.given, on_grid.moves) = std::pair(*given, PerOperand<bool>{true, true, true});
      const double least_seconds = model.least_seconds(on_grid);
      for (std::size_t i = 0; i < kAlgorithms.size(); ++i) {
        on_grid.algorithm = kAlgorithms[i];
        if (least_seconds < best[i].seconds && suits(model, kAlgorithms[i], grid)) consider(model, on_grid, best[i]);
      }
    });
    std::erase_if(best, [](const Candidate& candidate) { return std::isinf(candidate.seconds); });
    std::ranges::stable_sort(best, {}, &Candidate::seconds);
  }

  void consider(const Model& model, Strategy strategy, Candidate& champion) {
    const Index operands = (strategy.given.a + strategy.given.c) * entry_bytes(model.problem.type);
    if (model.options.memory_bytes > 0 && operands > std::max(model.options.memory_bytes, least_memory)) return;
    const bool fits = model.fit(strategy);
    if (model.options.memory_bytes > 0) least_memory = std::min(least_memory, model.memory_bytes(strategy));
    const double seconds = model.seconds(strategy, 1);
    if (fits && seconds < champion.seconds) champion = {strategy, seconds};
  }

  [[noreturn]] void refuse(const Model& model) const {
    throw InputError(
        "the product needs at least " + text_of_bytes(least_memory) + " a rank on " +
        std::to_string(model.machine.ranks) + (model.machine.ranks == 1 ? " rank" : " ranks") +
        ", but memory is capped at " + text_of_bytes(model.options.memory_bytes) + "; raise the cap, use more ranks" +
        (model.options.algorithm == Algorithm::kAuto ? "" : " or another algorithm") + ", or shrink the matrices");
  }
};

Index largest_part(const AxisSplit& split) {
  Index largest = 0;
  for (int part = 0; part < split.parts(); ++part) largest = std::max(largest, split.count(part));
  return largest;
}

PerOperand<Index> largest_shares(const Layouts& layouts) {
  const auto largest = [](const Layout& layout) { return largest_part(layout.axis(0)) * largest_part(layout.axis(1)); };
  return {largest(layouts.a), largest(layouts.b), largest(layouts.c)};
}

PerOperand<bool> differences(const Layouts& given, const Layouts& wanted) {
  return {given.a != wanted.a, given.b != wanted.b, given.c != wanted.c};
}

// The layouts that the caller of `plan` is told to use.
Layouts advised_layouts(const Problem& problem, const Distribution& distribution) {
  Layouts layouts = distribution.layouts;
  if (problem.b_is_a) layouts.b = is_symmetric(problem) ? layouts.a.transposed() : layouts.a;
  return layouts;
}

Strategy strategy_in_place(const Distribution& distribution) {
  const AxisSplit& depth = distribution.layouts.a.axis(0);
  const Dimensions block{largest_part(distribution.rows()), largest_part(distribution.columns()),
                         distribution.grid.layers == 1 ? depth.extent() : largest_part(depth)};
  return {Algorithm::kSumma, distribution.grid, block, {}, largest_shares(distribution.layouts)};
}

Choice choice_of(const Model& model, const Strategy& strategy) {
  const double sent = model.sent_entries(strategy) * static_cast<double>(entry_bytes(model.problem.type));
  return {strategy.algorithm, strategy.grid, model.memory_bytes(strategy), std::llround(sent),
          model.seconds(strategy, model.machine.threads)};
}

}  // namespace

std::string_view name_of(Algorithm algorithm) {
  constexpr std::array<std::string_view, 6> kNames{"auto", "cannon", "2.5d", "3d", "summa", "1d"};
  return kNames.at(static_cast<std::size_t>(algorithm));
}

Machine machine_like_this(int ranks, int threads) {
  Machine machine{ranks, threads, caches(), kernels().tile_bytes};
  if (machine.tile_bytes > 64) {  // 512-bit vectors, at a lower clock; the memory is no faster
    machine.flops *= 1.5;
    machine.strassen_side += machine.strassen_side / 2;
  }
  return machine;
}

Plan plan(const Problem& problem, const Machine& machine, const Options& options) {
  const Model model{problem, machine, options};
  validate(model);
  const Search search(model, std::nullopt);
  if (search.best.empty()) search.refuse(model);
  const Strategy& strategy = search.best.front().strategy;
  const Blueprint blueprint{strategy, even_distribution(problem, strategy.grid)};
  const Layouts layouts = advised_layouts(problem, blueprint.distribution);

  Plan result{choice_of(model, strategy),
              {},
              machine.ranks - static_cast<int>(strategy.grid.ranks()),
              model.lower_bound_bytes(),
              problem.op_a.transpose ? layouts.a.transposed() : layouts.a,
              problem.op_b.transpose ? layouts.b.transposed() : layouts.b,
              layouts.c};
  const Traffic traffic = count_traffic(model, blueprint, layouts.b);
  result.choice.sent_bytes = traffic.sent * entry_bytes(problem.type);
  result.choice.memory_bytes = model.memory_bytes(strategy, traffic.in_flight);
  for (const Candidate& other : std::span(search.best).subspan(1)) {
    result.alternatives.push_back(choice_of(model, other.strategy));
  }
  return result;
}

Blueprint plan_for(const Model& model, const Layouts& given) {
  validate(model);
  const Search even(model, std::nullopt);
  if (even.best.empty()) even.refuse(model);
  std::vector<Blueprint> options;
  const auto add_even = [&](const Strategy& strategy) {
    options.push_back({strategy, even_distribution(model.problem, strategy.grid)});
  };
  add_even(even.best.front().strategy);
  if (advised_layouts(model.problem, options[0].distribution) == given) return options[0];

  Search moving(model, largest_shares(given));
  if (!moving.best.empty()) add_even(moving.best.front().strategy);
  if (model.options.algorithm == Algorithm::kAuto || model.options.algorithm == Algorithm::kSumma) {
    for (Distribution& distribution : distributions_in_place(given)) {
      const Grid grid = distribution.grid;
      if (model.options.grid.value_or(grid) != grid ||
          (model.options.layers > 0 && model.options.layers != grid.layers))
        continue;
      options.push_back({strategy_in_place(distribution), std::move(distribution)});
    }
  }

  Candidate champion;
  const Distribution* chosen = nullptr;
  for (auto& [strategy, distribution] : options) {
    strategy.given = largest_shares(given);
    strategy.moves = differences(given, distribution.layouts);
    const double before = champion.seconds;
    moving.consider(model, strategy, champion);
    if (champion.seconds < before) chosen = &distribution;
  }
  if (chosen == nullptr) moving.refuse(model);
  return {champion.strategy, *chosen};
}

}  // namespace halotile::matmul
