#include "solvers/laplace/problem/materials.hpp"

#include <algorithm>
#include <limits>

#include "solvers/laplace/operator/row_exchange.hpp"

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

}  // namespace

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

AxisFlags material_variation(const Model& model, std::optional<Function> Rule::*function) {
  AxisFlags varies{};
  for (const Rule& rule : model.rules) {
    if (rule.role == Role::kMaterial) add_variation(varies, rule.*function);
  }
  return varies;
}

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

}  // namespace halotile::laplace
