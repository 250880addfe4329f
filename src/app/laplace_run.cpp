// run and plan for a field problem.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "halotile/laplace.hpp"
#include "src/app/forecast.hpp"
#include "src/app/laplace_problem.hpp"
#include "src/app/laplace_trial.hpp"
#include "src/app/resources.hpp"
#include "src/app/run.hpp"
#include "src/app/signals.hpp"
#include "src/app/units.hpp"

namespace halotile::app {
namespace {

/// Everything about a job that is known before a grid is allocated.
struct Statement {
  Statement(const Run& run, const io::LaplaceJob& written, Allocation allocation)
      : work(written),
        fields(run.context, written),
        problem(problem_of(run.context, run.job, fields)),
        options(solver_options(run.job)) {
    run.context.collectively([&] { plan = laplace::plan(problem, options, allocation.ranks, allocation.threads); });
  }

  [[nodiscard]] bool writes(std::string_view field) const { return std::ranges::count(work.output_fields, field) > 0; }
  [[nodiscard]] Index memory_bytes() const { return plan.memory_bytes + fields.bytes(plan.process_grid); }
  [[nodiscard]] Index nodes() const { return product(problem.grid.node_shape()); }

  /// Collective.
  void refine_memory(const Run& run, const MemoryBudget& budget) {
    const double factor = memory_over_plan(run.context, run.job, budget.bytes());
    plan.memory_bytes = std::llround(factor * static_cast<double>(plan.memory_bytes));
  }

  void require_memory(const MemoryBudget& budget) const {
    budget.require(memory_bytes(), "cells", work.grid.cells, [](const std::vector<Index>& cells) {
      return static_cast<double>(product(laplace::Grid{.cells = cells}.node_shape()));
    });
  }

  [[nodiscard]] Index output_bytes() const {
    const Index cell_arrays = (writes("flux") ? problem.grid.dimensions() : 0) + (writes("conductivity") ? 1 : 0);
    return (nodes() + cell_arrays * product(problem.grid.cell_shape())) * Index{sizeof(double)};
  }

  [[nodiscard]] std::vector<Index> on_axes(const auto& values) const {
    return {values.begin(), values.begin() + problem.grid.dimensions()};
  }

  [[nodiscard]] std::string headline() const {
    return fmt::format("Laplace problem on {} cells, by {}", format_shape(work.grid.cells),
                       options.method == laplace::Method::kJacobi ? "Jacobi" : "multigrid");
  }

  const io::LaplaceJob& work;
  Fields fields;
  laplace::Problem problem;  ///< Its fields have no entries.
  laplace::Options options;
  laplace::Plan plan;
};

class LaplaceRun {
 public:
  LaplaceRun(const Run& run, const io::LaplaceJob& work) : run_(run), work_(work) {}

  RunSummary carry_out() {
    run_.stage("building the problem", summary_.seconds.input, [&] { build(); });
    const DeferredTermination deferred;
    run_.stage("setting up the solver", summary_.seconds.solve, [&] { solve(); });
    summary_.seconds.solve -= summary_.seconds.output;  // Checkpoints.
    run_.stage("computing the results", summary_.seconds.check, [&] { evaluate(); });
    if (!run_.invocation.no_output) run_.stage("writing the output", summary_.seconds.output, [&] { write(); });
    describe();
    return std::move(summary_);
  }

 private:
  void build() {
    const Context& context = run_.context;
    Statement& statement = statement_.emplace(run_, work_, Allocation{context.ranks(), context.threads()});
    const MemoryBudget budget = MemoryBudget::of_run(context, run_.job);
    memory_bytes_ = budget.bytes();
    if (statement.memory_bytes() > memory_bytes_) statement.refine_memory(run_, budget);
    statement.require_memory(budget);
    if (!run_.invocation.no_output || run_.invocation.resume) {
      files_ = run_.claim_output(io::OutputKind::kGrid, statement.output_bytes(), statement.fields.files());
    }
    statement.fields.load(statement.plan.process_grid);
    solver_.emplace(context, problem_of(context, run_.job, statement.fields), statement.options);
    if (files_ && files_->resumes()) resume();
    first_iteration_ = solver_->iterations();
  }

  void resume() {
    Array<double> u;
    run_.context.collectively([&] {
      u = Array<double>(run_.context, Layout::blocks(statement_->problem.grid.node_shape(), solver_->process_grid()));
    });
    const io::SavedState saved = files_->read_checkpoint(solver_->fingerprint(), u.ref());
    std::vector<laplace::Measurement> history;
    // The measures of another rule would mislead this one.
    for (std::size_t i = 0; i < saved.history.iterations.size() && saved.history.measure_name == measure_name(); ++i) {
      history.push_back({saved.history.iterations[i], saved.history.measures[i], saved.history.guessed[i] != 0});
    }
    solver_->resume(u.cref(), saved.iterations, std::move(history));
    run_.console.note("resuming after " + steps(saved.iterations));
  }

