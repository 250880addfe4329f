// The results that have a value for each cell or node.

#include <algorithm>

#include "solvers/laplace/problem/results.hpp"

namespace halotile::laplace {
namespace {

// An array of `shape` on the nodes' ranks. `fill(x, y, z, row)` is called for each owned row.
Array<double> make_array(const Solved& solved, const Point& shape,
                         const std::function<void(Range x, Index y, Index z, Row<double> row)>& fill) {
  Array<double> array;
  solved.context.collectively(
      [&] { array = Array<double>(solved.context, resized(solved.discrete.system.grid.layout, shape)); });
  for_each_row(solved.context, array.box(),
               [&](Index y, Index z, int /*thread*/) { fill(array.box()[0], y, z, row_of(array.owned(), y, z)); });
  return array;
}

}  // namespace

Layout resized(const Layout& layout, const Point& shape) {
  std::array<AxisSplit, kAxes> axes;
  for (int a = 0; a < kAxes; ++a) {
    const AxisSplit& axis = layout.axis(a);
    std::vector<Index> cuts{0};
    for (int part = 0; part < axis.parts(); ++part) {
      const Index end = axis.range(part).end;
      cuts.push_back(end == axis.extent() ? shape[a] : end);
    }
    axes[a] = AxisSplit::at(cuts);
  }
  return Layout(axes);
}

Array<double> conductivity_array(const Solved& solved) {
  return make_array(solved, solved.model.mesh.cells(), [&](Range x, Index y, Index z, Row<double> row) {
    std::ranges::copy(row_of(solved.discrete.materials.conductivity, y, z).span(x), row.data);
  });
}

Array<double> flux_array(const Solved& solved, int axis) {
  const Mesh& mesh = solved.model.mesh;
  // From a cell's lowest corner in u: to the next node along the axis, and to the three other edges along it.
  const auto offset = [&](int a) { return solved.u.strides[a % kAxes] * mesh.diagonal()[a % kAxes]; };
  const Index next = offset(axis);
  const std::array<Index, 4> edges{0, offset(axis + 1), offset(axis + 2), offset(axis + 1) + offset(axis + 2)};
  const double per_length = 0.25 / mesh.spacing()[axis];
  return make_array(solved, mesh.cells(), [&](Range x, Index y, Index z, Row<double> flux) {
    const auto k = row_of(solved.discrete.materials.conductivity, y, z);
    const auto u = row_of(solved.u, y, z);
    for (Index i = x.begin; i < x.end; ++i) {
      const auto drop = [&](int edge) { return u[i + edges[edge]] - u[i + edges[edge] + next]; };
      flux[i] = k[i] * (((drop(0) + drop(1)) + (drop(2) + drop(3))) * per_length) + 0.0;
    }
  });
}

Array<double> region_array(const Solved& solved) {
  const Mesh& mesh = solved.model.mesh;
  const auto cell_of = [&](int axis, Index node) { return std::min(node, mesh.cells()[axis] - 1); };
  return make_array(solved, mesh.grid().node_shape(), [&](Range x, Index y, Index z, Row<double> row) {
    const auto holders = row_of(solved.discrete.fixed.holders, y, z);
    const auto labels = row_of(solved.discrete.materials.labels, cell_of(1, y), cell_of(2, z));
    for (Index i = x.begin; i < x.end; ++i) {
      const CellLabels cell = labels[cell_of(0, i)];
      const bool in_electrode = holders[i] != 0 && solved.model.rules[holders[i]].role == Role::kElectrode;
      row[i] = in_electrode ? holders[i] : std::max(cell.material, cell.source);
    }
  });
}

}  // namespace halotile::laplace
