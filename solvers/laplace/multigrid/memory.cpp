// What multigrid will hold, worked out without building it.

#include "solvers/laplace/multigrid/coarsening.hpp"
#include "solvers/laplace/multigrid/multigrid.hpp"

namespace halotile::laplace {
namespace {

Index array_bytes(const NodeGrid& grid, Index depth, Index entry_bytes) {
  return Storage::of(grid.largest_box(), grid.halo(depth), entry_bytes).size * entry_bytes;
}

// Of a stencil's tables, and of its list of groups.
Index row_pointer_bytes(const NodeGrid& grid, Index depth) {
  const Point rows = grow(Box::of_shape(grid.largest_box()), grid.halo(depth)).shape();
  return rows[1] * rows[2] * ((grid.dimensions + 2) * Index{sizeof(void*)} + 2 * Index{sizeof(std::int32_t)});
}

}  // namespace

Index Multigrid::graph_bytes(const NodeGrid& grid) {
  // The middle of what scans and random grains take; specks of single cells take up to three times as much.
  constexpr Index kBytesANode = 35;
  return kBytesANode * product(grid.largest_box());
}

Index Multigrid::memory_bytes(const NodeGrid& grid, const std::array<double, kAxes>& spacing, double distinct) {
  constexpr Index kFloat = sizeof(float);
  constexpr Index kDouble = sizeof(double);
  const auto distinct_rows = [&](Index bytes) { return static_cast<Index>(distinct * static_cast<double>(bytes)); };
  // Rows with a halo along x are stored again.
  const Index copied_links = grid.has_neighbours(0) ? grid.dimensions : 0;

  Index bytes = array_bytes(grid, 1, kFloat) + grid.exchanged_nodes(1) * kFloat + row_pointer_bytes(grid, 1) +
                distinct_rows((1 + copied_links) * array_bytes(grid, 1, kDouble));
  const Index depth = kLatticeHaloDepth;
  NodeGrid level = grid;
  for (Resolution resolution{grid.layout.shape(), spacing}; product(resolution.shape) > 1;
       resolution = resolution.coarser()) {
    const Index array = array_bytes(level, depth, kFloat);
    bytes += 3 * array + level.exchanged_nodes(depth) * kFloat + row_pointer_bytes(level, depth) +
             distinct_rows((grid.dimensions + 1) * array);
    level = settled(Blocking(level, resolution.factor()).coarse, product(resolution.coarser().shape), kNodeGranule);
  }
  // Where the shapes in a problem are only a few coarse cells wide, the levels are graphs.
  constexpr Index kBytesAGraphNode = 100;
  const Index graph_nodes =
      std::min<Index>(product(grid.largest_box()) >> grid.dimensions, grid.dimensions == 2 ? 8000 : 30000);
  return bytes + (distinct > 0 ? kBytesAGraphNode * graph_nodes : 0);
}

}  // namespace halotile::laplace
