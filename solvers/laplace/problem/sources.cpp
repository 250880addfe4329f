#include "solvers/laplace/problem/sources.hpp"

#include <algorithm>

#include "src/comm/exact_sum.hpp"

namespace halotile::laplace {
namespace {

// The source at the nodes of one row, on behalf of the cells of one row that touches it.
class RowSource {
 public:
  RowSource(const Scene& scene, const Materials& materials, const Point& node)
      : scene_(scene), materials_(materials), node_(node), x_(scene.owned[0]) {}

  // Sets each node's sum over its two cells in the row. `cell` is one of cell_rows_round(node).
  void sum_shares(const Point& cell, Row<double> sums) {
    std::ranges::fill(sums.span(x_), 0.0);
    if (!scene_.mesh.has_cell(1, cell[1]) || !scene_.mesh.has_cell(2, cell[2])) return;
    const Row<const CellLabels> labels = row_of(materials_.labels, cell[1], cell[2]);
    const Row<const double> k = row_of(materials_.conductivity, cell[1], cell[2]);
    Range cells{x_.begin - 1, x_.end};
    if (!scene_.mesh.periodic(0)) cells = intersect(cells, {0, scene_.mesh.cells()[0]});
    for (const auto& [label, hull] : hulls(labels, &CellLabels::source, cells)) {
      for (const Index side : {0, 1}) {
        const Range nodes = intersect(x_, {hull.begin + side, hull.end + side});
        if (nodes.empty()) continue;
        const Row<const double> f = values(label, cell, side, nodes);
        for (Index i = nodes.begin; i < nodes.end; ++i) {
          const double value = f[i];
          const double if_conducting = k[i - side] > 0 ? value : 0.0;
          sums[i] += labels[i - side].source == label ? if_conducting : 0.0;
        }
        scene_.sampler.require_finite(*scene_.model.rules[label].drive, {{nodes.begin, node_[1], node_[2]}},
                                      sums.span(nodes));
      }
    }
  }

 private:
  // The rule's source at `nodes`, for the cells that lie `side` before them.
  Row<const double> values(Label label, const Point& cell, Index side, Range nodes) {
    const Function& source = *scene_.model.rules[label].drive;
    const Mesh& mesh = scene_.mesh;
    // Across the seam of a periodic axis, a cell sees the node at the other end of the grid.
    const bool seam = cell[1] < 0 || cell[2] < 0 || (mesh.periodic(0) && nodes.begin == 0 && side == 1);
    if (mesh.reads_cells(source) || seam) {
      const Site first{{nodes.begin - side, cell[1], cell[2]},
                       {static_cast<double>(side), static_cast<double>(node_[1] - cell[1]),
                        static_cast<double>(node_[2] - cell[2])}};
      const Row<double> f = scratch_row<0>(x_);
      scene_.sampler.evaluate(source, first, f.span(nodes));
      return {f.data, f.first};
    }
    const Row<double> f = scratch_row<1>(x_);
    if (label != known_label_ || intersect(known_, nodes) != nodes) {
      known_label_ = label;
      known_ = intersect(x_, {nodes.begin - 1, nodes.end + 1});
      scene_.sampler.evaluate(source, {{known_.begin, node_[1], node_[2]}}, f.span(known_));
    }
    return {f.data, f.first};
  }

  const Scene& scene_;
  const Materials& materials_;
  Point node_;
  Range x_;
  Label known_label_ = 0;  // whose source the second scratch row holds, at the nodes `known_`
  Range known_;
};

}  // namespace

RowTable<double> source_table(const Scene& scene, const Materials& materials, double scale) {
  const auto any_source = [&](const auto& test) {
    return std::ranges::any_of(scene.model.rules, [&](const Rule& rule) {
      return rule.role == Role::kMaterial && rule.drive && test(*rule.drive);
    });
  };
  if (!any_source([&](const Function& source) { return !scene.sampler.is_zero(source); }))
    return RowTable<double>(scene.owned);
  const AxisFlags varies = material_variation(scene.model, &Rule::drive);
  const auto rows_of = [&](const Point& cell) {
    return std::pair(materials.labels.row(cell[1], cell[2]), materials.conductivity.row(cell[1], cell[2]));
  };
  const auto key = [&](Index y, Index z, RowKey& list) {
    materials.add_rows_round(list, scene.mesh, y, z);
    for (const Point& cell : scene.mesh.cell_rows_round({0, y, z})) list.push_back(rows_of(cell).first);
    add_position(list, varies, y, z);
  };
  const bool reads_cells = any_source([&](const Function& source) { return scene.mesh.reads_cells(source); });
  const double share = scale * scene.mesh.cell_volume() / kShares;
  const Range x = scene.owned[0];
  return make_table<double>(scene.context, scene.owned, key, [&](Index y, Index z, Row<double> integral) {
    const std::array<Point, 4> cells = scene.mesh.cell_rows_round({0, y, z});
    std::array<Row<double>, 4> sums{scratch_row<2>(x), scratch_row<3>(x), scratch_row<4>(x), scratch_row<5>(x)};
    const bool alike_rows_agree = !reads_cells && cells[0][1] >= 0 && cells[0][2] >= 0;
    RowSource source(scene, materials, {0, y, z});
    for (int r = 0; r < 4; ++r) {
      const auto* same = std::ranges::find_if(cells, [&](const Point& other) {
        return other == cells[r] || (alike_rows_agree && rows_of(other) == rows_of(cells[r]));
      });
      sums[r] = sums[same - cells.data()];
      if (same == &cells[r]) source.sum_shares(cells[r], sums[r]);
    }
    for (Index i = x.begin; i < x.end; ++i) {
      integral[i] = share * ((sums[0][i] + sums[1][i]) + (sums[2][i] + sums[3][i]));
    }
  });
}

std::vector<double> sum_sources(const Scene& scene, const FixedNodes& fixed, const RowTable<double>& source) {
  ThreadSums<> sums(scene.context, scene.model.rules.size());
  for_each_row(scene.context, scene.owned, [&](Index y, Index z, int thread) {
    if (source.is_zero(y, z)) return;
    const auto value = [row = row_of(source, y, z)](Index x) { return row[x]; };
    const auto add = [&](Range nodes, ExactSum& sum) {
      for_each_chunk(nodes, [&](Range chunk) { sum.add(sum_over(chunk, value)); });
    };
    add(scene.owned[0], sums.of(thread)[0]);
    for (const HeldRun& run : fixed.runs.row(y, z)) add(run.x, sums.of(thread)[run.holder]);
  });
  return sums.totals();
}

}  // namespace halotile::laplace
