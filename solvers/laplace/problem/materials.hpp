#pragma once

// What fills the cells. A table of cells lies on the nodes' layout, each cell at its lowest corner.

#include <cstdint>

#include "solvers/laplace/problem/scene.hpp"

namespace halotile::laplace {

/// The rules that have the last word on a cell.
struct CellLabels {
  Label material = 0;  ///< gives its conductivity, or fills it with a fluid
  Label source = 0;
};

/// A node's volume is this many shares of a cell's, if all cells round it conduct.
constexpr int kShares = 8;

struct Materials {
  /// Collective.
  explicit Materials(const Scene& scene);

  /// The mean conductivity of the cells along the link from `node` to the next one, of which one end is owned.
  [[nodiscard]] double along_link(const Mesh& mesh, const Point& node, int axis) const;
  /// The same for a row of owned nodes.
  void along_links(const Mesh& mesh, Index y, Index z, int axis, Range x, Row<double> mean) const;
  /// The rows of `conductivity` round a row of nodes, as a key.
  void add_rows_round(RowKey& key, const Mesh& mesh, Index y, Index z) const;

  // Both have one layer of halo.
  RowTable<CellLabels> labels;
  RowTable<double> conductivity;  ///< 0 in holes, in fluids and outside the grid
  /// For each owned node, its shares in conducting cells.
  RowTable<std::uint8_t> shares;
  double largest_conductivity = 0;
  bool has_holes = false;
};

struct Hull {
  Label label = 0;
  Range x;
};

/// For each label in a row of cells, the range from its first cell to its last. A function is evaluated over all of
/// that, which is quicker than asking for many short runs.
[[nodiscard]] std::vector<Hull> hulls(Row<const CellLabels> labels, Label CellLabels::*which, Range cells);

/// The axes along which a material's conductivity, or its source, varies.
[[nodiscard]] AxisFlags material_variation(const Model& model, std::optional<Function> Rule::*function);

}  // namespace halotile::laplace