  void solve() {
    const Index sent_before = run_.context.profile().sent_bytes();
    Forecast forecast(run_.console, statement_->problem.grid, statement_->options, measure_name(), first_iteration_);
    last_checkpoint_ = elapsed_seconds();
    // What multigrid needs depends on the values in the fields, which the plan has not seen.
    const MemoryLimit limit(memory_bytes_);
    report_ = solver_->solve([&](const laplace::Progress& progress) {
      forecast.update(progress);
      const Request request = agreed_request();
      if (request == Request::kSave && !run_.invocation.no_output) save_on_the_way();
      return request == Request::kSaveAndStop ? laplace::Next::kStop : laplace::Next::kContinue;
    });
    summary_.usage.sent_bytes = run_.context.profile().sent_bytes() - sent_before;
  }

  /// Clocks differ and a signal may reach one rank alone, so the most urgent request holds for all.
  [[nodiscard]] Request agreed_request() const {
    Request request = take_request();
    if (work_.checkpoint_every > 0 && elapsed_seconds() - last_checkpoint_ >= work_.checkpoint_every) {
      request = std::max(request, Request::kSave);
    }
    if (out_of_time()) request = Request::kSaveAndStop;
    return static_cast<Request>(run_.context.max(static_cast<Index>(request)));
  }

  [[nodiscard]] bool out_of_time() const { return elapsed_seconds() >= work_.solver.time_limit.value_or(INFINITY); }

  void save_on_the_way() {
    run_.stage("writing a checkpoint", summary_.seconds.output, [&] {
      const std::filesystem::path file = write_checkpoint();
      run_.console.note(fmt::format("saved {} after {}", file.string(), steps(solver_->iterations())));
    });
    last_checkpoint_ = elapsed_seconds();
  }

  std::filesystem::path write_checkpoint() {
    return files_->write_checkpoint(state(), {run_.job.document.text(), summary_.results},
                                    {solver_->fingerprint(), solver_->iterations()});
  }

  void evaluate() {
    solver_->complete(report_);
    const laplace::Results found = solver_->results();
    io::Results& results = summary_.results;
    results = {{"iterations", static_cast<double>(report_.iterations)},
               {"change", report_.change},
               {"residual", report_.residual},
               {"error_estimate", report_.error_estimate},
               {"integral", found.integral},
               {"energy", found.energy},
               {"removed_source", found.removed_source}};
    results.insert(results.end(), found.probes.begin(), found.probes.end());
    for (const auto& [name, flow, min, max] : found.sections) {
      results.insert(results.end(), {{"flow_" + name, flow}, {"min_" + name, min}, {"max_" + name, max}});
    }
    run_.job.formulas.derive(results);
  }

  /// What both the output and a checkpoint hold.
  io::GridOutput state() {
    const laplace::Grid& grid = statement_->problem.grid;
    io::GridOutput output{.coordinates = {},
                          .length_unit = work_.grid.unit,
                          .unit = work_.equation.unit,
                          .u = solver_->solution(),
                          .history = {.measure_name = measure_name()}};
    for (int axis = 0; axis < grid.dimensions(); ++axis) {
      std::vector<double>& positions = output.coordinates.emplace_back();
      for (Index node = 0; node <= grid.cells[axis]; ++node) positions.push_back(grid.coordinate(axis, node));
    }
    for (const auto& [iteration, measure, guessed] : solver_->history()) {
      output.history.iterations.push_back(iteration);
      output.history.measures.push_back(measure);
      output.history.guessed.push_back(guessed ? 1 : 0);
    }
    return output;
  }

  io::GridOutput answer() {
    io::GridOutput output = state();
    output.write_u = statement_->writes("u");
    for (int axis = 0; statement_->writes("flux") && axis < statement_->problem.grid.dimensions(); ++axis) {
      output.cell_fields.push_back({std::string("flux_") + "xyz"[axis], [this, axis] { return solver_->flux(axis); }});
    }
    if (statement_->writes("conductivity")) {
      output.cell_fields.push_back({"conductivity", [this] { return solver_->conductivity(); }});
    }
    output.is_electrode = {false};
    for (const laplace::Section& section : statement_->problem.sections) {
      const auto* region = std::get_if<laplace::Region>(&section);
      output.is_electrode.push_back(region != nullptr && std::holds_alternative<laplace::Fixed>(region->content));
      if (region != nullptr) output.regions = [this] { return solver_->regions(); };
    }
    return output;
  }

