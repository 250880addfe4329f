// Whether the job fits the memory.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "halotile/context.hpp"
#include "io/job/job.hpp"

namespace halotile::app {

/// The memory that this host can still give this process and its fellows, under the limits of all its cgroups.
/// `root` holds /proc and /sys.
Index available_memory(const std::filesystem::path& root = "/");

using EntryCount = double (*)(const std::vector<Index>& sizes);

/// What one rank may allocate.
class MemoryBudget {
 public:
  /// Collective. The least of parallel.memory and what the tightest host leaves each of its ranks.
  static MemoryBudget of_run(const Context& context, const io::Job& job);
  /// parallel.memory alone, since a plan may be for another machine.
  static MemoryBudget of_plan(const Context& context, const io::Job& job, int ranks);

  [[nodiscard]] Index bytes() const { return bytes_; }

  /// Collective. If more is needed, throws InputError where parallel.memory is the bound, and else RunError.
  /// The message offers smaller `sizes`, taking memory to be in proportion to `entries(sizes)`.
  void require(Index needed, std::string_view sizes_name, const std::vector<Index>& sizes, EntryCount entries) const;

 private:
  MemoryBudget(const Context& context, const io::Job& job, int ranks, Index of_machine);

  const Context* context_;
  int ranks_;
  Index bytes_;
  bool set_by_job_;
  std::string origin_;
};

}  // namespace halotile::app
