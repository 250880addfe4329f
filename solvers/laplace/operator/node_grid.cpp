#include "solvers/laplace/operator/node_grid.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

namespace halotile::laplace {
namespace {

AxisSplit split_nodes(Index nodes, int parts, Index least) {
  // Cuts at multiples of a high power of two let several coarse levels keep them; this one costs at most 3% of balance.
  const auto affordable = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(nodes / parts / 32)));
  const Index granule = std::max(least, affordable);
  const double granules_per_part = static_cast<double>(nodes) / static_cast<double>(granule) / parts;
  std::vector<Index> cuts(parts + 1, nodes);
  for (int part = 0; part < parts; ++part) {
    cuts[part] = std::min<Index>(nodes, granule * std::llround(part * granules_per_part));
  }
  return AxisSplit::at(cuts);
}

}  // namespace

Point NodeGrid::halo(Index depth) const {
  Point halo{};
  for (int a = 0; a < dimensions; ++a) halo[a] = has_neighbours(a) ? depth : 1;
  return halo;
}

Point NodeGrid::largest_box() const {
  Point shape{};
  for (int a = 0; a < kAxes; ++a) {
    for (int part = 0; part < layout.axis(a).parts(); ++part) shape[a] = std::max(shape[a], layout.axis(a).count(part));
  }
  return shape;
}

Index NodeGrid::exchanged_nodes(Index depth) const {
  Point reached = largest_box();
  Point from_itself = reached;
  for (int a = 0; a < kAxes; ++a) {
    const AxisSplit& split = layout.axis(a);
    Index layers = 0;
    for (int part = 0; part < split.parts(); ++part) {
      const Range own = split.range(part);
      const Range wanted{own.begin - depth, own.end + depth};
      const Range held = periodic[a] ? wanted : intersect(wanted, {0, split.extent()});
      if (!own.empty()) layers = std::max(layers, held.size() - own.size());
    }
    if (reached[a] == split.extent()) from_itself[a] += layers;
    reached[a] += layers;
  }
  return 2 * (product(reached) - product(from_itself));
}

Layout node_layout(const Point& nodes, const ProcessGrid& grid, const Point& granule) {
  std::array<AxisSplit, kAxes> axes;
  for (int a = 0; a < kAxes; ++a) axes[a] = split_nodes(nodes[a], grid[a], granule[a]);
  return Layout(axes);
}

bool is_cut_at(const Layout& layout, const Point& granule) {
  for (int a = 0; a < kAxes; ++a) {
    const AxisSplit& axis = layout.axis(a);
    for (int part = 0; part < axis.parts(); ++part) {
      const Index cut = axis.range(part).end;
      if (cut != axis.extent() && cut % granule[a] != 0) return false;
    }
  }
  return true;
}

}  // namespace halotile::laplace
