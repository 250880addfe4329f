#include "src/app/resources.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <fstream>

#include "src/app/hints.hpp"

namespace halotile::app {
namespace {

namespace fs = std::filesystem;

/// What available_memory finds on a host that has just these files.
Index available_with(const std::map<std::string, std::string>& files) {
  const fs::path root = fs::temp_directory_path() / ("halotile-host-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const Index available = available_memory(root);
  fs::remove_all(root);
  return available;
}

TEST_CASE("the tightest of the host and its cgroups bounds the memory, and file cache does not count as used") {
  const std::pair<std::string, std::string> host{"proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:   2000 kB\n"};
  CHECK(available_with({host}) == 2000 * 1024);
  CHECK(available_with(
            {host,
             {"proc/self/cgroup", "0::/slurm/job_1/task_0\n"},
             {"sys/fs/cgroup/slurm/job_1/task_0/memory.max", "max\n"},
             {"sys/fs/cgroup/slurm/job_1/memory.max", "5000\n"},
             {"sys/fs/cgroup/slurm/job_1/memory.current", "4000\n"},
             {"sys/fs/cgroup/slurm/job_1/memory.stat", "anon 1000\ninactive_file 2500\nactive_file 500\n"}}) == 4000);
  // In a container, the path is the host's but the mount is the container's own group.
  CHECK(available_with({host,
                        {"proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/abc\n"},
                        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"},
                        {"sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"}}) == 6000);
}

TEST_CASE("idle and oversubscribed cores get flags that put one thread on each") {
  CHECK(!core_hint({.ranks = 2, .threads = 8, .usable_cores = 8, .cores = 8}));
  const std::string idle = core_hint({.ranks = 2, .threads = 2, .usable_cores = 2, .cores = 8}).value();
  CHECK(idle.starts_with("hint: 6 of 8 cores idle"));
  CHECK(idle.ends_with("--map-by ppr:2:node:PE=4 -x OMP_NUM_THREADS=4"));
  const std::string crowded = core_hint({.ranks = 9, .threads = 9, .usable_cores = 8, .cores = 8}).value();
  CHECK(crowded.starts_with("hint: 9 threads share 8 cores"));
  CHECK(crowded.ends_with("--map-by ppr:8:node -x OMP_NUM_THREADS=1"));
}

}  // namespace
}  // namespace halotile::app
