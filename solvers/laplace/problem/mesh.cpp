#include "solvers/laplace/problem/mesh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace halotile::laplace {

Point Grid::cell_shape() const {
  Point shape{1, 1, 1};
  std::copy_n(cells.begin(), std::min(dimensions(), kAxes), shape.begin());
  return shape;
}

Point Grid::node_shape() const {
  Point shape = cell_shape();
  for (int a = 0; a < std::min(dimensions(), kAxes); ++a) ++shape[a];
  return shape;
}

double Grid::coordinate(int axis, Index node) const {
  return between(extent[axis], static_cast<double>(cell_shape()[axis]), static_cast<double>(node));
}

Site site_at(const Position& in_cells) {
  Site site;
  for (int a = 0; a < kAxes; ++a) {
    site.cell[a] = static_cast<Index>(std::floor(in_cells[a]));
    site.within[a] = in_cells[a] - static_cast<double>(site.cell[a]);
  }
  return site;
}

Mesh::Mesh(const Grid& grid) : grid_(grid), cells_(grid.cell_shape()), nodes_(grid.node_shape()) {
  if (dimensions() == 2) grid_.extent[2] = {};
  for (int a = 0; a < dimensions(); ++a) {
    if (periodic(a)) --nodes_[a];
    diagonal_[a] = 1;
    spacing_[a] = (grid.extent[a].high - grid.extent[a].low) / static_cast<double>(cells_[a]);
    // Cells that are square but for rounding get equal links.
    for (int before = 0; before < a; ++before) {
      if (std::abs(spacing_[a] / spacing_[before] - 1) < 1e-14) spacing_[a] = spacing_[before];
    }
  }
}

std::array<Point, 4> Mesh::cell_rows_round(const Point& node) const {
  const Point below = step(node, 2, -diagonal_[2]);
  return {step(below, 1, -1), below, step(node, 1, -1), node};
}

void Mesh::coordinates(int axis, double first, std::span<double> values) const {
  const Interval extent = grid_.extent[axis];
  const auto cells = static_cast<double>(cells_[axis]);
  const int count = static_cast<int>(values.size());
  for (int i = 0; i < count; ++i) values[i] = (extent.low * (cells - (first + i)) + extent.high * (first + i)) / cells;
  values.front() = between(extent, cells, first);
  values.back() = between(extent, cells, first + (count - 1));
}

Position Mesh::position(const Site& site) const {
  Position at{};
  for (int a = 0; a < kAxes; ++a) at[a] = static_cast<double>(wrapped(a, site.cell[a])) + site.within[a];
  return at;
}

double Mesh::in_cells(int axis, double coordinate) const {
  const Interval& extent = grid_.extent[axis];
  return (coordinate - extent.low) / (extent.high - extent.low) * static_cast<double>(cells_[axis]);
}

std::string Mesh::describe(const Site& site) const {
  std::string text;
  for (int a = 0; a < dimensions(); ++a) {
    text += fmt::format("{}{} = {:.8g}", a > 0 ? ", " : "", kAxisNames[a], coordinate(a, position(site)[a]));
  }
  return text;
}

bool Mesh::reads_cells(const Function& function) const {
  return std::ranges::any_of(function.fields(), [&](const Field& field) { return is_cell_field(field); });
}

}  // namespace halotile::laplace
