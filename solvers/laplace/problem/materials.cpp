#include "solvers/laplace/problem/materials.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solvers/laplace/operator/row_exchange.hpp"
#include "solvers/laplace/problem/resolution.hpp"

namespace halotile::laplace {
namespace {

RowTable<CellLabels> paint_cells(const Scene& scene, std::span<const Label> regions, Selections& selections) {
  const auto key = [&](Index y, Index z, RowKey& list) {
    AxisFlags varies{};
    for (const Label label : regions) {
      const Rule& region = scene.model.rules[label];
      if (!contains_row(region.parts[0].cells, y, z)) continue;
      add_number(list, label);
      add_variation(varies, region.where);
    }
    add_position(list, varies, y, z);
  };
  return make_table<CellLabels>(scene.context, scene.owned, key, [&](Index y, Index z, Row<CellLabels> row) {
    for (const Label label : regions) {
      const Rule& region = scene.model.rules[label];
      const Box& cells = region.parts[0].cells;
      if (!contains_row(cells, y, z)) continue;
      const bool has_source = region.role == Role::kMaterial && region.drive;
      const auto paint = [&](Range x) {
        selections.note(label);
        for (CellLabels& cell : row.span(x)) {
          if (region.coefficient) cell.material = label;
          if (has_source) cell.source = label;
        }
      };
      scene.sampler.for_each_passing(region, scene.mesh.centre({0, y, z}), intersect(cells[0], scene.owned[0]), paint);
    }
  });
}

struct Hull {
  Label label = 0;
  Range x;
};

// For each label in a row of cells, the range from its first cell to its last. A function is evaluated over all of
// that, which is quicker than asking for many short runs.
std::vector<Hull> hulls(Row<const CellLabels> labels, Label CellLabels::*which, Range cells) {
  std::vector<Hull> found;
  for (Index x = cells.begin; x < cells.end;) {
    const Label label = labels[x].*which;
    auto hull = std::ranges::find(found, label, &Hull::label);
    if (hull == found.end()) hull = found.insert(hull, {label, {x, x}});
    while (x < cells.end && labels[x].*which == label) ++x;
    hull->x.end = x;
  }
  return found;
}

// The axes along which a material's conductivity, or its source, varies.
AxisFlags material_variation(const Model& model, std::optional<Function> Rule::*function) {
  AxisFlags varies{};
  for (const Rule& rule : model.rules) {
    if (rule.role == Role::kMaterial) add_variation(varies, rule.*function);
  }
  return varies;
}

// Room for a row, kept by the thread because a fresh one costs as much as filling it.
template <int kWhich>
Row<double> scratch_row(Range x) {
  thread_local std::vector<double> values;
  values.resize(std::max<std::size_t>(values.size(), x.size()));
  return {values.data(), x.begin};
}

void fill_conductivity(const Scene& scene, Row<const CellLabels> labels, Index y, Index z, Range cells, Row<double> k) {
  const Row<double> values = scratch_row<0>(cells);
  for (const auto& [label, x] : hulls(labels, &CellLabels::material, cells)) {
    const Rule& rule = scene.model.rules[label];
    if (rule.role == Role::kFluid) continue;
    scene.sampler.evaluate(*rule.coefficient, scene.mesh.centre({x.begin, y, z}), values.span(x));
    // Adding zero turns -0 into 0.
    for (Index i = x.begin; i < x.end; ++i) k[i] = labels[i].material == label ? values[i] + 0.0 : k[i];
  }
  for (Index i = cells.begin; i < cells.end; ++i) {
    if (k[i] >= 0 && k[i] <= std::numeric_limits<double>::max()) continue;
    scene.sampler.refuse_value(*scene.model.rules[labels[i].material].coefficient, scene.mesh.centre({i, y, z}), k[i],
                               "finite and not negative");
  }
}

RowTable<double> conductivity_table(const Scene& scene, const RowTable<CellLabels>& labels) {
  const Box cells = intersect(scene.owned, Box::of_shape(scene.mesh.cells()));
  const AxisFlags varies = material_variation(scene.model, &Rule::coefficient);
  const auto key = [&](Index y, Index z, RowKey& list) {
    if (!contains_row(cells, y, z)) return;
    list.push_back(labels.row(y, z));
    add_position(list, varies, y, z);
  };
  return make_table<double>(scene.context, scene.owned, key, [&](Index y, Index z, Row<double> k) {
    if (contains_row(cells, y, z)) fill_conductivity(scene, row_of(labels, y, z), y, z, cells[0], k);
  });
}

// The least and the largest conductivity over all ranks.
Interval conductivity_range(const Scene& scene, const RowTable<double>& conductivity) {
  const Box cells = intersect(scene.owned, Box::of_shape(scene.mesh.cells()));
  const auto key = [&](Index y, Index z, RowKey& list) { list.push_back(conductivity.row(y, z)); };
  const RowLists<Interval> ranges(scene.context, cells, key, [&](Index y, Index z, std::vector<Interval>& list) {
    const double* k = conductivity.row(y, z);
    const Index count = cells[0].size();
    double low = k[0];
    double high = k[0];
#pragma omp simd reduction(min : low) reduction(max : high)
    for (Index i = 0; i < count; ++i) {
      low = k[i] < low ? k[i] : low;
      high = k[i] > high ? k[i] : high;
    }
    list.push_back({low, high});
  });
  Interval all{kInfinity, 0};
  for (const auto& range : ranges.distinct())
    all = {std::min(all.low, range[0].low), std::max(all.high, range[0].high)};
  return {scene.context.min(all.low), scene.context.max(all.high)};
}

RowTable<std::uint8_t> share_table(const Scene& scene, const Materials& materials) {
  const auto key = [&](Index y, Index z, RowKey& list) { materials.add_rows_round(list, scene.mesh, y, z); };
  return make_table<std::uint8_t>(scene.context, scene.owned, key, [&](Index y, Index z, Row<std::uint8_t> shares) {
    const Range x = scene.owned[0];
    const Row<double> conducting = scratch_row<0>({x.begin - 1, x.end});
    std::ranges::fill(conducting.span({x.begin - 1, x.end}), 0.0);
    for (const Point& cell : scene.mesh.cell_rows_round({0, y, z})) {
      const Row<const double> k = row_of(materials.conductivity, cell[1], cell[2]);
      for (Index i = x.begin - 1; i < x.end; ++i) conducting[i] += k[i] > 0 ? 1.0 : 0.0;
    }
    for (Index i = x.begin; i < x.end; ++i) {
      shares[i] = static_cast<std::uint8_t>(static_cast<int>(conducting[i - 1] + conducting[i]));
    }
  });
}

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

Materials::Materials(const Scene& scene) {
  const Context& context = scene.context;
  const std::vector<Label> regions = scene.model.labels(&Rule::covers_cells);
  Selections selections(scene.model);
  context.collectively([&] { labels = paint_cells(scene, regions, selections); });
  selections.require(context, regions, "cell's centre");
  context.collectively([&] { conductivity = conductivity_table(scene, labels); });
  const Interval range = conductivity_range(scene, conductivity);
  has_holes = range.low == 0;
  largest_conductivity = range.high;
  labels = with_halo(context, labels, scene.grid, scene.mesh.diagonal());
  require_resolved_layers(scene, labels);
  conductivity = with_halo(context, conductivity, scene.grid, scene.mesh.diagonal());
  context.collectively([&] {
    if (range.high == 0) refuse(scene.model.rules[0].coefficient->origin(), "no cell conducts");
    shares = share_table(scene, *this);
  });
}

void Materials::add_rows_round(RowKey& key, const Mesh& mesh, Index y, Index z) const {
  for (const Point& cell : mesh.cell_rows_round({0, y, z})) key.push_back(conductivity.row(cell[1], cell[2]));
}

void Materials::along_links(const Mesh& mesh, Index y, Index z, int axis, Range x, Row<double> mean) const {
  const auto behind = [&](const Point& cell, int a) { return step(cell, a, -mesh.diagonal()[a]); };
  const auto cells_from = [&](const Point& cell) {
    return conductivity.row(cell[1], cell[2]) + (cell[0] - conductivity.owned()[0].begin);
  };
  const int first = axis == 0 ? 1 : 0;
  const int second = axis == 2 ? 1 : 2;
  const Point node{x.begin, y, z};
  const double* a = cells_from(node);
  const double* b = cells_from(behind(node, first));
  const double* c = cells_from(behind(node, second));
  const double* d = cells_from(behind(behind(node, first), second));
  for (Index i = 0; i < x.size(); ++i) mean[x.begin + i] = 0.25 * ((a[i] + b[i]) + (c[i] + d[i]));
}

double Materials::along_link(const Mesh& mesh, const Point& node, int axis) const {
  double mean = 0;
  along_links(mesh, node[1], node[2], axis, {node[0], node[0] + 1}, {&mean, node[0]});
  return mean;
}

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

}  // namespace halotile::laplace
