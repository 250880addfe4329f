#include "src/app/laplace_trial.hpp"

#include <algorithm>

#include "halotile/error.hpp"

namespace halotile::app {
namespace {

constexpr Index kLeastTrialCells = Index{1} << 12;
constexpr Index kMostTrialCells = Index{1} << 20;
constexpr Index kMostBytesACell = 512;
constexpr Index kMostTrialIterations = 20;
// The middle starts where coarse cells do, so that it is coarsened as in the whole.
constexpr Index kTrialAlignment = 16;

Box middle_of(const Point& cells, Index most_cells) {
  Point shape = cells;
  while (product(shape) > most_cells) {
    Index& longest = *std::ranges::max_element(shape);
    longest -= ceil_div(longest, 32);
  }
  Box middle;
  for (int a = 0; a < kAxes; ++a) {
    const Index first = round_down((cells[a] - shape[a]) / 2, kTrialAlignment);
    middle[a] = {first, first + shape[a]};
  }
  return middle;
}

/// Keeps only what fields draw, between fixed faces.
void crop(laplace::Problem& problem, const Box& cells) {
  const laplace::Grid whole = problem.grid;
  for (int a = 0; a < whole.dimensions(); ++a) {
    problem.grid.cells[a] = cells[a].size();
    problem.grid.extent[a] = {whole.coordinate(a, cells[a].begin), whole.coordinate(a, cells[a].end)};
  }
  problem.grid.periodic = {};
  problem.probes.clear();
  std::erase_if(problem.sections, [](const laplace::Section& section) {
    const auto* region = std::get_if<laplace::Region>(&section);
    if (region == nullptr) return true;
    const auto* material = std::get_if<laplace::Material>(&region->content);
    const auto reads_fields = [](const auto& function) { return function && !function->fields().empty(); };
    return !reads_fields(region->where) && !(material != nullptr && reads_fields(material->conductivity));
  });
  problem.sections.emplace_back(
      laplace::Boundary{.condition = laplace::Fixed{[](double x, double /*y*/, double /*z*/) { return x; }}});
}

/// Jacobi needs multigrid to measure its error, unless it only counts.
laplace::Options trial_options(const laplace::Options& options) {
  const bool sweeps_only = options.method == laplace::Method::kJacobi && options.stop == laplace::Stop::kCount;
  return {.method = sweeps_only ? laplace::Method::kJacobi : laplace::Method::kMultigrid,
          .stop = options.stop == laplace::Stop::kCount ? options.stop : laplace::Stop::kError,
          .max_iterations = std::min(options.max_iterations.value_or(kMostTrialIterations), kMostTrialIterations)};
}

}  // namespace

double memory_over_plan(const Context& context, const io::Job& job, Index most_bytes) {
  const auto& work = std::get<io::LaplaceJob>(job.work);
  if (work.fields.empty()) return 1;
  const Point cells = laplace::Grid{.cells = work.grid.cells}.cell_shape();
  const Index trial_cells = std::clamp(most_bytes / kMostBytesACell, kLeastTrialCells, kMostTrialCells);
  const Box middle = middle_of(cells, trial_cells);
  const laplace::Options options = trial_options(solver_options(job));
  double factor = 1;
  try {
    Fields fields(context, work);
    if (!fields.decodes_in(trial_cells * kMostBytesACell)) return 1;
    fields.load_part(cells, middle);
    laplace::Problem problem = problem_of(context, job, fields);
    if (middle.shape() != cells) crop(problem, middle);
    const Index before = memory_use().current_bytes;
    reset_peak_memory();
    laplace::Solver(context, problem, options).solve();
    factor = static_cast<double>(context.max(memory_use().peak_bytes - before)) /
             static_cast<double>(laplace::plan(problem, options, context.ranks(), context.threads()).memory_bytes);
  } catch (const InputError& error) {
    if (!error.on_every_rank()) throw;
  }
  reset_peak_memory();
  return factor;
}

}  // namespace halotile::app
