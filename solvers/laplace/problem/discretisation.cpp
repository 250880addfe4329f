#include "solvers/laplace/problem/discretisation.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/laplace/problem/floating.hpp"
#include "solvers/laplace/problem/resolution.hpp"
#include "solvers/laplace/problem/sources.hpp"

namespace halotile::laplace {
namespace {

double shortest_side(const Mesh& mesh) {
  return *std::min_element(mesh.spacing().begin(), mesh.spacing().begin() + mesh.dimensions());
}

// Turns the mean conductivity along a whole link into that link's conductance, in units of the strongest.
class LinkScale {
 public:
  LinkScale(const Mesh& mesh, const Materials& materials, int axis)
      : conductivity_(materials.largest_conductivity),
        shape_(std::pow(shortest_side(mesh) / mesh.spacing()[axis], 2)) {}

  double operator()(double mean) const { return mean / conductivity_ * shape_; }

 private:
  double conductivity_;
  double shape_;
};

double whole_link(const Scene& scene, const Materials& materials, const Point& lower, int axis) {
  return LinkScale(scene.mesh, materials, axis)(materials.along_link(scene.mesh, lower, axis));
}

RowTable<double> link_table(const Scene& scene, const Materials& materials, const FixedNodes& fixed, int axis) {
  // Round a periodic axis of one cell, a link would join a node to itself.
  if (scene.mesh.nodes()[axis] == 1) return RowTable<double>(scene.owned);
  const auto key = [&](Index y, Index z, RowKey& list) {
    materials.add_rows_round(list, scene.mesh, y, z);
    const auto cuts = fixed.cuts.row(y, z);
    if (std::ranges::count(cuts, axis, &Cut::axis) > 0) list.push_back(cuts.data());
  };
  const LinkScale scale(scene.mesh, materials, axis);
  const Range x = scene.owned[0];
  const auto table = make_table<double>(scene.context, scene.owned, key, [&](Index y, Index z, Row<double> links) {
    materials.along_links(scene.mesh, y, z, axis, x, links);
    std::ranges::transform(links.span(x), links.data, scale);
    for (const Cut& cut : fixed.cuts.row(y, z)) {
      if (cut.axis == axis && x.contains(cut.x)) links[cut.x] /= cut.length();
    }
  });
  std::vector<NodeEdit<double>> split;
  for (const Gap& gap : fixed.gaps) {
    if (gap.axis == axis) split.push_back({gap.lower, 0});
  }
  return edited(scene.context, table, std::move(split), [](double /*whole*/, double none) { return none; });
}

// Adds `term(gap, end)` to each free node that a gap joins to the electrode at that end.
template <class Term>
RowTable<double> with_gaps(const Scene& scene, const FixedNodes& fixed, const RowTable<double>& table,
                           const Term& term) {
  std::vector<NodeEdit<double>> terms;
  for (const Gap& gap : fixed.gaps) {
    for (const int end : {0, 1}) {
      if (gap.electrodes[end] == 0 && fixed.holders[gap.node(end)] == 0)
        terms.push_back({gap.node(end), term(gap, 1 - end)});
    }
  }
  return edited(scene.context, table, std::move(terms), std::plus{});
}

void evaluate_electrodes(const Scene& scene, Gap& gap) {
  for (const int end : {0, 1}) {
    if (gap.electrodes[end] == 0) continue;
    Site site{gap.lower};
    site.within[gap.axis] = gap.at[end];
    // A link on a high face lies in the cell before it.
    for (int a = 0; a < kAxes; ++a) {
      if (scene.mesh.has_cell(a, site.cell[a])) continue;
      --site.cell[a];
      site.within[a] = 1;
    }
    gap.values[end] = scene.sampler.finite_at(*scene.model.rules[gap.electrodes[end]].drive, site);
  }
}

RowTable<double> ground_table(const Scene& scene, const RowLists<SurfaceTerm>& surfaces) {
  const auto key = [&](Index y, Index z, RowKey& list) { list.push_back(surfaces.row(y, z).data()); };
  return make_table<double>(scene.context, scene.owned, key, [&](Index y, Index z, Row<double> ground) {
    for (const SurfaceTerm& term : surfaces.row(y, z)) ground[term.x] += term.conductance;
  });
}

RowTable<std::uint8_t> unknown_table(const Scene& scene, const Materials& materials, const FixedNodes& fixed) {
  const auto key = [&](Index y, Index z, RowKey& list) {
    list = {materials.shares.row(y, z), fixed.holders.row(y, z)};
  };
  return make_table<std::uint8_t>(scene.context, scene.owned, key, [&](Index y, Index z, Row<std::uint8_t> unknown) {
    std::ranges::transform(row_of(materials.shares, y, z).span(scene.owned[0]), unknown.data,
                           [](std::uint8_t shares) { return shares > 0 ? 1 : 0; });
    for (const HeldRun& run : fixed.runs.row(y, z)) std::ranges::fill(unknown.span(run.x), 0);
  });
}

template <class T, class Test>
bool any_entry(const RowLists<T>& lists, const Test& test) {
  return std::ranges::any_of(lists.distinct(), [&](const auto& list) { return std::ranges::any_of(list, test); });
}

RowLists<Jump> find_jumps(const Scene& scene, const Materials& materials, const FixedNodes& fixed,
                          View<const double> u) {
  if (fixed.cuts.distinct().empty()) return {};
  const auto key = [&](Index y, Index z, RowKey& list) {
    if (!fixed.cuts.row(y, z).empty()) add_position(list, {true, true, true}, y, z);
  };
  return {scene.context, fixed.reach, key, [&](Index y, Index z, std::vector<Jump>& jumps) {
            for (const Cut& cut : fixed.cuts.row(y, z)) {
              const Point lower{cut.x, y, z};
              if (has_gaps(fixed.gaps, lower, cut.axis)) continue;
              const auto excess = [&](int end) {
                const Function& value = *scene.model.rules[cut.electrodes[end]].drive;
                if (cut.electrodes[end] == 0 || scene.mesh.reads_cells(value)) return 0.0;
                return scene.sampler.finite_at(value, cut.end(lower, end)) - u[step(lower, cut.axis, end)];
              };
              const double rise = excess(1) - excess(0);
              if (rise == 0) continue;
              jumps.push_back({cut.x, cut.axis, whole_link(scene, materials, lower, cut.axis) / cut.length(), rise});
            }
          }};
}

RowTable<double> with_inflows(const Scene& scene, const RowTable<double>& source, const RowLists<SurfaceTerm>& surfaces,
                              const RowLists<Jump>& jumps) {
  // The rows of the lower ends of the links that reach a row, by axis.
  const auto lower_jumps = [&](Index y, Index z, int axis) {
    const Point lower = step({0, y, z}, axis, -scene.mesh.diagonal()[axis]);
    return jumps.row(lower[1], lower[2]);
  };
  const auto key = [&](Index y, Index z, RowKey& list) {
    list = {source.row(y, z), surfaces.row(y, z).data()};
    for (int a = 0; a < kAxes; ++a) list.push_back(lower_jumps(y, z, a).data());
  };
  const Range x = scene.owned[0];
  return make_table<double>(scene.context, scene.owned, key, [&](Index y, Index z, Row<double> rhs) {
    std::ranges::copy(row_of(source, y, z).span(x), rhs.data);
    for (const SurfaceTerm& term : surfaces.row(y, z)) rhs[term.x] += term.inflow;
    for (const Jump& jump : jumps.row(y, z)) {
      if (x.contains(jump.x)) rhs[jump.x] += jump.link * jump.rise;
    }
    for (int a = 0; a < kAxes; ++a) {
      for (const Jump& jump : lower_jumps(y, z, a)) {
        const Index upper = step({jump.x, y, z}, a)[0];
        if (jump.axis == a && x.contains(upper)) rhs[upper] -= jump.link * jump.rise;
      }
    }
  });
}

}  // namespace

Discretisation::Discretisation(const Scene& scene)
    : materials(scene),
      fixed(scene),
      unit(materials.largest_conductivity * scene.mesh.cell_volume() / std::pow(shortest_side(scene.mesh), 2)) {
  const Context& context = scene.context;
  context.collectively([&] {
    if (std::isnormal(unit) && std::isnormal(1 / unit) && std::isfinite(kShares * materials.largest_conductivity))
      return;
    refuse(scene.model.rules[0].coefficient->origin(),
           "it is too large or too small for float64 on cells of this size; change the units");
  });
  require_resolved_layers(scene, materials.labels);
  require_no_strays(scene);
  renew_surfaces(scene);
  system.grid = scene.grid;
  system.spacing = scene.mesh.spacing();
  context.collectively([&] {
    for (int a = 0; a < kAxes; ++a) system.link[a] = link_table(scene, materials, fixed, a);
    for (Gap& gap : fixed.gaps)
      gap.conductance = whole_link(scene, materials, gap.lower, gap.axis) / (gap.at[1] - gap.at[0]);
    system.ground =
        with_gaps(scene, fixed, ground_table(scene, surfaces), [](const Gap& gap, int) { return gap.conductance; });
    system.unknown = unknown_table(scene, materials, fixed);
  });
  const bool grounded = context.any(any_entry(surfaces, [](const SurfaceTerm& term) { return term.conductance > 0; }));
  const bool anchored = grounded || !scene.model.labels(&Rule::fixes).empty();
  if (materials.has_holes || !anchored) floating = FloatingPieces(scene, materials, system);
}

void Discretisation::renew_surfaces(const Scene& scene) {
  surfaces = surface_terms(scene, materials, fixed.holders, 1 / unit);
}

void Discretisation::load(const Scene& scene, View<const double> u) {
  const Context& context = scene.context;
  system.rhs = loads = {};
  context.collectively([&] {
    loads = source_table(scene, materials, 1 / unit);
    jumps = find_jumps(scene, materials, fixed, u);
  });
  sources = sum_sources(scene, fixed, loads);
  context.collectively([&] {
    const bool has_jumps = any_entry(jumps, [](const Jump&) { return true; });
    if (has_jumps || any_entry(surfaces, [](const SurfaceTerm& term) { return term.inflow != 0; })) {
      loads = with_inflows(scene, loads, surfaces, jumps);
    }
    for (Gap& gap : fixed.gaps) evaluate_electrodes(scene, gap);
  });
  removed_source = remove_net_sources(scene, materials, floating, loads, unit);
  context.collectively([&] {
    system.rhs =
        with_gaps(scene, fixed, loads, [](const Gap& gap, int end) { return gap.conductance * gap.values[end]; });
  });
}

}  // namespace halotile::laplace
