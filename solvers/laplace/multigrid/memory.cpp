// What multigrid will hold, worked out without building it.

#include "solvers/laplace/multigrid/coarsening.hpp"
#include "solvers/laplace/multigrid/hierarchy.hpp"
#include "solvers/laplace/multigrid/multigrid.hpp"

namespace halotile::laplace {
namespace {

Point largest_box(const Layout& layout) {
  Point shape{};
  for (int a = 0; a < kAxes; ++a) {
    for (int part = 0; part < layout.axis(a).parts(); ++part) shape[a] = std::max(shape[a], layout.axis(a).count(part));
  }
  return shape;
}

// One level's arrays, with a halo of some depth, and the tables of its stencil.
class Footprints {
 public:
  Footprints(const NodeGrid& grid, Index depth)
      : grid_(&grid), shape_(largest_box(grid.layout)), halo_(grid.halo(depth)) {}

  [[nodiscard]] Index array(Index entry_bytes) const {
    return Storage::of(shape_, halo_, entry_bytes).size * entry_bytes;
  }

  [[nodiscard]] Index exchange(Index entry_bytes) const {
    Point reached = shape_;
    for (int a = 0; a < kAxes; ++a) {
      const int parts = grid_->layout.axis(a).parts();
      if (parts > 1) reached[a] += halo_[a] * (parts > 2 || grid_->periodic[a] ? 2 : 1);
    }
    return 2 * (product(reached) - product(shape_)) * entry_bytes;
  }

  [[nodiscard]] Index row_pointers() const {
    const Index bytes_a_row = (grid_->dimensions + 1) * Index{sizeof(void*)} + Index{sizeof(std::int32_t)};
    return (shape_[1] + 2 * halo_[1]) * (shape_[2] + 2 * halo_[2]) * bytes_a_row;
  }

 private:
  const NodeGrid* grid_;
  Point shape_;
  Point halo_;
};

}  // namespace

Index Multigrid::graph_bytes(const NodeGrid& grid) {
  // The middle of what scans and random grains take; specks of single cells take up to three times as much.
  constexpr Index kBytesANode = 35;
  return kBytesANode * product(largest_box(grid.layout));
}

Index Multigrid::memory_bytes(const NodeGrid& grid, const std::array<double, kAxes>& spacing, double distinct) {
  constexpr Index kFloat = sizeof(float);
  constexpr Index kDouble = sizeof(double);
  const auto distinct_rows = [&](Index bytes) { return static_cast<Index>(distinct * static_cast<double>(bytes)); };
  // Rows with a halo along x are stored again.
  const Index copied_links = grid.has_neighbours(0) ? grid.dimensions : 0;

  const Footprints outer(grid, 1);
  Index bytes = outer.array(kFloat) + outer.exchange(kFloat) + outer.row_pointers() +
                distinct_rows((1 + copied_links) * outer.array(kDouble));
  NodeGrid level = grid;
  for (Resolution resolution{grid.layout.shape(), spacing}; product(resolution.shape) > 1;
       resolution = resolution.coarser()) {
    const Footprints smoother(level, LatticeLevel<float>::depth_for(kLatticeSweeps));
    bytes += 3 * smoother.array(kFloat) + smoother.exchange(kFloat) + smoother.row_pointers() +
             distinct_rows((grid.dimensions + 1) * smoother.array(kFloat));
    level = settled(Blocking(level, resolution.factor()).coarse, product(resolution.coarser().shape), kNodeGranule);
  }
  // Where the shapes in a problem are only a few coarse cells wide, the levels are graphs.
  constexpr Index kBytesAGraphNode = 100;
  const Index graph_nodes =
      std::min<Index>(product(largest_box(grid.layout)) >> grid.dimensions, grid.dimensions == 2 ? 8000 : 30000);
  return bytes + (distinct > 0 ? kBytesAGraphNode * graph_nodes : 0);
}

}  // namespace halotile::laplace
