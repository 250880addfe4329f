#include <fmt/format.h>

#include <algorithm>

#include "io/job/kinds.hpp"
#include "io/job/text.hpp"

namespace halotile::io {
namespace {

using Interval = LaplaceJob::Interval;

constexpr std::array<const char*, 3> kAxes{"x", "y", "z"};
constexpr std::array<std::string_view, 6> kFaces{"xmin", "xmax", "ymin", "ymax", "zmin", "zmax"};
constexpr std::string_view kFlatGrid = "the grid is 2-D, so it has no z; give grid.cells three counts for a 3-D one";

std::vector<LaplaceJob::Field> read_fields(const Source& source) {
  std::vector<LaplaceJob::Field> fields;
  for (const Section& written : source.document.sections()) {
    if (!written.name.starts_with("field.")) continue;
    const Settings section(source, written.name);
    require_identifier(section.label(), section.origin());
    if (std::ranges::count(kAxes, section.label()) > 0) refuse(section.origin(), "x, y and z are taken; rename it");
    fields.push_back({section.label(), read_array_reference(section)});
  }
  return fields;
}

std::vector<std::int64_t> read_cells(const Settings& grid, const std::vector<LaplaceJob::Field>& fields,
                                     const ShapeOf& shape_of) {
  if (grid.has("cells")) return read_shape(grid["cells"], 2, 3, "nx, ny or nx, ny, nz");
  if (fields.empty()) refuse(grid.origin(), "the key 'cells' is missing; write cells = nx, ny or nx, ny, nz");
  std::vector<std::int64_t> cells = shape_of(fields.front().array);
  if (cells.size() < 2 || cells.size() > 3 || std::ranges::min(cells) < 1) {
    refuse(fields.front().array.origin, "a field must be a 2-D or 3-D array that is not empty");
  }
  return cells;
}

Interval read_extent(const Value& value) {
  const std::vector<Value> ends = value.list(2, 2, "low, high");
  const Interval extent{ends[0].number(), ends[1].number()};
  if (extent[0] >= extent[1]) {
    refuse(value.origin(), fmt::format("write low, high: {} is not below {}", extent[0], extent[1]));
  }
  return extent;
}

LaplaceJob::Grid read_grid(const Source& source, const std::vector<LaplaceJob::Field>& fields,
                           const ShapeOf& shape_of) {
  const Settings section(source, "grid");
  LaplaceJob::Grid grid{read_cells(section, fields, shape_of), {}, {}, section.text_or_empty("unit")};
  const auto periodic = section.has("periodic") ? section["periodic"].keywords() : std::vector<std::string>();
  for (std::size_t axis = 0; axis < kAxes.size(); ++axis) {
    grid.extent[axis] = read_extent(section[kAxes[axis]]);
    grid.periodic[axis] = std::ranges::count(periodic, kAxes[axis]) > 0;
  }
  if (grid.cells.size() == 2 && section.has("z")) refuse(section["z"].origin(), kFlatGrid);
  if (grid.cells.size() == 2 && grid.periodic[2]) refuse(section["periodic"].origin(), kFlatGrid);
  return grid;
}

Scope position_scope(const Source& source, const LaplaceJob::Grid& grid, const std::vector<LaplaceJob::Field>& fields) {
  Scope scope = source.constants;
  scope.variables.insert(kAxes.begin(), kAxes.begin() + grid.cells.size());
  for (const LaplaceJob::Field& field : fields) scope.variables.insert(field.name);
  return scope;
}

LaplaceJob::Equation read_equation(const Source& source, const Scope& scope) {
  const Settings section(source, "equation");
  return {section["conductivity"].expression(scope), section["source"].expression(scope),
          section["initial"].expression(scope), section.text_or_empty("unit")};
}

std::vector<int> read_faces(const Settings& section, const LaplaceJob::Grid& grid) {
  const bool listed = section.has("faces");
  const std::vector<std::string> names = listed ? section["faces"].keywords() : std::vector{section.label()};
  const std::string& origin = listed ? section["faces"].origin() : section.origin();
  const bool all = std::ranges::count(names, "all") > 0;
  std::vector<int> faces;
  for (std::size_t face = 0; face < kFaces.size(); ++face) {
    const std::size_t axis = face / 2;
    const bool exists = axis < grid.cells.size() && !grid.periodic[axis];
    const bool named = std::ranges::count(names, kFaces[face]) > 0;
    if (named && !exists) {
      refuse(origin, grid.periodic[axis]
                         ? fmt::format("{} is periodic, so it has no face {}", kAxes[axis], kFaces[face])
                         : std::string(kFlatGrid));
    }
    if (named || (all && exists)) faces.push_back(static_cast<int>(face));
  }
  if (all && faces.empty()) refuse(origin, "every axis is periodic, so the grid has no faces");
  if (faces.empty()) {
    refuse(origin, "no face has this name; add 'faces =' with some of xmin, xmax, ymin, ymax, zmin and zmax, or all");
  }
  return faces;
}

LaplaceJob::Convection read_convection(const Settings& section, const Scope& scope) {
  return {section["transfer"].expression(scope), section["ambient"].expression(scope)};
}

decltype(LaplaceJob::Boundary::condition) read_condition(const Settings& section, const Scope& scope) {
  switch (section.one_of({{"value"}, {"flux"}, {"transfer", "ambient"}},
                         "a boundary takes either value, or flux, or transfer and ambient")) {
    case 0:
      return LaplaceJob::Fixed{section["value"].expression(scope)};
    case 1:
      return LaplaceJob::Flux{section["flux"].expression(scope)};
    default:
      return read_convection(section, scope);
  }
}

decltype(LaplaceJob::Region::content) read_content(const Settings& section, const Scope& scope) {
  switch (section.one_of({{"value"}, {"conductivity", "source"}, {"transfer", "ambient"}},
                         "a region takes either value, or conductivity and/or source, or transfer and ambient")) {
    case 0:
      return LaplaceJob::Fixed{section["value"].expression(scope)};
    case 1:
      return LaplaceJob::Material{section.expression_if_given("conductivity", scope),
                                  section.expression_if_given("source", scope)};
    default:
      return read_convection(section, scope);
  }
}

std::vector<Interval> read_box(const Settings& section, std::size_t axes) {
  if (!section.has("box") && !section.has("where")) refuse(section.origin(), "a region needs box, where or both");
  if (!section.has("box")) return {};
  const std::string_view form = axes == 2 ? "x0, x1, y0, y1" : "x0, x1, y0, y1, z0, z1";
  const std::vector<Value> ends = section["box"].list(2 * axes, 2 * axes, form);
  std::vector<Interval> box;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const auto [low, high] = box.emplace_back(Interval{ends[2 * axis].number(), ends[2 * axis + 1].number()});
    if (low > high) {
      refuse(section["box"].origin(),
             fmt::format("write {0}: {1}0 = {2} is above {1}1 = {3}", form, kAxes[axis], low, high));
    }
  }
  return box;
}

decltype(LaplaceJob::sections) read_sections(const Source& source, const LaplaceJob::Grid& grid, const Scope& scope) {
  decltype(LaplaceJob::sections) sections;
  for (const Section& written : source.document.sections()) {
    const bool is_boundary = written.name.starts_with("boundary.");
    if (!is_boundary && !written.name.starts_with("region.")) continue;
    const Settings section(source, written.name);
    require_label(section.label(), section.origin());
    std::optional<Expression> where = section.expression_if_given("where", scope);
    if (is_boundary) {
      sections.emplace_back(LaplaceJob::Boundary{section.label(), read_faces(section, grid), std::move(where),
                                                 read_condition(section, scope), section.origin()});
    } else {
      sections.emplace_back(LaplaceJob::Region{section.label(), read_box(section, grid.cells.size()), std::move(where),
                                               read_content(section, scope), section.origin()});
    }
  }
  return sections;
}

std::vector<LaplaceJob::Probe> read_probes(const Source& source, std::size_t axes) {
  std::vector<LaplaceJob::Probe> probes;
  for (const Entry& entry : source.entries("probe")) {
    require_label(entry.key, entry.origin);
    const std::vector<Value> items = Value(entry, source.constants).list(axes, axes, axes == 2 ? "x, y" : "x, y, z");
    LaplaceJob::Probe& probe = probes.emplace_back(LaplaceJob::Probe{entry.key, {}, entry.origin});
    std::ranges::transform(items, probe.position.begin(), &Value::number);
  }
  return probes;
}

LaplaceJob::Solver read_solver(const Source& source) {
  const Settings section(source, "solver");
  LaplaceJob::Solver solver{};
  solver.method = section["method"].keyword();
  solver.stop = section["stop"].keyword();
  if (section.has("tolerance")) solver.tolerance = section["tolerance"].non_negative();
  if (section.has("time_limit")) solver.time_limit = section["time_limit"].non_negative();
  if (section.has("max_iterations")) solver.max_iterations = section["max_iterations"].count(0);
  if (solver.stop == "count" && !solver.max_iterations) {
    refuse(section["stop"].origin(), "stop = count needs max_iterations, the number of steps to take");
  }
  if (section.has("weight")) {
    const double weight = section["weight"].number();
    if (weight <= 0 || weight > 1) {
      refuse(section["weight"].origin(), fmt::format("must be above 0 and at most 1, but is {}", weight));
    }
    solver.weight = weight;
  }
  return solver;
}

}  // namespace

