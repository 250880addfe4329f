#pragma once

#include <array>
#include <limits>
#include <span>
#include <string>

#include "halotile/laplace_problem.hpp"
#include "solvers/laplace/operator/node_grid.hpp"

namespace halotile::laplace {

/// A point that is this close to a box, an electrode or a node, in cells, is on it.
constexpr double kTouching = 1e-9;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr std::array<char, kAxes> kAxisNames{'x', 'y', 'z'};

/// A point, by its cell and by how far across that cell it lies, from 0 to 1. A cell has the index of its lowest
/// corner, so `Site{node}` is that node. On a periodic axis the index may lie beyond the grid.
struct Site {
  Point cell{};
  Position within{};
};

/// A closed box, in cells from the grid's low corner.
using Extent = std::array<Interval, kAxes>;

[[nodiscard]] constexpr Extent extent_between(const Position& low, const Position& high) {
  return {{{low[0], high[0]}, {low[1], high[1]}, {low[2], high[2]}}};
}

[[nodiscard]] constexpr Point step(Point point, int axis, Index distance = 1) {
  point[axis] += distance;
  return point;
}

/// The site of a position that is given in cells from the grid's low corner.
[[nodiscard]] Site site_at(const Position& in_cells);

/// The coordinate `at` cells along an extent of `cells`. Weighting both ends keeps symmetric grids symmetric, and puts
/// nodes on round numbers where they should be.
[[nodiscard]] inline double between(const Interval& extent, double cells, double at) {
  const double inside = (extent.low * (cells - at) + extent.high * at) / cells;
  return at == 0 ? extent.low : at == cells ? extent.high : inside;
}

/// The geometry of a valid Grid. A 2-D grid has one layer of cells and one of nodes, and a depth of 1.
class Mesh {
 public:
  explicit Mesh(const Grid& grid);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] int dimensions() const { return grid_.dimensions(); }
  [[nodiscard]] bool periodic(int axis) const { return grid_.periodic[axis]; }
  [[nodiscard]] const Point& cells() const { return cells_; }
  /// The distinct nodes: a periodic axis does not repeat its first.
  [[nodiscard]] const Point& nodes() const { return nodes_; }
  /// 1 along each axis of the grid: from a cell's lowest corner to its highest.
  [[nodiscard]] const Point& diagonal() const { return diagonal_; }
  [[nodiscard]] const Position& spacing() const { return spacing_; }
  [[nodiscard]] double cell_volume() const { return spacing_[0] * spacing_[1] * spacing_[2]; }
  [[nodiscard]] double face_area(int axis) const { return cell_volume() / spacing_[axis]; }

  [[nodiscard]] Site centre(const Point& cell) const { return {cell, {0.5, 0.5, dimensions() == 3 ? 0.5 : 0}}; }
  /// Round a periodic axis, the index within the grid.
  [[nodiscard]] Index wrapped(int axis, Index index) const {
    return periodic(axis) ? wrap(index, cells_[axis]) : index;
  }
  /// Whether the cell with this index exists, and so the link from this node to the next.
  [[nodiscard]] bool has_cell(int axis, Index index) const {
    return periodic(axis) || (0 <= index && index < cells_[axis]);
  }
  /// The four rows of cells round a row of nodes, as the cells at `node`'s x. In 2-D two rows come twice.
  [[nodiscard]] std::array<Point, 4> cell_rows_round(const Point& node) const;

  /// Calls `visit(site)` for the node, and for each repeat of it at the far end of periodic axes other than `except`.
  template <class Visit>
  void for_each_image(const Point& node, int except, const Visit& visit) const {
    Point images{1, 1, 1};
    for (int a = 0; a < kAxes; ++a) images[a] += a != except && periodic(a) && node[a] == 0 ? 1 : 0;
    for_each_point(Box::of_shape(images), [&](const Point& far) {
      Site site{node};
      for (int a = 0; a < kAxes; ++a) {
        if (far[a] == 0) continue;
        site.cell[a] = cells_[a] - 1;
        site.within[a] = 1;
      }
      visit(site);
    });
  }

  /// The coordinates of points one cell apart, from `first` cells past the low end on.
  void coordinates(int axis, double first, std::span<double> values) const;
  [[nodiscard]] double coordinate(int axis, double in_cells) const {
    return between(grid_.extent[axis], static_cast<double>(cells_[axis]), in_cells);
  }
  /// The site's position in cells from the grid's low corner; round a periodic axis, that within the grid.
  [[nodiscard]] Position position(const Site& site) const;
  /// The inverse of `coordinate`.
  [[nodiscard]] double in_cells(int axis, double coordinate) const;
  /// For messages: "x = 0.5, y = 0.25".
  [[nodiscard]] std::string describe(const Site& site) const;

  [[nodiscard]] bool is_cell_field(const Field& field) const { return field.values.layout.shape() == cells_; }
  [[nodiscard]] bool reads_cells(const Function& function) const;

 private:
  Grid grid_;
  Point cells_;
  Point nodes_;
  Point diagonal_{};
  Position spacing_{1, 1, 1};
};

}  // namespace halotile::laplace
