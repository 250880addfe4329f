// Predicts a Solver's decomposition, memory and traffic.

#include <algorithm>

#include "halotile/laplace.hpp"
#include "solvers/laplace/jacobi/jacobi.hpp"
#include "solvers/laplace/multigrid/multigrid.hpp"
#include "solvers/laplace/problem/decomposition.hpp"
#include "solvers/laplace/problem/table_size.hpp"

namespace halotile::laplace {
namespace {

// What one axis gives the busiest rank.
struct AxisShare {
  int busy_parts = 0;
  Index nodes = 0;
  Index own_halo = 0;  // the layers of halo that wrap round to the same rank
  Index halo = 0;      // all layers of halo that hold nodes
};

AxisShare share_of(const NodeGrid& grid, int axis, Index depth) {
  const AxisSplit& split = grid.layout.axis(axis);
  AxisShare share;
  for (int part = 0; part < split.parts(); ++part) {
    const Range range = split.range(part);
    if (range.empty()) continue;
    ++share.busy_parts;
    share.nodes = std::max(share.nodes, range.size());
    const Range wanted{range.begin - depth, range.end + depth};
    const Range held = grid.periodic[axis] ? wanted : intersect(wanted, {0, split.extent()});
    share.halo = std::max(share.halo, held.size() - range.size());
  }
  if (share.busy_parts == 1) share.own_halo = share.halo;
  return share;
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

Plan plan(const Problem& problem, const Options& options, int ranks, int /*threads*/) {
  const Model model(problem);
  check_options(options, model.mesh, ranks);
  const NodeGrid grid = decompose(model.mesh, options, ranks);
  const bool jacobi = options.method == Method::kJacobi;
  const Index depth = jacobi ? jacobi_depth(grid, options) : 1;

  Plan plan{.process_grid = grid.layout.grid(), .halo_depth = static_cast<int>(depth)};
  int busy = 1;
  Point with_halo{};
  Point from_itself{};
  for (int a = 0; a < kAxes; ++a) {
    const AxisShare share = share_of(grid, a, depth);
    busy *= share.busy_parts;
    plan.largest_block[a] = share.nodes;
    with_halo[a] = share.nodes + share.halo;
    from_itself[a] = share.nodes + share.own_halo;
  }
  plan.idle_ranks = ranks - busy;
  plan.sent_bytes_per_sweep = (product(with_halo) - product(from_itself)) * Index{sizeof(double)} / depth;

  const TableSize held = estimate_tables(model, grid);
  const Position& spacing = model.mesh.spacing();
  // Jacobi has freed its arrays by the time that multigrid measures its error.
  const bool uses_multigrid = !jacobi || options.stop != Stop::kCount;
  const Index method_bytes = std::max(jacobi ? jacobi_memory_bytes(grid, spacing, held.distinct, options) : 0,
                                      uses_multigrid ? Multigrid::memory_bytes(grid, spacing, held.distinct) : 0);
  const Index u_bytes = Storage::of(plan.largest_block, grid.halo(depth), sizeof(double)).size * Index{sizeof(double)};
  const Index graph_bytes = uses_multigrid && has_materials_from_fields(model) ? Multigrid::graph_bytes(grid) : 0;
  plan.memory_bytes = held.bytes + u_bytes + method_bytes + graph_bytes;
  return plan;
}

}  // namespace halotile::laplace
