#include "solvers/laplace/problem/surfaces.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/laplace/operator/row_exchange.hpp"
#include "solvers/laplace/problem/bisect.hpp"

namespace halotile::laplace {
namespace {

// A side of a cell, stored at its lowest corner: what acts on it, and on how much of its area.
struct Side {
  std::uint32_t label = 0;
  float area = 0;
};

// A staircase overstates a slanted surface. Weighting each step by the cosine between its normal and the surface's
// makes the sum tend to the true area. The surface crosses the line between two cells' centres; it is found there,
// and again on a small diamond round that point, which gives its slope towards each other axis.
float cosine_with_surface(const Scene& scene, const Rule& region, const Point& inner_cell, int axis, double outward) {
  constexpr double kRadius = 1.0 / 64;
  constexpr int kCrossingSteps = 18;
  constexpr int kSlopeSteps = 11;
  constexpr double kResolved = 2.0 / (1 << kSlopeSteps);
  const auto inside = [&](double along, int across, double aside) {
    Position distance{};
    distance[across] = aside;
    distance[axis] = outward * along;
    return scene.sampler.contains(region, moved(scene.mesh.centre(inner_cell), distance));
  };
  const double crossing = bisect(0, 1, kCrossingSteps, [&](double along) { return inside(along, axis, 0); });
  double squared_slope = 0;
  for (int across = 0; across < scene.mesh.dimensions(); ++across) {
    if (across == axis) continue;
    const auto tilt_towards = [&](double sign) {
      return std::abs(bisect(-1, 1, kSlopeSteps, [&](double t) {
        return inside(crossing + kRadius * t, across, sign * kRadius * (1 - std::abs(t)));
      }));
    };
    double tilt = tilt_towards(1);
    // At a corner of the region there is no surface on one side.
    if (tilt > 1 - kResolved) tilt = tilt_towards(-1);
    if (tilt < kResolved) continue;
    const double slope = tilt / (1 - tilt) * scene.mesh.spacing()[axis] / scene.mesh.spacing()[across];
    squared_slope += slope * slope;
  }
  return static_cast<float>(1 / std::sqrt(1 + squared_slope));
}

// The sides along one axis that convect or take a flux.
class SidePainter {
 public:
  SidePainter(const Scene& scene, const Materials& materials, int axis, Selections& selections)
      : scene_(scene),
        materials_(materials),
        axis_(axis),
        selections_(selections),
        boundaries_(scene.model.labels(&Rule::covers_faces)),
        has_fluids_(std::ranges::count(scene.model.rules, Role::kFluid, &Rule::role) > 0),
        region_variation_(variation(scene.model, scene.model.labels(&Rule::covers_cells), &Rule::where)) {}

  void add_key(Index y, Index z, RowKey& key) const {
    AxisFlags varies = has_fluids_ ? region_variation_ : AxisFlags{};
    for_each_face(y, z, [&](Label label, const Part& part) {
      key.push_back(&part);
      add_variation(varies, scene_.model.rules[label].where);
    });
    add_position(key, varies, y, z);
    if (!has_fluids_) return;
    for (const Point& cell : {Point{0, y, z}, step({0, y, z}, axis_, -1)}) {
      key.push_back(materials_.labels.row(cell[1], cell[2]));
      key.push_back(materials_.conductivity.row(cell[1], cell[2]));
    }
  }

  void paint(Index y, Index z, Row<Side> sides) const {
    for_each_face(y, z, [&](Label label, const Part& part) {
      const Point shift = step({}, axis_, static_cast<Index>(part.within[axis_]));
      const Range x = intersect(part.cells[0], {scene_.owned[0].begin - shift[0], scene_.owned[0].end - shift[0]});
      scene_.sampler.for_each_passing(scene_.model.rules[label], {{0, y - shift[1], z - shift[2]}, part.within}, x,
                                      [&](Range cells) {
                                        selections_.note(label);
                                        for (Index i = cells.begin; i < cells.end; ++i)
                                          sides[i + shift[0]] = {label, 1};
                                      });
    });
    if (has_fluids_) paint_wet_sides(y, z, sides);
  }

