#include "solvers/laplace/sweep/schedule.hpp"

#include <omp.h>

#include <array>

#include "solvers/laplace/operator/node_grid.hpp"
#include "src/comm/denormals.hpp"

namespace halotile::laplace {
namespace {

// Fewer node updates than this take about as long as waking a thread.
constexpr Index kUpdatesWorthAThread = 40000;

class BlockRun {
 public:
  BlockRun(const Context& context, const StageBlock& block, const TileWork& work)
      : context_(context), block_(block), work_(work), travelling_(block.exchange != nullptr) {}

  void run() {
    const Index worth = block_.owned.volume() * std::ssize(block_.stages) / kUpdatesWorthAThread;
    const auto threads = static_cast<int>(std::clamp<Index>(worth, 1, context_.threads()));
    const bool overlap = travelling_ && worth > 0 && context_.ranks() > 1;
    const Zoning zoning =
        plan_zones(block_.owned, block_.stages.back(), threads, overlap ? block_.travelling : Arrivals{});
    const std::size_t early = overlap && zoning.cores_skip_halo ? zoning.cores : 0;

    run_zones(zoning, 0, early, threads);
    if (block_.exchange != nullptr) block_.exchange->finish();
    travelling_ = false;
    run_zones(zoning, early, zoning.zones.size(), threads);
  }

 private:
  void run_zones(const Zoning& zoning, std::size_t first, std::size_t end, int threads) {
    const std::span<const Zone> zones = zoning.zones;
    if (threads == 1 || end - first <= 1) {
      for (std::size_t z = first; z < end; ++z) walk(zones[z], 0);
      return;
    }
    // With one core each, a thread takes the share that other loops give it too, and finds it in its own caches.
    const int placed = first == 0 && zoning.cores <= context_.threads() ? zoning.cores : 0;
    // The whole team runs, even if some find no task: OpenMP runtimes are slow to change a team's size.
#pragma omp parallel num_threads(context_.threads())
    {
      if (placed > 0) {
#pragma omp for schedule(static, 1)
        for (int z = 0; z < placed; ++z) walk(zones[z], omp_get_thread_num());
      }
#pragma omp master
      for (std::size_t z = first + placed; z < end; ++z) {
        const Zone* zone = &zones[z];
#pragma omp task firstprivate(zone) depend(out : zone[0]) \
    depend(iterator(int n = 0 : zone->need_count), in : zones.data()[zone->needs[n]])
        walk(*zone, omp_get_thread_num());
      }
    }
  }

  void walk(const Zone& zone, int thread) {
    const auto span = context_.trace("sweep zone");
    const FlushDenormals flush;
    const auto stages = static_cast<int>(block_.stages.size());
    std::array<Box, kMostStages> boxes;
    for (int s = 0; s < stages; ++s) boxes[s] = zone.box(block_.stages[s]);

    const Box hull = upright_hull(boxes, block_.stages, block_.dimensions);
    if (hull.empty()) return;
    const TileShapes shapes =
        choose_tiles(hull.shape(), block_.dimensions, block_.stages.back().lag, block_.node_bytes);

    std::array<Box, kMostStages> parts;
    const auto advance = [&](const Box& tile) {
      for (int s = 0; s < stages; ++s) {
        parts[s] = intersect(boxes[s], lean_back(tile, block_.stages[s], block_.dimensions));
      }
      work_(std::span(parts).first(stages), thread);
      // MPI moves data only inside its calls, which only the first thread may make.
      if (thread == 0 && travelling_) travelling_ = !block_.exchange->progress();
    };
    for_each_piece(hull, shapes.column, [&](const Box& column) { for_each_piece(column, shapes.tile, advance); });
  }

  const Context& context_;
  const StageBlock& block_;
  const TileWork& work_;
  bool travelling_;  // whether the halo is still on its way
};

}  // namespace

void run_block(const Context& context, const StageBlock& block, const TileWork& work) {
  BlockRun(context, block, work).run();
}

}  // namespace halotile::laplace
