#include "solvers/laplace/problem/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "halotile/error.hpp"

namespace halotile::laplace {
namespace {

constexpr Index kMostCellsAlongAxis = Index{1} << 30;
constexpr double kMostNodes = 0x1p53;
constexpr int kDeepestHalo = 64;
constexpr Index kMostSections = std::numeric_limits<Label>::max() - 1;

const Grid& checked_grid(const Grid& grid) {
  if (grid.dimensions() != 2 && grid.dimensions() != 3) {
    refuse(grid.origin, fmt::format("cells needs 2 or 3 counts, not {}", grid.dimensions()));
  }
  if (grid.dimensions() == 2 && grid.periodic[2]) refuse(grid.origin, "a 2-D grid cannot be periodic along z");
  double nodes = 1;
  for (int a = 0; a < grid.dimensions(); ++a) {
    const char axis = kAxisNames[a];
    if (grid.cells[a] < 1 || grid.cells[a] > kMostCellsAlongAxis) {
      refuse(grid.origin, fmt::format("{} cells along {}; give 1 to {}", grid.cells[a], axis, kMostCellsAlongAxis));
    }
    const auto [low, high] = grid.extent[a];
    if (!std::isfinite(high - low) || high <= low) {
      refuse(grid.origin,
             fmt::format("{} = {}, {} is no extent; give finite ends, the low one first", axis, low, high));
    }
    const double spacing = (high - low) / static_cast<double>(grid.cells[a]);
    if (spacing < 1e-100 || spacing > 1e100 || spacing < 1e-14 * std::max(std::abs(low), std::abs(high))) {
      refuse(grid.origin,
             fmt::format("cells of size {:g} along {} are beyond float64; shift or rescale that axis", spacing, axis));
    }
    nodes *= static_cast<double>(grid.cells[a] + 1);
  }
  if (nodes > kMostNodes) refuse(grid.origin, fmt::format("{:.3g} nodes are more than any machine holds", nodes));
  return grid;
}

std::string shape_text(const Mesh& mesh, const Point& shape) {
  const std::string plane = fmt::format("{} x {}", shape[0], shape[1]);
  return shape[2] == 1 && mesh.dimensions() == 2 ? plane : fmt::format("{} x {}", plane, shape[2]);
}

// The function, with an origin if it has none, once its fields are known to fit.
Function checked_function(const Mesh& mesh, const Function& function, std::string_view owner, std::string_view key) {
  for (const Field& field : function.fields()) {
    const Point shape = field.values.layout.shape();
    if (shape == mesh.cells() || shape == mesh.grid().node_shape()) continue;
    refuse(field.origin,
           fmt::format("it has {} values (x first), but the grid has {} cells and {} nodes", shape_text(mesh, shape),
                       shape_text(mesh, mesh.cells()), shape_text(mesh, mesh.grid().node_shape())));
  }
  if (!function.origin().empty()) return function;
  return function.from(owner.empty() ? std::string(key) : fmt::format("{}: {}", owner, key));
}

std::string_view drive_key(Role role) {
  switch (role) {
    case Role::kMaterial:
      return "source";
    case Role::kElectrode:
    case Role::kFixedFace:
      return "value";
    case Role::kFluxFace:
      return "flux";
    default:
      return "ambient";
  }
}

Part whole_grid(const Mesh& mesh) {
  return {Box::of_shape(mesh.grid().node_shape()), Box::of_shape(mesh.cells()), mesh.centre({}).within};
}

Part face_part(const Mesh& mesh, int axis, bool high) {
  Part part = whole_grid(mesh);
  const Index cells = mesh.cells()[axis];
  part.nodes[axis] = high ? Range{cells, cells + 1} : Range{0, 1};
  part.cells[axis] = high ? Range{cells - 1, cells} : Range{0, 1};
  part.within[axis] = high ? 1 : 0;
  part.normal = axis;
  return part;
}

void place(const Mesh& mesh, const Boundary& boundary, Rule& rule) {
  for (int face = 0; face < 2 * kAxes; ++face) {
    const int axis = face / 2;
    const bool high = face % 2 == 1;
    const bool exists = axis < mesh.dimensions() && !mesh.periodic(axis);
    const bool named = std::ranges::count(boundary.faces, static_cast<Face>(face)) > 0;
    if (named && !exists) {
      refuse(rule.origin, fmt::format("there is no face {}{}, as {}", kAxisNames[axis], high ? "max" : "min",
                                      axis < mesh.dimensions() ? "that axis is periodic" : "the grid is 2-D"));
    }
    if (exists && (named || boundary.faces.empty())) rule.parts.push_back(face_part(mesh, axis, high));
  }
  if (rule.parts.empty()) refuse(rule.origin, "it selects nothing: every axis is periodic, so there is no face");
}

// The indices i below `count` for which i + offset lies in the interval.
Range indices_in(const Interval& interval, double offset, Index count) {
  const auto clamped = [&](double i) { return static_cast<Index>(std::clamp(i, 0.0, static_cast<double>(count))); };
  return {clamped(std::ceil(interval.low - offset - kTouching)),
          clamped(std::floor(interval.high - offset + kTouching) + 1)};
}

void place(const Mesh& mesh, const Region& region, Rule& rule) {
  Part& part = rule.parts.emplace_back(whole_grid(mesh));
  if (region.box.empty()) return;
  if (std::ssize(region.box) != mesh.dimensions()) {
    refuse(rule.origin, fmt::format("a box on a {}-D grid needs {} numbers, not {}", mesh.dimensions(),
                                    2 * mesh.dimensions(), 2 * region.box.size()));
  }
  rule.box.emplace();
  for (int a = 0; a < mesh.dimensions(); ++a) {
    const auto [low, high] = region.box[a];
    if (!(low <= high)) {
      refuse(rule.origin,
             fmt::format("the box runs from {} to {} along {}; give the low end first", low, high, kAxisNames[a]));
    }
    const Interval& in_cells = (*rule.box)[a] = {mesh.in_cells(a, low), mesh.in_cells(a, high)};
    part.nodes[a] = indices_in(in_cells, 0, part.nodes[a].end);
    part.cells[a] = indices_in(in_cells, 0.5, part.cells[a].end);
  }
}

Rule acting_as(const Fixed& fixed, bool on_faces) {
  return {.role = on_faces ? Role::kFixedFace : Role::kElectrode, .drive = fixed.value};
}
Rule acting_as(const Flux& flux, bool /*on_faces*/) { return {.role = Role::kFluxFace, .drive = flux.inward}; }
Rule acting_as(const Convection& convection, bool on_faces) {
  return {.role = on_faces ? Role::kConvectingFace : Role::kFluid,
          .coefficient = convection.transfer,
          .drive = convection.ambient};
}
Rule acting_as(const Material& material, bool /*on_faces*/) {
  return {.role = Role::kMaterial, .coefficient = material.conductivity, .drive = material.source};
}
Rule acting_as(const Boundary& boundary) {
  return std::visit([](const auto& condition) { return acting_as(condition, true); }, boundary.condition);
}
Rule acting_as(const Region& region) {
  return std::visit([](const auto& content) { return acting_as(content, false); }, region.content);
}

void check_functions(const Mesh& mesh, Rule& rule) {
  const auto check = [&](std::optional<Function>& function, std::string_view key) {
    if (function) function = checked_function(mesh, *function, rule.origin, key);
  };
  check(rule.where, "where");
  check(rule.coefficient, rule.role == Role::kMaterial ? "conductivity" : "transfer");
  check(rule.drive, drive_key(rule.role));
  rule.drawn_by_cells = rule.where && mesh.reads_cells(*rule.where);
}

template <class BoundaryOrRegion>
Rule rule_of(const Mesh& mesh, const BoundaryOrRegion& section, std::size_t label) {
  Rule rule = acting_as(section);
  rule.name = section.name;
  rule.origin = section.origin;
  if (rule.origin.empty()) {
    rule.origin = rule.name.empty() ? fmt::format("section {}", label) : fmt::format("section '{}'", rule.name);
  }
  rule.where = section.where;
  place(mesh, section, rule);
  check_functions(mesh, rule);
  if (!rule.coefficient && !rule.drive) refuse(rule.origin, "a material needs a conductivity or a source");
  return rule;
}

void check_probe(const Mesh& mesh, const Probe& probe) {
  for (int a = 0; a < mesh.dimensions(); ++a) {
    const double at = mesh.in_cells(a, probe.position[a]);
    if (at >= -kTouching && at <= static_cast<double>(mesh.cells()[a]) + kTouching) continue;
    const auto [low, high] = mesh.grid().extent[a];
    refuse(probe.origin.empty() ? fmt::format("probe '{}'", probe.name) : probe.origin,
           fmt::format("{} = {} is outside the grid, which runs from {} to {}", kAxisNames[a], probe.position[a], low,
                       high));
  }
}

}  // namespace

void refuse(std::string_view origin, std::string_view complaint) {
  throw InputError(fmt::format("{}: {}", origin, complaint));
}

Model::Model(const Problem& problem)
    : mesh(checked_grid(problem.grid)),
      initial(checked_function(mesh, problem.initial, "", "initial")),
      probes(problem.probes) {
  if (std::ssize(problem.sections) > kMostSections) {
    throw InputError(fmt::format("a problem may have at most {} boundaries and regions", kMostSections));
  }
  rules.push_back({.parts = {whole_grid(mesh)}, .coefficient = problem.conductivity, .drive = problem.source});
  check_functions(mesh, rules[0]);
  std::set<std::string> names;
  for (const Section& section : problem.sections) {
    const Rule& rule =
        rules.emplace_back(std::visit([&](const auto& kind) { return rule_of(mesh, kind, rules.size()); }, section));
    if (rule.role != Role::kMaterial && !rule.name.empty() && !names.insert(rule.name).second) {
      refuse(rule.origin, fmt::format("an earlier section is also named '{}'; rename one of them", rule.name));
    }
  }
  for (const Probe& probe : probes) check_probe(mesh, probe);
}

std::vector<Label> Model::labels(bool (Rule::*test)() const) const {
  std::vector<Label> passed;
  for (std::size_t label = 1; label < rules.size(); ++label) {
    if ((rules[label].*test)()) passed.push_back(static_cast<Label>(label));
  }
  return passed;
}

bool Model::has(Role role) const { return std::ranges::count(rules, role, &Rule::role) > 0; }

Label Model::label_of(std::string_view name) const {
  const auto named = [&](const Rule& rule) { return rule.name == name && rule.drive; };
  const auto count = std::count_if(rules.begin() + 1, rules.end(), named);
  if (count != 1) {
    throw InputError(fmt::format("{} sections named '{}' have a value, flux, ambient or source", count, name));
  }
  return static_cast<Label>(std::find_if(rules.begin() + 1, rules.end(), named) - rules.begin());
}

void Model::set_drive(Label label, const Function& drive) {
  Rule& rule = rules[label];
  rule.drive = checked_function(mesh, drive, rule.origin, drive_key(rule.role));
}

void check_options(const Options& options, const Mesh& mesh, int ranks) {
  const auto require = [&](bool holds, std::string_view complaint) {
    if (!holds) refuse(options.origin, complaint);
  };
  const double tolerance = options.tolerance.value_or(1);
  const double weight = options.weight.value_or(1);
  require(std::isfinite(tolerance) && tolerance >= 0, "the tolerance must be finite and not negative");
  require(options.max_iterations.value_or(0) >= 0, "max_iterations must not be negative");
  require(options.stop != Stop::kCount || options.max_iterations.has_value(), "stop = count needs max_iterations");
  require(weight > 0 && weight <= 1, "the weight must be above 0 and at most 1");
  require(options.halo_depth >= 0 && options.halo_depth <= kDeepestHalo,
          fmt::format("the halo depth must be from 1 to {}", kDeepestHalo));
  require(ranks >= 1, "there must be at least one rank");
  if (!options.process_grid) return;
  const auto [px, py, pz] = *options.process_grid;
  require(px >= 1 && py >= 1 && pz >= 1 && static_cast<double>(px) * py * pz == ranks,
          fmt::format("the process grid {} x {} x {} does not make the {} ranks of this run", px, py, pz, ranks));
  require(pz == 1 || mesh.dimensions() == 3, "a 2-D grid needs a process grid with one rank along z");
}

}  // namespace halotile::laplace