 private:
  // Visits the faces that have sides in the row.
  template <class Visit>
  void for_each_face(Index y, Index z, const Visit& visit) const {
    for (const Label label : boundaries_) {
      for (const Part& part : scene_.model.rules[label].parts) {
        Box sides = part.cells;
        sides[axis_] = part.nodes[axis_];
        if (part.normal == axis_ && contains_row(sides, y, z)) visit(label, part);
      }
    }
  }

  void paint_wet_sides(Index y, Index z, Row<Side> sides) const {
    const Point back = step({0, y, z}, axis_, -1);
    const Row<const double> k_front = row_of(materials_.conductivity, y, z);
    const Row<const double> k_back = row_of(materials_.conductivity, back[1], back[2]);
    for (Index x = scene_.owned[0].begin; x < scene_.owned[0].end; ++x) {
      const bool front_conducts = k_front[x] > 0;
      if (front_conducts == (k_back[x + back[0]] > 0)) continue;
      const Index to_fluid = front_conducts ? -1 : 1;
      const Point solid = step({x, y, z}, axis_, front_conducts ? 0 : -1);
      const Point wet = step(solid, axis_, to_fluid);
      const Label fluid = materials_.labels[wet].material;
      if (scene_.model.rules[fluid].role != Role::kFluid) continue;
      // The surface is that of whichever was drawn later.
      const Label drawn = std::max(fluid, materials_.labels[solid].material);
      const Rule& region = scene_.model.rules[drawn];
      const auto outward = static_cast<double>(drawn == fluid ? -to_fluid : to_fluid);
      const bool curved = region.where && !region.drawn_by_cells;
      sides[x] = {fluid,
                  curved ? cosine_with_surface(scene_, region, drawn == fluid ? wet : solid, axis_, outward) : 1};
    }
  }

  const Scene& scene_;
  const Materials& materials_;
  int axis_;
  Selections& selections_;
  std::vector<Label> boundaries_;
  bool has_fluids_;
  AxisFlags region_variation_;
};

// Gathers, for a row of nodes, the shares of the sides that touch it.
class TermCollector {
 public:
  TermCollector(const Scene& scene, const Materials& materials, const RowTable<Label>& holders,
                const std::array<RowTable<Side>, kAxes>& sides, double scale)
      : scene_(scene), materials_(materials), holders_(holders), sides_(sides), scale_(scale) {
    for (const Rule& rule : scene.model.rules) {
      if (rule.role != Role::kFluid && !rule.covers_faces()) continue;
      add_variation(varies_, rule.coefficient);
      add_variation(varies_, rule.drive);
    }
  }

  void add_key(Index y, Index z, RowKey& key) const {
    bool any = false;
    for_each_side_row(y, z, [&](int axis, const Point& row) {
      key.push_back(sides_[axis].row(row[1], row[2]));
      any = any || !sides_[axis].is_zero(row[1], row[2]);
    });
    if (!any) return;
    key.push_back(holders_.row(y, z));
    materials_.add_rows_round(key, scene_.mesh, y, z);
    add_position(key, varies_, y, z);
  }

  void collect(Index y, Index z, std::vector<SurfaceTerm>& terms) const {
    const Range x = scene_.owned[0];
    std::vector<SurfaceTerm> shares;
    for_each_side_row(y, z, [&](int axis, const Point& row) {
      if (sides_[axis].is_zero(row[1], row[2])) return;
      const Row<const Side> sides = row_of(sides_[axis], row[1], row[2]);
      const Index corners = axis == 0 ? 1 : 2;
      for (Index i = x.begin + 1 - corners; i < x.end; ++i) {
        if (sides[i].label == 0) continue;
        const Range nodes = intersect(x, {i, i + corners});
        for (Index node = nodes.begin; node < nodes.end; ++node) {
          add_share(axis, {i, row[1], row[2]}, {node, y, z}, shares);
        }
      }
    });
    const auto place = [](const SurfaceTerm& term) { return std::pair(term.x, term.label); };
    std::ranges::stable_sort(shares, {}, place);
    for (const SurfaceTerm& share : shares) {
      if (terms.empty() || place(terms.back()) != place(share)) terms.push_back({share.x, share.label});
      terms.back().conductance += share.conductance;
      terms.back().inflow += share.inflow;
    }
  }

