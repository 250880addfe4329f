// What every kind of job is given and gives back.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "halotile/context.hpp"
#include "io/job/job.hpp"
#include "io/output/output_files.hpp"
#include "src/app/command_line.hpp"
#include "src/app/console.hpp"
#include "src/app/summary.hpp"

namespace halotile::app {

struct Run {
  const Context& context;
  const Invocation& invocation;
  const io::Job& job;
  Console& console;

  /// Collective. Claims the job's output files. `inputs` are those that its arrays link to.
  [[nodiscard]] std::unique_ptr<io::OutputFiles> claim_output(io::OutputKind kind, Index array_bytes,
                                                              std::vector<std::filesystem::path> inputs) const;

  /// Collective. Runs `work`, adds the slowest rank's time to `seconds`, and shows `status` meanwhile.
  void stage(std::string status, double& seconds, const std::function<void()>& work) const;
};

/// The ranks and threads that a plan is for.
struct Allocation {
  int ranks = 1;
  int threads = 1;
};

// Collective.
RunSummary run_job(const Run& run, const io::LaplaceJob& work);
RunSummary run_job(const Run& run, const io::MatmulJob& work);
PlanSummary plan_job(const Run& run, const io::LaplaceJob& work, Allocation allocation);
PlanSummary plan_job(const Run& run, const io::MatmulJob& work, Allocation allocation);

/// Collective over all of MPI's ranks. Carries out `run` or `plan`, and prints the summary.
ExitCode execute(const Invocation& invocation);

}  // namespace halotile::app
