#include "src/app/laplace_problem.hpp"

#include <omp.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "io/job/bounds.hpp"
#include "io/job/row_evaluator.hpp"
#include "io/job/text.hpp"
#include "src/app/units.hpp"

namespace halotile::app {
namespace {

using Job = io::LaplaceJob;

/// The evaluators of all a problem's expressions. Each thread has a fixed number, so that ten thousand regions take
/// no more memory than a few; expressions that must share one only lose its reuse of earlier rows.
class Workspaces {
 public:
  struct Workspace {
    const io::Expression* expression = nullptr;
    io::RowEvaluator evaluator;
    std::vector<std::span<const double>> inputs;
  };

  explicit Workspaces(int threads) : of_thread_(threads) {}

  std::size_t next_slot() { return claims_++ % kSlots; }

  Workspace& of_this_thread(std::size_t slot, const io::Expression& expression) {
    Workspace& workspace = of_thread_.at(omp_get_thread_num())[slot];
    if (std::exchange(workspace.expression, &expression) != &expression) workspace.evaluator.switch_to(expression);
    return workspace;
  }

 private:
  static constexpr std::size_t kSlots = 16;

  std::vector<std::array<Workspace, kSlots>> of_thread_;
  std::size_t claims_ = 0;
};

/// An expression of position as the row routine of a laplace::Function.
struct ExpressionRows {
  void operator()(const laplace::Points& points, std::span<double> values) const {
    Workspaces::Workspace& workspace = workspaces->of_this_thread(slot, *expression);
    workspace.inputs.clear();
    for (const std::size_t source : sources) {
      workspace.inputs.push_back(source < kAxes ? points.along(static_cast<int>(source))
                                                : std::span(points.fields[source - kAxes], values.size()));
    }
    workspace.evaluator.evaluate(workspace.inputs, values);
  }

  const io::Expression* expression;
  /// For each of the expression's variables: 0, 1 or 2 for an axis, or 3 more than the number of a field.
  std::vector<std::size_t> sources;
  std::shared_ptr<Workspaces> workspaces;
  std::size_t slot;
};

/// An expression of position as the judge of a laplace::Function.
struct ExpressionJudge {
  void operator()(const laplace::Boxes& boxes, std::span<laplace::Verdict> verdicts) const {
    const std::size_t count = verdicts.size();
    thread_local std::vector<io::Bounds> room;
    room.resize(std::max(room.size(), (sources.size() + 1) * count));
    std::vector<const io::Bounds*> inputs;
    for (const std::size_t source : sources) {
      const laplace::Interval* given = source < kAxes ? boxes.coordinates[source].data() : boxes.fields[source - kAxes];
      io::Bounds* input = &room[(inputs.size() + 1) * count];
      for (std::size_t i = 0; i < count; ++i) input[i] = {given[i].low, given[i].high};
      inputs.push_back(input);
    }
    const auto results = std::span(room).first(count);
    evaluator.evaluate(inputs, boxes.as_points, results);
    std::ranges::transform(results, verdicts.begin(), [](const io::Bounds& test) {
      using enum laplace::Verdict;
      return !test.may_be_true() ? kFalse : test.may_be_false() ? kUnknown : kTrue;
    });
  }

  io::BoundsEvaluator evaluator;
  std::vector<std::size_t> sources;  ///< As in ExpressionRows.
};

/// Turns each part of a job into its namesake in the library.
class Translation {
 public:
  Translation(const Fields& fields, int threads)
      : fields_(&fields), workspaces_(std::make_shared<Workspaces>(threads)) {}

  laplace::Function operator()(const io::Expression& expression) const {
    if (const auto constant = expression.constant()) return laplace::Function(*constant).from(expression.origin());
    AxisFlags varies{};
    std::vector<laplace::Field> fields;
    std::vector<std::size_t> sources;
    for (const std::string& name : expression.variables()) {
      if (name == "x" || name == "y" || name == "z") {
        varies[sources.emplace_back(name[0] - 'x')] = true;
      } else {
        sources.push_back(kAxes + fields.size());
        fields.push_back((*fields_)[name]);
      }
    }
    ExpressionRows rows{&expression, sources, workspaces_, workspaces_->next_slot()};
    return laplace::Function(std::move(rows), varies, std::move(fields))
        .judged_by(ExpressionJudge{io::BoundsEvaluator(expression), sources})
        .from(expression.origin());
  }

  std::optional<laplace::Function> operator()(const std::optional<io::Expression>& expression) const {
    return expression ? std::optional((*this)(*expression)) : std::nullopt;
  }

  laplace::Fixed operator()(const Job::Fixed& fixed) const { return {(*this)(fixed.value)}; }
  laplace::Flux operator()(const Job::Flux& flux) const { return {(*this)(flux.inward)}; }
  laplace::Convection operator()(const Job::Convection& film) const {
    return {(*this)(film.transfer), (*this)(film.ambient)};
  }
  laplace::Material operator()(const Job::Material& material) const {
    return {(*this)(material.conductivity), (*this)(material.source)};
  }

