#include "src/app/laplace_problem.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "src/app/laplace_functions.hpp"

namespace halotile::app {
namespace {

using Job = io::LaplaceJob;

/// Turns each part of a job into its namesake in the library.
class Translation {
 public:
  Translation(const Fields& fields, int threads) : functions_(fields, threads) {}

  laplace::Function operator()(const io::Expression& expression) const { return functions_(expression); }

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
  ExpressionFunctions functions_;
};

}  // namespace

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
