#include "solvers/laplace/multigrid/lattice.hpp"

#include <algorithm>
#include <type_traits>

#include "solvers/laplace/operator/row_exchange.hpp"

namespace halotile::laplace {
namespace {

template <class T>
RowTable<T> in_precision(const Context& context, const RowTable<double>& table) {
  if constexpr (std::is_same_v<T, double>) {
    return table;
  } else {
    RowTable<T> rounded(table.owned());
    const RowGroups groups(table.owned(), [&](Index y, Index z, auto& list) { list.push_back(table.row(y, z)); });
    fill_rows(context, rounded, groups, [&](Index y, Index z, std::span<T> values) {
      std::copy_n(table.row(y, z), values.size(), values.begin());
    });
    return rounded;
  }
}

}  // namespace

template <class T>
Lattice<T> finest_lattice(const Context& context, const Network<double>& network) {
  Lattice<T> lattice;
  lattice.grid = network.grid;
  for (int a = 0; a < network.grid.dimensions; ++a) lattice.link[a] = in_precision<T>(context, network.link[a]);
  lattice.ground = in_precision<T>(context, network.ground);
  lattice.unknown = network.unknown;
  return lattice;
}

template <class T>
Lattice<T> moved(const Context& context, const Lattice<T>& lattice, const NodeGrid& onto) {
  const auto move = [&](auto& table) { table = fetch_rows(context, table, lattice.grid.layout, onto, {}); };
  Lattice<T> result = lattice;
  result.grid = onto;
  move(result.ground);
  move(result.unknown);
  for (int a = 0; a < onto.dimensions; ++a) {
    move(result.link[a]);
    if (result.ground_along) move((*result.ground_along)[a]);
  }
  return result;
}

template <class T>
LatticeBlocks<T>::LatticeBlocks(const Context& context, const Lattice<T>& lattice, const Blocking& blocking)
    : lattice_(&lattice),
      blocking_(&blocking),
      dimensions_(lattice.grid.dimensions),
      owned_(lattice.unknown.owned()),
      unknown_(with_halo(context, lattice.unknown, lattice.grid, lattice.grid.halo(1))) {
  for (int a = 0; a < dimensions_; ++a) {
    link_[a] = with_halo(context, lattice.link[a], lattice.grid, lattice.grid.halo(1));
  }
}

// Calls `visit(row)` for each stored row that the nodes on the rows of some sites are read from.
template <class T>
template <class Visit>
void LatticeBlocks<T>::for_each_row(const Box& sites, const Visit& visit) const {
  for (Index z = sites[2].begin; z < sites[2].end; ++z) {
    for (Index y = sites[1].begin; y < sites[1].end; ++y) {
      const std::array<Side, kNoDirection> sides = sides_of(y, z);
      visit(unknown_.row(y, z));
      visit(sides[1].link);
      for (Direction heading = 2; heading < 2 * dimensions_; ++heading) {
        visit(sides[heading].link);
        visit(sides[heading].unknown);
      }
      if (!lattice_->ground_along) visit(lattice_->ground.row(y, z));
      for (int a = 0; a < dimensions_ && lattice_->ground_along; ++a) visit((*lattice_->ground_along)[a].row(y, z));
    }
  }
}

template <class T>
void LatticeBlocks<T>::list_rows(const Box& sites, std::vector<const void*>& list) const {
  for_each_row(sites, [&](const void* row) { list.push_back(row); });
  list.insert(list.end(), sites[2].size(), nullptr);  // tells a block of two rows from one of two planes
}

template <class T>
void LatticeBlocks<T>::mark_changes(const Box& sites, Index distance, std::vector<std::uint8_t>& changed) const {
  const Index width = owned_[0].size();
  changed.assign(width, 0);
  std::vector<const void*> seen;
  for_each_row(sites, [&](const auto* __restrict row) {
    if (std::find(seen.begin(), seen.end(), row) != seen.end()) return;
    seen.push_back(row);
    std::uint8_t* __restrict marks = changed.data();
    for (Index x = distance, end = width, back = distance; x < end; ++x) marks[x] |= row[x] != row[x - back] ? 1 : 0;
  });
}

template <class T>
std::array<double, kAxes> LatticeBlocks<T>::own_ground(const Point& site) const {
  std::array<double, kAxes> ground{};
  if (lattice_->ground_along) {
    for (int a = 0; a < dimensions_; ++a) ground[a] = (*lattice_->ground_along)[a][site];
    return ground;
  }
  const double total = lattice_->ground[site];
  if (total == 0) return ground;
  for (int a = 0; a < dimensions_; ++a) {
    ground[a] = link_[a][site] == 0 || link_[a][step(site, direction_of(a, 0))] == 0 ? 1 : 0;
  }
  const double surfaces = ground[0] + ground[1] + ground[2];
  for (int a = 0; a < dimensions_; ++a) ground[a] = total * (surfaces > 0 ? ground[a] / surfaces : 1.0 / dimensions_);
  return ground;
}

template <class T>
auto LatticeBlocks<T>::sides_of(Index y, Index z) const -> std::array<Side, kNoDirection> {
  std::array<Side, kNoDirection> sides{};
  sides[0] = {link_[0].row(y, z) - 1, unknown_.row(y, z) - 1};
  sides[1] = {link_[0].row(y, z), unknown_.row(y, z) + 1};
  sides[2] = {link_[1].row(y - 1, z), unknown_.row(y - 1, z)};
  sides[3] = {link_[1].row(y, z), unknown_.row(y + 1, z)};
  if (dimensions_ == 3) {
    sides[4] = {link_[2].row(y, z - 1), unknown_.row(y, z - 1)};
    sides[5] = {link_[2].row(y, z), unknown_.row(y, z + 1)};
  }
  return sides;
}

template <class T>
void LatticeBlocks<T>::load(const Box& sites, const Point& strides, Block& block) const {
  const Point first = sites.origin();
  const auto corner_of = [&](const Point& p) {
    return p[0] - first[0] + 2 * (p[1] - first[1]) + 4 * (p[2] - first[2]);
  };
  Place place{};
  for (int a = 0; a < kAxes; ++a) place[a] = static_cast<std::int32_t>(first[a] >> (blocking_->size[a] - 1));
  std::array<int, 8> number{};
  block.nodes.clear();
  block.edges.clear();
  for_each_point(Box::of({first[0], first[0] + 1}, sites[1], sites[2]), [&](const Point& start) {
    const std::array<Side, kNoDirection> sides = sides_of(start[1], start[2]);
    const std::uint8_t* unknown = unknown_.row(start[1], start[2]);
    for (Point site = start; site[0] < sites[0].end; ++site[0]) {
      const Index x = site[0] - owned_[0].begin;
      if (unknown[x] == 0) continue;
      number[corner_of(site)] = static_cast<int>(block.nodes.size());
      Block::Node& node = block.nodes.emplace_back();
      node.id = dot(site, strides) - dot(owned_.origin(), strides);
      node.place = place;
      node.ground = own_ground(site);
      node.first_edge = std::ssize(block.edges);
      for (Direction heading = 0; heading < 2 * dimensions_; ++heading) {
        const int axis = heading / 2;
        const int sign = heading % 2 == 0 ? -1 : 1;
        const double conductance = sides[heading].link[x];
        if (conductance == 0) continue;
        if (sides[heading].unknown[x] == 0) {
          node.ground[axis] += conductance;
          continue;
        }
        Block::Edge& edge = block.edges.emplace_back();
        edge.conductance = conductance;
        edge.neighbour_id = node.id + sign * strides[axis];
        edge.inner = sites[axis].contains(site[axis] + sign) ? static_cast<int>(corner_of(site)) + sign * (1 << axis)
                                                             : Block::kOutside;
        edge.to_site = edge.heading = heading;
      }
      node.last_edge = std::ssize(block.edges);
    }
  });
  for (Block::Edge& edge : block.edges) {
    if (edge.inner != Block::kOutside) edge.inner = number[edge.inner];
  }
}

template Lattice<float> finest_lattice(const Context&, const Network<double>&);
template Lattice<double> finest_lattice(const Context&, const Network<double>&);
template Lattice<float> moved(const Context&, const Lattice<float>&, const NodeGrid&);
template Lattice<double> moved(const Context&, const Lattice<double>&, const NodeGrid&);
template class LatticeBlocks<float>;
template class LatticeBlocks<double>;

}  // namespace halotile::laplace