 private:
  template <class Visit>
  void for_each_side_row(Index y, Index z, const Visit& visit) const {
    for (int axis = 0; axis < scene_.mesh.dimensions(); ++axis) {
      Point behind = scene_.mesh.diagonal();
      behind[axis] = 0;
      for_each_point(Box::of({0, 1}, {y - behind[1], y + 1}, {z - behind[2], z + 1}),
                     [&](const Point& row) { visit(axis, row); });
    }
  }

  void add_share(int axis, const Point& corner, const Point& node, std::vector<SurfaceTerm>& shares) const {
    Site site{materials_.conductivity[corner] > 0 ? corner : step(corner, axis, -1)};
    if (holders_[node] != 0 || materials_.conductivity[site.cell] == 0) return;
    for (int a = 0; a < kAxes; ++a) site.within[a] = static_cast<double>(node[a] - site.cell[a]);
    const Side side = sides_[axis][corner];
    const Rule& rule = scene_.model.rules[side.label];
    const double area = scale_ * scene_.mesh.face_area(axis) * side.area / (scene_.mesh.dimensions() == 3 ? 4 : 2);
    const double drive = scene_.sampler.finite_at(*rule.drive, site);
    SurfaceTerm& share = shares.emplace_back();
    share = {static_cast<std::int32_t>(node[0]), static_cast<Label>(side.label), 0, area * drive};
    if (!rule.coefficient) return;
    const double transfer = scene_.sampler.finite_at(*rule.coefficient, site);
    if (transfer < 0) scene_.sampler.refuse_value(*rule.coefficient, site, transfer, "zero or more");
    share.conductance = area * transfer;
    share.inflow = share.conductance * drive;
  }

  const Scene& scene_;
  const Materials& materials_;
  const RowTable<Label>& holders_;
  const std::array<RowTable<Side>, kAxes>& sides_;
  double scale_;
  AxisFlags varies_{};
};

}  // namespace

RowLists<SurfaceTerm> surface_terms(const Scene& scene, const Materials& materials, const RowTable<Label>& holders,
                                    double scale) {
  const Context& context = scene.context;
  const std::vector<Label> boundaries = scene.model.labels(&Rule::covers_faces);
  if (boundaries.empty() && std::ranges::count(scene.model.rules, Role::kFluid, &Rule::role) == 0) return {};

  Selections selections(scene.model);
  std::array<RowTable<Side>, kAxes> sides;
  for (int axis = 0; axis < scene.mesh.dimensions(); ++axis) {
    context.collectively([&] {
      const SidePainter painter(scene, materials, axis, selections);
      sides[axis] = make_table<Side>(
          context, scene.owned, [&](Index y, Index z, RowKey& key) { painter.add_key(y, z, key); },
          [&](Index y, Index z, Row<Side> row) { painter.paint(y, z, row); });
    });
    sides[axis] = with_halo(context, sides[axis], scene.grid, scene.mesh.diagonal());
  }
  selections.require(context, boundaries, "centre of a cell's side");

  RowLists<SurfaceTerm> terms;
  context.collectively([&] {
    const TermCollector collector(scene, materials, holders, sides, scale);
    terms = {context, scene.owned, [&](Index y, Index z, RowKey& key) { collector.add_key(y, z, key); },
             [&](Index y, Index z, std::vector<SurfaceTerm>& list) { collector.collect(y, z, list); }};
  });
  return terms;
}

}  // namespace halotile::laplace
