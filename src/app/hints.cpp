#include "src/app/hints.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/lower_case.hpp"
#include "src/app/units.hpp"

namespace halotile::app {

std::optional<std::string> core_hint(const Host& host) {
  if (host.threads == host.cores && host.usable_cores == host.cores) return std::nullopt;
  const int ranks = std::min(host.ranks, host.cores);
  const int threads = host.cores / ranks;
  const std::string remedy =
      host.cores % ranks == 0 && threads > 1
          ? fmt::format("mpiexec --map-by ppr:{}:node:PE={} -x OMP_NUM_THREADS={}", ranks, threads, threads)
          : fmt::format("mpiexec --map-by ppr:{}:node -x OMP_NUM_THREADS=1", host.cores);
  const std::string fault = host.threads > host.usable_cores
                                ? fmt::format("{} threads share {}", host.threads, count_of(host.usable_cores, "core"))
                                : fmt::format("{} of {} cores idle", host.cores - host.threads, host.cores);
  return fmt::format("hint: {} on this host; for one thread on each core, use {}", fault, remedy);
}

void give_hints(const Run& run) {
  if (const auto hint = core_hint(run.context.host())) run.console.note(*hint);
  constexpr std::string_view kConstant = "constants.";
  for (const auto& given : run.invocation.overrides) {
    const std::string name = io::lower_case(given.first);
    if (name.starts_with(kConstant) && !io::mentions(run.job, name.substr(kConstant.size()))) {
      run.console.note(fmt::format("hint: --{} changes nothing, since the job does not use that constant", name));
    }
  }
}

}  // namespace halotile::app