  laplace::Section operator()(const Job::Boundary& written) const {
    laplace::Boundary boundary{.name = written.name, .where = (*this)(written.where), .origin = written.origin};
    for (const int face : written.faces) boundary.faces.push_back(static_cast<laplace::Face>(face));
    std::visit([&](const auto& condition) { boundary.condition = (*this)(condition); }, written.condition);
    return boundary;
  }

  laplace::Section operator()(const Job::Region& written) const {
    laplace::Region region{.name = written.name, .where = (*this)(written.where), .origin = written.origin};
    for (const auto& [low, high] : written.box) region.box.push_back({low, high});
    std::visit([&](const auto& content) { region.content = (*this)(content); }, written.content);
    return region;
  }

 private:
  const Fields* fields_;
  std::shared_ptr<Workspaces> workspaces_;
};

}  // namespace

Fields::Fields(const Context& context, const io::LaplaceJob& job) : context_(&context) {
  for (const auto& [name, array] : job.fields) {
    io::ArrayFile file(context, array.file, array.dataset, io::ArrayUse::kField, array.origin);
    const std::vector<Index> pixels{file.shape()[0], file.shape()[1]};
    context.collectively([&, &origin = array.origin] {
      if (!file.is_image() || pixels == job.grid.cells) return;
      io::refuse(origin, "an image has one pixel a cell, but this has " + format_shape(pixels) + " for " +
                             format_shape(job.grid.cells) + " cells; change or remove grid.cells");
    });
    entries_.emplace(name, Entry{std::move(file), std::nullopt, array.origin});
  }
}

void Fields::load(const ProcessGrid& grid) {
  for (auto& named : entries_) {
    Entry& entry = named.second;
    context_->collectively([&] { entry.values.emplace(*context_, Layout::blocks(entry.file.shape(), grid)); });
    entry.file.read(entry.values->ref());
  }
}

void Fields::load_part(const Point& cells, const Box& part) {
  for (auto& named : entries_) {
    Entry& entry = named.second;
    Point shape = part.shape();
    for (int a = 0; a < kAxes; ++a) shape[a] += entry.file.shape()[a] - cells[a];
    context_->collectively([&] { entry.values.emplace(*context_, Layout::on_rank(shape, 0)); });
    entry.file.read_part(part.origin(), *entry.values);
  }
}

laplace::Field Fields::operator[](const std::string& name) const {
  const Entry& entry = entries_.at(name);
  return {entry.values ? entry.values->ref() : ArrayRef<const double>{Layout::on_rank(entry.file.shape(), 0)},
          entry.origin};
}

Index Fields::bytes(const ProcessGrid& grid) const {
  Index entries = 0;
  for (const auto& named : entries_) entries += product(Layout::blocks(named.second.file.shape(), grid).local_shape(0));
  return entries * Index{sizeof(double)};
}

std::vector<std::filesystem::path> Fields::files() const {
  std::vector<std::filesystem::path> files;
  for (const auto& named : entries_) std::ranges::copy(named.second.file.files(), std::back_inserter(files));
  return files;
}

laplace::Problem problem_of(const Context& context, const io::Job& job, const Fields& fields) {
  const Job& work = std::get<Job>(job.work);
  const Translation translate(fields, context.threads());
  laplace::Problem problem{
      .grid = {.cells = work.grid.cells, .periodic = work.grid.periodic, .origin = job.document.origin("grid")},
      .conductivity = translate(work.equation.conductivity),
      .source = translate(work.equation.source),
      .initial = translate(work.equation.initial)};
  for (int axis = 0; axis < kAxes; ++axis) {
    problem.grid.extent[axis] = {work.grid.extent[axis][0], work.grid.extent[axis][1]};
  }
  for (const auto& section : work.sections) problem.sections.push_back(std::visit(translate, section));
  for (const auto& [name, position, origin] : work.probes) problem.probes.push_back({name, position, origin});
  return problem;
}

laplace::Options solver_options(const io::Job& job) {
  using enum laplace::Stop;
  static const std::map<std::string, laplace::Stop> kStops{
      {"error", kError}, {"residual", kResidual}, {"change", kChange}, {"count", kCount}};
  static const std::map<std::string, HaloMode> kHaloModes{
      {"auto", HaloMode::kAuto}, {"nonblocking", HaloMode::kNonblocking}, {"one-sided", HaloMode::kOneSided}};

  const Job::Solver& solver = std::get<Job>(job.work).solver;
  // Of the options, only the halo depth has a bound that reading the job has not checked.
  const std::string origin =
      job.parallel.halo_depth ? job.document.origin("parallel", "halo_depth") : job.document.origin("solver");
  laplace::Options options{.method = solver.method == "jacobi" ? laplace::Method::kJacobi : laplace::Method::kMultigrid,
                           .stop = kStops.at(solver.stop),
                           .tolerance = solver.tolerance,
                           .max_iterations = solver.max_iterations,
                           .weight = solver.weight,
                           .halo = kHaloModes.at(job.parallel.halo),
                           .halo_depth = job.parallel.halo_depth.value_or(0),
                           .origin = origin};
  if (!job.parallel.grid.empty()) {
    options.process_grid = {1, 1, 1};
    std::ranges::copy(job.parallel.grid, options.process_grid->begin());
  }
  return options;
}

}  // namespace halotile::app
