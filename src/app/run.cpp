#include "src/app/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <system_error>

#include "halotile/error.hpp"
#include "io/arrays/array_file.hpp"
#include "io/job/text.hpp"
#include "src/app/hints.hpp"
#include "src/app/units.hpp"

namespace halotile::app {
namespace {

/// Only one rank reads the file, so that all see the same text and a thousand do not queue for it.
io::Job load_job(const Invocation& invocation) {
  const Context context(MPI_COMM_WORLD, {.threads = 1});
  std::string text;
  context.collectively([&] {
    if (context.rank() == 0) text = io::read_job_file(invocation.job_file);
  });
  context.broadcast(text);
  // Every rank finds the same faults in the same text, and a field's header is refused on all ranks or none, so the
  // collective calls in here stay matched.
  std::optional<io::Job> job;
  context.collectively([&] {
    io::Document document(text, invocation.job_file);
    for (const auto& [name, value] : invocation.overrides) document.override_key(name, value);
    job = io::read_job(std::move(document), [&](const io::ArrayReference& array) {
      const io::ArrayFile file(context, array.file, array.dataset, io::ArrayUse::kField, array.origin);
      const Point shape = file.shape();
      return std::vector<Index>(shape.begin(), shape.begin() + file.dimensions());
    });
    const std::vector<std::string> targets = simd_targets();
    if (job->parallel.simd != "auto" && std::ranges::count(targets, job->parallel.simd) == 0) {
      io::refuse(job->document.origin("parallel", "simd"), "on this CPU it must be auto, " + io::alternatives(targets));
    }
  });
  return std::move(*job);
}

int ranks_in_grid(const io::Job& job) {
  return std::reduce(job.parallel.grid.begin(), job.parallel.grid.end(), 1, std::multiplies());
}

void check_process_grid(const Run& run, int ranks) {
  run.context.collectively([&] {
    const bool may_leave_ranks_idle = std::holds_alternative<io::MatmulJob>(run.job.work);
    const int needed = ranks_in_grid(run.job);
    if (run.job.parallel.grid.empty() || needed == ranks || (needed < ranks && may_leave_ranks_idle)) return;
    io::refuse(run.job.document.origin("parallel", "grid"),
               fmt::format("this grid needs {}, but the job has {}", count_of(needed, "rank"), ranks));
  });
}

void print(const Context& context, const std::string& text) {
  context.collectively([&] {
    if (context.rank() == 0 && (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) && errno != EPIPE) {
      throw RunError("cannot write to stdout: " + std::generic_category().message(errno));
    }
  });
}

ExitCode plan(const Run& run) {
  const int ranks = run.invocation.ranks.value_or(ranks_in_grid(run.job));
  const bool threads_are_set = run.job.parallel.threads || std::getenv("OMP_NUM_THREADS") != nullptr;
  const int threads = threads_are_set ? run.context.threads() : std::max(1, run.context.threads() / ranks);
  const Allocation allocation{ranks, run.invocation.threads.value_or(threads)};
  check_process_grid(run, allocation.ranks);
  PlanSummary summary = std::visit([&](const auto& work) { return plan_job(run, work, allocation); }, run.job.work);
  summary.usage.ranks = allocation.ranks;
  summary.usage.threads = allocation.threads;
  summary.usage.simd = run.context.simd();
  print(run.context, run.invocation.json ? to_json(summary) : to_text(summary));
  return ExitCode::kDone;
}

/// Fills in what the profile and the allocator counted.
void measure(const Context& context, RunSummary& summary) {
  std::array<double, kActivities> mine{};
  for (int activity = 0; activity < kActivities; ++activity) {
    mine[activity] = context.profile().seconds(static_cast<Activity>(activity));
  }
  constexpr double kTicksPerSecond = 1e9;
  for (int activity = 0; activity < kActivities; ++activity) {
    const double ticks = static_cast<double>(context.sum(static_cast<Index>(mine[activity] * kTicksPerSecond)));
    summary.activities[activity] = {context.min(mine[activity]), ticks / kTicksPerSecond / context.ranks(),
                                    context.max(mine[activity])};
  }
  summary.usage.ranks = context.ranks();
  summary.usage.threads = context.threads();
  summary.usage.simd = context.simd();
  summary.usage.memory_bytes = context.max(memory_use().peak_bytes);
  summary.usage.sent_bytes = context.max(summary.usage.sent_bytes);
  summary.seconds.total = context.max(elapsed_seconds());
}

void judge(const io::Formulas& formulas, RunSummary& summary) {
  if (summary.code != ExitCode::kDone) return;
  summary.verdicts = formulas.check(summary.results);
  for (const io::Verdict& verdict : summary.verdicts) {
    if (verdict.passed()) continue;
    summary.code = ExitCode::kWrong;
    summary.complaints.push_back(fmt::format("{}: expected {} +/- {}, but it is {}", verdict.origin, verdict.expected,
                                             verdict.tolerance, verdict.actual));
  }
}

ExitCode solve(const Run& run) {
  check_process_grid(run, run.context.ranks());
  give_hints(run);
  RunSummary summary = std::visit([&](const auto& work) { return run_job(run, work); }, run.job.work);
  judge(run.job.formulas, summary);
  measure(run.context, summary);
  if (run.invocation.json || !run.invocation.quiet) {
    print(run.context, run.invocation.json ? to_json(summary) : to_text(summary));
  }
  if (run.context.rank() == 0) std::ranges::for_each(summary.complaints, print_error);
  return summary.code;
}

}  // namespace

std::unique_ptr<io::OutputFiles> Run::claim_output(io::OutputKind kind, Index array_bytes,
                                                   std::vector<std::filesystem::path> inputs) const {
  inputs.insert(inputs.end(), job.inputs.begin(), job.inputs.end());
  return std::make_unique<io::OutputFiles>(context, io::OutputOptions{.file = job.output.file,
                                                                      .kind = kind,
                                                                      .overwrite = job.output.overwrite,
                                                                      .resume = invocation.resume,
                                                                      .compress = job.output.compress,
                                                                      .figure = job.output.figure,
                                                                      .trace = job.output.trace,
                                                                      .inputs = std::move(inputs),
                                                                      .array_bytes = array_bytes});
}

void Run::stage(std::string status, double& seconds, const std::function<void()>& work) const {
  console.set_status(std::move(status));
  const double start = elapsed_seconds();
  work();
  seconds += context.max(elapsed_seconds() - start);
}

ExitCode execute(const Invocation& invocation) {
  const io::Job job = load_job(invocation);
  const Context context(MPI_COMM_WORLD, {.threads = job.parallel.threads.value_or(0),
                                         .simd = job.parallel.simd == "auto" ? "" : job.parallel.simd,
                                         .trace = job.output.trace && !invocation.no_output});
  Console console(context.rank() == 0 && invocation.command == Command::kRun && !invocation.quiet);
  const Run run{context, invocation, job, console};
  return invocation.command == Command::kPlan ? plan(run) : solve(run);
}

}  // namespace halotile::app
