#include "solvers/laplace/problem/fixed_nodes.hpp"

#include <algorithm>

#include "solvers/laplace/operator/row_exchange.hpp"
#include "solvers/laplace/problem/electrodes.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::laplace {
namespace {

using RangeVisitor = std::function<void(Range)>;

bool has_row(const Part& part, const Site& image) {
  return contains_row(part.nodes, image.cell[1] + static_cast<Index>(image.within[1]),
                      image.cell[2] + static_cast<Index>(image.within[2]));
}

// Visits the nodes of `x` that are in the part and pass the rule's `where`.
void select_at_nodes(const Scene& scene, const Rule& rule, const Part& part, Range x, Index y, Index z,
                     const RangeVisitor& visit) {
  const Index cells = scene.mesh.cells()[0];
  scene.mesh.for_each_image({0, y, z}, 0, [&](Site image) {
    if (!has_row(part, image)) return;
    scene.sampler.for_each_passing(rule, image, intersect(x, part.nodes[0]), visit);
    if (!scene.mesh.periodic(0) || !x.contains(0) || !part.nodes[0].contains(cells)) return;
    image.within[0] = 1;
    scene.sampler.for_each_passing(rule, image, {cells - 1, cells}, [&](Range) { visit({0, 1}); });
  });
}

Box corners_of_a_cell(const Mesh& mesh) { return Box::of({0, 2}, {0, 2}, {0, 1 + mesh.diagonal()[2]}); }

// Visits the nodes of `x`, in the row (y, z), that are one of these corners of a cell that the part selects.
void select_by_cells(const Scene& scene, const Rule& rule, const Part& part, Range x, Index y, Index z, Box corners,
                     const RangeVisitor& visit) {
  const Mesh& mesh = scene.mesh;
  if (part.normal >= 0) {
    const auto side = static_cast<Index>(part.within[part.normal]);
    corners[part.normal] = intersect(corners[part.normal], {side, side + 1});
  }
  if (corners.empty()) return;
  for_each_point(Box::of({0, 1}, corners[1], corners[2]), [&](const Point& corner) {
    const Site site{{0, mesh.wrapped(1, y - corner[1]), mesh.wrapped(2, z - corner[2])}, part.within};
    if (!contains_row(part.cells, site.cell[1], site.cell[2])) return;
    // A cell's nodes are those from `first` to `last` after it.
    const auto select = [&](Index first, Index last) {
      scene.sampler.for_each_passing(rule, site, intersect({x.begin - last, x.end - first}, part.cells[0]),
                                     [&](Range cells) {
                                       visit(intersect(x, {cells.begin + first, cells.end + last}));
                                     });
    };
    select(corners[0].begin, corners[0].end - 1);
    if (mesh.periodic(0)) select(corners[0].begin - mesh.cells()[0], corners[0].end - 1 - mesh.cells()[0]);
  });
}

RowTable<Label> paint_holders(const Scene& scene, std::span<const Label> labels, Selections& selections) {
  const auto key = [&](Index y, Index z, RowKey& list) {
    AxisFlags varies{};
    for (const Label label : labels) {
      const Rule& rule = scene.model.rules[label];
      for (const Part& part : rule.parts) {
        bool touches = rule.drawn_by_cells;
        scene.mesh.for_each_image({0, y, z}, 0, [&](const Site& image) { touches = touches || has_row(part, image); });
        if (!touches) continue;
        list.push_back(&part);
        add_variation(varies, rule.where);
      }
    }
    add_position(list, varies, y, z);
  };
  const Range x = scene.owned[0];
  return make_table<Label>(scene.context, scene.owned, key, [&](Index y, Index z, Row<Label> holders) {
    for (const Label label : labels) {
      const Rule& rule = scene.model.rules[label];
      const RangeVisitor hold = [&](Range nodes) {
        selections.note(label);
        std::ranges::fill(holders.span(nodes), label);
      };
      for (const Part& part : rule.parts) {
        if (rule.drawn_by_cells) {
          select_by_cells(scene, rule, part, x, y, z, corners_of_a_cell(scene.mesh), hold);
        } else {
          select_at_nodes(scene, rule, part, x, y, z, hold);
        }
      }
    }
  });
}

RowLists<HeldRun> find_runs(const Scene& scene, const RowTable<Label>& holders) {
  const auto key = [&](Index y, Index z, RowKey& list) { list.push_back(holders.row(y, z)); };
  return {scene.context, scene.owned, key, [&](Index y, Index z, std::vector<HeldRun>& runs) {
            const Row<const Label> row = row_of(holders, y, z);
            for (Index x = scene.owned[0].begin; x < scene.owned[0].end; ++x) {
              if (row[x] == 0) continue;
              if (runs.empty() || runs.back().x.end != x || runs.back().holder != row[x])
                runs.push_back({{x, x}, row[x]});
              ++runs.back().x.end;
            }
          }};
}

RowLists<Contact> find_contacts(const Scene& scene, const RowTable<Label>& holders, const Box& reach) {
  // For each axis, the lower ends of the links that touch an owned node.
  std::array<Box, kAxes> links{};
  for (int a = 0; a < scene.mesh.dimensions(); ++a) {
    links[a] = scene.owned;
    links[a][a] = scene.mesh.periodic(a) ? reach[a] : intersect(reach[a], {0, scene.mesh.cells()[a]});
  }
  const auto next_row = [&](Index y, Index z, int axis) {
    const Point next = step({0, y, z}, axis);
    return Row<const Label>{holders.row(next[1], next[2]) + next[0], scene.owned[0].begin};
  };
  const auto key = [&](Index y, Index z, RowKey& list) {
    list.push_back(holders.row(y, z));
    for (int a = 0; a < kAxes; ++a) list.push_back(contains_row(links[a], y, z) ? next_row(y, z, a).data : nullptr);
  };
  return {scene.context, reach, key, [&](Index y, Index z, std::vector<Contact>& contacts) {
            for (int a = 0; a < kAxes; ++a) {
              if (!contains_row(links[a], y, z)) continue;
              const Row<const Label> lower = row_of(holders, y, z);
              const Row<const Label> upper = next_row(y, z, a);
              for (Index x = links[a][0].begin; x < links[a][0].end; ++x) {
                if (lower[x] != upper[x]) contacts.push_back({static_cast<std::int32_t>(x), a, {lower[x], upper[x]}});
              }
            }
          }};
}

void mean_over_cells(const Scene& scene, const Function& function, const Rule& cells, Range x, Index y, Index z,
                     Row<double> u) {
  std::vector<double> values(x.size());
  std::vector<double> counts(x.size());
  for_each_point(corners_of_a_cell(scene.mesh), [&](const Point& offset) {
    const RangeVisitor add = [&](Range nodes) {
      const Site first{
          {nodes.begin - offset[0], y - offset[1], z - offset[2]},
          {static_cast<double>(offset[0]), static_cast<double>(offset[1]), static_cast<double>(offset[2])}};
      const auto part = std::span(values).first(nodes.size());
      scene.sampler.evaluate(function, first, part);
      scene.sampler.require_finite(function, first, part);
      for (Index i = nodes.begin; i < nodes.end; ++i) {
        // A running mean, so that equal values give exactly that value.
        const double count = ++counts[i - x.begin];
        u[i] = count == 1 ? part[i - nodes.begin] : u[i] + (part[i - nodes.begin] - u[i]) / count;
      }
    };
    const Box corner = Box::of({offset[0], offset[0] + 1}, {offset[1], offset[1] + 1}, {offset[2], offset[2] + 1});
    for (const Part& part : cells.parts) select_by_cells(scene, cells, part, x, y, z, corner, add);
  });
}

// A function that reads cell fields is averaged over the cells round each node: those that drew it, if cells did.
void evaluate_at_nodes(const Scene& scene, const Function& function, const Rule& rule, Range x, Index y, Index z,
                       Row<double> u) {
  if (scene.mesh.reads_cells(function)) {
    return mean_over_cells(scene, function, rule.drawn_by_cells ? rule : scene.model.rules[0], x, y, z, u);
  }
  scene.sampler.evaluate(function, {{x.begin, y, z}}, u.span(x));
  scene.sampler.require_finite(function, {{x.begin, y, z}}, u.span(x));
}

}  // namespace

