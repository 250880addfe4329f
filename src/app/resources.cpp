#include "src/app/resources.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>

#include "halotile/error.hpp"
#include "src/app/units.hpp"

namespace halotile::app {
namespace {

namespace fs = std::filesystem;

constexpr Index kUnlimited = std::numeric_limits<Index>::max();
constexpr Index kKibibyte = 1024;

/// The number after `label` at the start of a line; without a label, the file's first word.
std::optional<Index> number_in(const fs::path& file, std::string_view label = {}) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    Index number = 0;
    if (line.starts_with(label) && std::istringstream(line.substr(label.size())) >> number) return number;
  }
  return std::nullopt;
}

/// Where one version of cgroups keeps its memory figures.
struct CgroupFiles {
  std::string_view controller;
  std::string_view mount;
  std::string_view limit;
  std::string_view usage;
  std::array<std::string_view, 2> cache;  ///< Labels in memory.stat, of what the kernel can take back.
};

constexpr std::array kCgroupVersions{
    CgroupFiles{"", "sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    CgroupFiles{"memory",
                "sys/fs/cgroup/memory",
                "memory.limit_in_bytes",
                "memory.usage_in_bytes",
                {"total_active_file ", "total_inactive_file "}}};

Index room_in_cgroup(const fs::path& folder, const CgroupFiles& files) {
  const std::optional<Index> limit = number_in(folder / files.limit);
  if (!limit) return kUnlimited;
  Index used = number_in(folder / files.usage).value_or(0);
  for (const std::string_view label : files.cache) used -= number_in(folder / "memory.stat", label).value_or(0);
  return *limit - std::clamp<Index>(used, 0, *limit);
}

/// What `ulimit -v` leaves this process.
Index room_in_address_space() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  return static_cast<Index>(limit.rlim_cur) - kKibibyte * number_in("/proc/self/status", "VmSize:").value_or(0);
}

/// The sizes, scaled down together until they have `factor` times fewer entries or are all 1.
std::vector<Index> shrunk(std::vector<Index> sizes, EntryCount entries, double factor) {
  constexpr double kStep = 0.99;
  const std::vector<Index> full = sizes;
  for (double scale = kStep; entries(sizes) * factor > entries(full) && std::ranges::max(sizes) > 1; scale *= kStep) {
    std::ranges::transform(full, sizes.begin(),
                           [&](Index size) { return std::max<Index>(1, std::llround(scale * size)); });
  }
  return sizes;
}

}  // namespace

Index available_memory(const fs::path& root) {
  const std::optional<Index> free = number_in(root / "proc/meminfo", "MemAvailable:");
  Index room = free ? *free * kKibibyte : kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controller, path;
       std::getline(groups, id, ':') && std::getline(groups, controller, ':') && std::getline(groups, path);) {
    const auto* const files = std::ranges::find(kCgroupVersions, controller, &CgroupFiles::controller);
    if (files == kCgroupVersions.end()) continue;
    fs::path folder = root / files->mount;
    room = std::min(room, room_in_cgroup(folder, *files));
    for (const fs::path& child : fs::path(path).relative_path()) {
      room = std::min(room, room_in_cgroup(folder /= child, *files));
    }
  }
  return room;
}

MemoryBudget MemoryBudget::of_run(const Context& context, const io::Job& job) {
  // What no plan counts: MPI's and HDF5's buffers, page tables, and the unused ends of huge pages. A cgroup kills the
  // job that goes past its limit.
  constexpr Index kUncountedBytes = Index{32} << 20;
  constexpr Index kUncountedShare = 128;
  const Index room = std::min(available_memory() / context.host().ranks, room_in_address_space());
  const Index share = room - room / kUncountedShare - kUncountedBytes;
  return {context, job, context.ranks(), std::max<Index>(context.min(share), 1)};
}

MemoryBudget MemoryBudget::of_plan(const Context& context, const io::Job& job, int ranks) {
  return {context, job, ranks, kUnlimited};
}

MemoryBudget::MemoryBudget(const Context& context, const io::Job& job, int ranks, Index of_machine)
    : context_(&context),
      ranks_(ranks),
      bytes_(std::min(of_machine, job.parallel.memory.value_or(kUnlimited))),
      set_by_job_(bytes_ < of_machine),
      origin_(set_by_job_ ? job.document.origin("parallel", "memory") : job.document.file().string()) {}

void MemoryBudget::require(Index needed, std::string_view sizes_name, const std::vector<Index>& sizes,
                           EntryCount entries) const {
  if (needed <= bytes_) return;
  constexpr double kMargin = 1.1;  // Halos and work space shrink more slowly than the arrays.
  const double excess = kMargin * needed / bytes_;
  const std::string message = fmt::format(
      "{}: the job needs {} of memory a rank on {}, but {} {}; what would fit is about {} = {}, or {:.0f} ranks with "
      "that much each",
      origin_, format_bytes(needed), count_of(ranks_, "rank"),
      set_by_job_ ? "this key allows" : "the machine and its limits leave", format_bytes(bytes_), sizes_name,
      format_shape(shrunk(sizes, entries, excess)), std::ceil(excess * ranks_));
  context_->collectively([&] { set_by_job_ ? throw InputError(message) : throw RunError(message); });
}

}  // namespace halotile::app