LaplaceJob read_laplace(const Source& source, const ShapeOf& shape_of) {
  const std::vector<LaplaceJob::Field> fields = read_fields(source);
  const LaplaceJob::Grid grid = read_grid(source, fields, shape_of);
  const Scope scope = position_scope(source, grid, fields);
  return {.grid = grid,
          .equation = read_equation(source, scope),
          .fields = fields,
          .sections = read_sections(source, grid, scope),
          .probes = read_probes(source, grid.cells.size()),
          .solver = read_solver(source),
          .checkpoint_every = Settings(source, "checkpoint")["every"].non_negative(),
          .output_fields = Settings(source, "output")["fields"].keywords()};
}

std::set<std::string> result_names(const LaplaceJob& job) {
  std::set<std::string> names{"iterations", "change", "residual",      "error_estimate",
                              "integral",   "energy", "removed_source"};
  const auto claim = [&](const std::string& name, const std::string& origin) {
    if (!names.insert(name).second)
      refuse(origin, "there is already a result " + quote(name) + "; choose another name");
  };
  for (const auto& section : job.sections) {
    const auto* region = std::get_if<LaplaceJob::Region>(&section);
    if (region != nullptr && std::holds_alternative<LaplaceJob::Material>(region->content)) continue;
    for (const char* prefix : {"flow_", "min_", "max_"}) {
      std::visit([&](const auto& part) { claim(prefix + part.name, part.origin); }, section);
    }
  }
  for (const LaplaceJob::Probe& probe : job.probes) claim(probe.name, probe.origin);
  return names;
}

}  // namespace halotile::io
