#include "solvers/laplace/problem/surfaces.hpp"

#include <algorithm>

#include "solvers/laplace/operator/row_exchange.hpp"
#include "solvers/laplace/problem/fluids.hpp"

namespace halotile::laplace {
namespace {

// A side of a cell, stored at its lowest corner: what acts on it, and on how much of its area.
struct Side {
  std::uint32_t label = 0;
  float area = 0;
};

// The sides along one axis that convect or take a flux.
class SidePainter {
 public:
  SidePainter(const Scene& scene, const Materials& materials, int axis, Selections& selections)
      : scene_(scene),
        axis_(axis),
        selections_(selections),
        boundaries_(scene.model.labels(&Rule::covers_faces)),
        wet_(wet_sides(scene, materials, axis)) {}

  void add_key(Index y, Index z, RowKey& key) const {
    AxisFlags varies{};
    for_each_face(y, z, [&](Label label, const Part& part) {
      key.push_back(&part);
      add_variation(varies, scene_.model.rules[label].where);
    });
    add_position(key, varies, y, z);
    key.push_back(wet_.row(y, z).data());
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
    for (const WetSide& side : wet_.row(y, z)) sides[side.x] = {side.fluid, side.area};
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

  const Scene& scene_;
  int axis_;
  Selections& selections_;
  std::vector<Label> boundaries_;
  RowLists<WetSide> wet_;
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
  if (boundaries.empty() && !scene.model.has(Role::kFluid)) return {};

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