Site Cut::end(const Point& lower, int which) const {
  Site site{lower};
  site.within[axis] = which == 0 ? depths[0] : 1 - depths[1];
  return site;
}

FixedNodes::FixedNodes(const Scene& scene) : reach(scene.owned) {
  const Context& context = scene.context;
  for (int a = 0; a < kAxes && !scene.owned.empty(); ++a) reach[a].begin -= scene.mesh.diagonal()[a];
  const std::vector<Label> labels = scene.model.labels(&Rule::fixes);
  Selections selections(scene.model);
  RowTable<Label> painted;
  ThinParts thin;
  context.collectively([&] {
    painted = paint_holders(scene, labels, selections);
    thin = find_thin_parts(scene);
  });
  gaps = std::move(thin.gaps);
  std::vector<NodeEdit<Label>>& on_surfaces = thin.touched;
  // An electrode needs no node if it meets as many links as a plate across one cell does; a speck meets fewer.
  all_reduce(context, std::span(thin.links_met), MPI_SUM);
  for (const Label label : labels) {
    if (thin.links_met[label] >= (scene.mesh.dimensions() == 2 ? 2 : 4)) selections.note(label);
  }
  selections.require(context, labels, "node");

  const auto find_surfaces = [&] {
    holders = with_halo(context, painted, scene.grid, scene.mesh.diagonal());
    context.collectively([&] {
      contacts = find_contacts(scene, holders, reach);
      const ElectrodeSurfaces surfaces(scene, contacts, reach);
      cuts = surfaces.cuts();
      std::ranges::copy(surfaces.nodes_on_them(), std::back_inserter(on_surfaces));
    });
  };
  find_surfaces();
  // A free node on a surface belongs to the electrode; on several, to the last.
  std::erase_if(on_surfaces,
                [&](const auto& edit) { return !scene.owned.contains(edit.node) || painted[edit.node] != 0; });
  if (context.any(!on_surfaces.empty())) {
    context.collectively([&] { painted = edited(context, painted, on_surfaces, std::ranges::max); });
    find_surfaces();
  }
  context.collectively([&] { runs = find_runs(scene, holders); });
}

void FixedNodes::impose(const Scene& scene, View<double> u) const {
  for_each_row(scene.context, scene.owned, [&](Index y, Index z, int /*thread*/) {
    for (const auto& [x, holder] : runs.row(y, z)) {
      const Rule& rule = scene.model.rules[holder];
      evaluate_at_nodes(scene, *rule.drive, rule, x, y, z, row_of(u, y, z));
    }
  });
}

void set_first_guess(const Scene& scene, const RowTable<std::uint8_t>& unknown, View<double> u) {
  const Function& guess = scene.model.initial;
  if (scene.sampler.is_zero(guess)) return;
  for_each_row(scene.context, scene.owned, [&](Index y, Index z, int /*thread*/) {
    for_each_run(row_of(unknown, y, z).span(scene.owned[0]), scene.owned[0].begin,
                 [&](Range x) { evaluate_at_nodes(scene, guess, scene.model.rules[0], x, y, z, row_of(u, y, z)); });
  });
}

}  // namespace halotile::laplace
