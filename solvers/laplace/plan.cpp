// Predicts a Solver's decomposition, memory and traffic.

#include <algorithm>

#include "halotile/laplace.hpp"
#include "solvers/laplace/jacobi/jacobi.hpp"
#include "solvers/laplace/multigrid/multigrid.hpp"
#include "solvers/laplace/problem/decomposition.hpp"
#include "solvers/laplace/problem/table_size.hpp"

namespace halotile::laplace {
namespace {

int busy_ranks(const Layout& layout) {
  int busy = 1;
  for (int a = 0; a < kAxes; ++a) {
    int parts = 0;
    for (int part = 0; part < layout.axis(a).parts(); ++part) parts += layout.axis(a).count(part) > 0 ? 1 : 0;
    busy *= parts;
  }
  return busy;
}

bool has_materials_from_fields(const Model& model) {
  const auto reads_fields = [](const std::optional<Function>& function) {
    return function && !function->fields().empty();
  };
  return std::ranges::any_of(model.rules, [&](const Rule& rule) {
    return rule.covers_cells() && (reads_fields(rule.where) || reads_fields(rule.coefficient));
  });
}

}  // namespace

Plan plan(const Problem& problem, const Options& options, int ranks, int threads) {
  const Model model(problem);
  check_options(options, model.mesh, ranks);
  const NodeGrid grid = decompose(model.mesh, options, ranks);
  const bool jacobi = options.method == Method::kJacobi;
  const Index depth = jacobi ? jacobi_depth(grid, options) : 1;

  Plan plan{.process_grid = grid.layout.grid(),
            .idle_ranks = ranks - busy_ranks(grid.layout),
            .largest_block = grid.largest_box(),
            .halo_depth = static_cast<int>(depth),
            .sent_bytes_per_sweep = grid.exchanged_nodes(depth) / 2 * Index{sizeof(double)} / depth};

  const TableSize held = estimate_tables(model, grid, threads);
  const Position& spacing = model.mesh.spacing();
  // Jacobi has freed its arrays by the time that multigrid measures its error.
  const bool uses_multigrid = !jacobi || options.stop != Stop::kCount;
  const Index method_bytes =
      std::max(jacobi ? jacobi_memory_bytes(grid, spacing, held.distinct, options) : 0,
               uses_multigrid ? Multigrid::memory_bytes(grid, spacing, held.distinct_if_coarsened) : 0);
  const Index u_bytes = Storage::of(plan.largest_block, grid.halo(depth), sizeof(double)).size * Index{sizeof(double)};
  const bool irregular = held.has_foils || has_materials_from_fields(model);
  const Index graph_bytes = uses_multigrid && irregular ? Multigrid::graph_bytes(grid) : 0;
  plan.memory_bytes = held.bytes + u_bytes + method_bytes + graph_bytes;
  return plan;
}

}  // namespace halotile::laplace
