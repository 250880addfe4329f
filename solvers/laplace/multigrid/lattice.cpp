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

// Calls `visit(table, y, z)` for each row that the nodes of row (y, z) are read from.
template <class T>
template <class Visit>
void LatticeBlocks<T>::for_each_row(Index y, Index z, const Visit& visit) const {
  visit(unknown_, y, z);
  if (!lattice_->ground_along) visit(lattice_->ground, y, z);
  for (int a = 0; a < dimensions_; ++a) {
    visit(link_[a], y, z);
    if (lattice_->ground_along) visit((*lattice_->ground_along)[a], y, z);
    if (a == 0) continue;
    const Point below = step({0, y, z}, direction_of(a, 0));
    const Point above = step({0, y, z}, direction_of(a, 1));
    visit(link_[a], below[1], below[2]);
    visit(unknown_, below[1], below[2]);
    visit(unknown_, above[1], above[2]);
  }
}

template <class T>
void LatticeBlocks<T>::list_rows(const Box& sites, std::vector<const void*>& list) const {
  for (Index z = sites[2].begin; z < sites[2].end; ++z) {
    for (Index y = sites[1].begin; y < sites[1].end; ++y) {
      for_each_row(y, z, [&](const auto& table, Index j, Index k) { list.push_back(table.row(j, k)); });
    }
    list.push_back(nullptr);
  }
}

template <class T>
void LatticeBlocks<T>::mark_changes(const Box& sites, Index distance, std::vector<std::uint8_t>& changed) const {
  const Index width = owned_[0].size();
  changed.assign(width, 0);
  std::vector<const void*> seen;
  const auto compare = [&](const auto& table, Index y, Index z) {
    const auto* __restrict row = table.row(y, z);
    if (table.is_zero(y, z) || std::find(seen.begin(), seen.end(), row) != seen.end()) return;
    seen.push_back(row);
    std::uint8_t* __restrict marks = changed.data();
    for (Index x = distance, end = width, back = distance; x < end; ++x) marks[x] |= row[x] != row[x - back] ? 1 : 0;
  };
  for (Index z = sites[2].begin; z < sites[2].end; ++z) {
    for (Index y = sites[1].begin; y < sites[1].end; ++y) for_each_row(y, z, compare);
  }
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
  for_each_point(sites, [&](const Point& site) {
    if (unknown_[site] == 0) return;
    number[corner_of(site)] = static_cast<int>(block.nodes.size());
    Block::Node node{dot(site, strides) - dot(owned_.origin(), strides), place, own_ground(site),
                     std::ssize(block.edges), 0};
    for (int a = 0; a < dimensions_; ++a) {
      for (const int side : {0, 1}) {
        const Direction heading = direction_of(a, side);
        const Point other = step(site, heading);
        const double conductance = link_[a][side == 0 ? other : site];
        if (conductance == 0) continue;
        if (unknown_[other] == 0) {
          node.ground[a] += conductance;
          continue;
        }
        const int inner = sites[a].contains(other[a]) ? static_cast<int>(corner_of(other)) : Block::kOutside;
        block.edges.push_back({conductance, node.id + (2 * side - 1) * strides[a], inner, heading, heading});
      }
    }
    node.last_edge = std::ssize(block.edges);
    block.nodes.push_back(node);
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