  void write() {
    solver_->release_work_space();  // Makes room for the fluxes and the figure.
    summary_.files = report_.converged() ? files_->write(answer(), {run_.job.document.text(), summary_.results})
                                         : std::vector{write_checkpoint()};
    if (run_.job.output.trace) summary_.files.push_back(files_->write_trace());
  }

  void describe() {
    const bool counted = statement_->options.stop == laplace::Stop::kCount;
    const std::string ending = !report_.converged() ? "UNFINISHED" : counted ? "done" : "converged";
    summary_.headline = fmt::format("{}: {} after {}", statement_->headline(), ending, steps(report_.iterations));
    const auto nodes = static_cast<double>(statement_->nodes());
    const auto updates = nodes * static_cast<double>(report_.iterations - first_iteration_);
    summary_.rate = jacobi() ? format_quantity(updates / summary_.seconds.solve) + " node updates/s"
                             : format_quantity(nodes / summary_.seconds.solve) + " nodes solved/s";
    summary_.usage.process_grid = statement_->on_axes(solver_->process_grid());
    summary_.usage.idle_ranks = statement_->plan.idle_ranks;
    summary_.details = {{"method", work_.solver.method}, {"cells", work_.grid.cells}};
    if (report_.converged()) return;
    summary_.code = ExitCode::kUnfinished;
    summary_.complaints.push_back(
        fmt::format("did not converge: {} after {}; {}", why_unfinished(), steps(report_.iterations),
                    summary_.files.empty() ? "--no-output saved nothing"
                                           : "--resume goes on from " + summary_.files.front().string()));
  }

  [[nodiscard]] std::string why_unfinished() const {
    if (report_.outcome == laplace::Outcome::kMaxIterations) return "solver.max_iterations was reached";
    if (report_.outcome == laplace::Outcome::kStagnated) {
      return fmt::format("the {} stagnated (raise solver.tolerance, or take a large offset out of u)", measure_name());
    }
    return run_.context.any(out_of_time()) ? "solver.time_limit was reached" : "a signal stopped the run";
  }

  [[nodiscard]] bool jacobi() const { return statement_->options.method == laplace::Method::kJacobi; }
  [[nodiscard]] std::string steps(Index count) const { return count_of(count, jacobi() ? "sweep" : "iteration"); }
  [[nodiscard]] std::string measure_name() const { return work_.solver.stop == "count" ? "change" : work_.solver.stop; }

  const Run& run_;
  const io::LaplaceJob& work_;
  std::optional<Statement> statement_;
  std::unique_ptr<io::OutputFiles> files_;
  std::optional<laplace::Solver> solver_;
  Index memory_bytes_ = 0;  ///< That a rank may use.
  Index first_iteration_ = 0;
  double last_checkpoint_ = 0;
  laplace::Report report_;
  RunSummary summary_;
};

}  // namespace

RunSummary run_job(const Run& run, const io::LaplaceJob& work) { return LaplaceRun(run, work).carry_out(); }

PlanSummary plan_job(const Run& run, const io::LaplaceJob& work, Allocation allocation) {
  Statement statement(run, work, allocation);
  const MemoryBudget budget = MemoryBudget::of_plan(run.context, run.job, allocation.ranks);
  statement.refine_memory(run, budget);
  statement.require_memory(budget);
  const laplace::Plan& plan = statement.plan;
  PlanSummary summary;
  summary.headline = statement.headline();
  summary.usage.process_grid = statement.on_axes(plan.process_grid);
  summary.usage.idle_ranks = plan.idle_ranks;
  summary.usage.memory_bytes = statement.memory_bytes();
  summary.usage.sent_bytes = plan.sent_bytes_per_sweep;
  summary.lines = {{"block", "at most " + format_shape(statement.on_axes(plan.largest_block)) + " nodes a rank"},
                   {"halo", fmt::format("{} deep; a rank sends at most {} a sweep", plan.halo_depth,
                                        format_bytes(plan.sent_bytes_per_sweep))},
                   {"output", format_bytes(statement.output_bytes())}};
  summary.details = {{"method", work.solver.method},
                     {"cells", work.grid.cells},
                     {"largest_block", statement.on_axes(plan.largest_block)},
                     {"halo_depth", Index{plan.halo_depth}},
                     {"output_bytes", statement.output_bytes()}};
  return summary;
}

}  // namespace halotile::app
