// Cores and caches, from hwloc.

#include <hwloc.h>
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "halotile/machine.hpp"
#include "src/comm/machine.hpp"
#include "src/comm/mpi.hpp"

namespace halotile {
namespace {

using CpuSet = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

hwloc_topology_t topology() {
  static const auto kLoaded = [] {
    hwloc_topology_t loaded = nullptr;
    hwloc_topology_init(&loaded);
    // Querying each CPU directly would move the calling thread from core to core.
    hwloc_topology_set_flags(loaded, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    hwloc_topology_load(loaded);
    return std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>(loaded, hwloc_topology_destroy);
  }();
  return kLoaded.get();
}

int core_depth() { return hwloc_get_type_or_below_depth(topology(), HWLOC_OBJ_CORE); }

CpuSet allowed_cpus() {
  CpuSet cpus(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  hwloc_get_cpubind(topology(), cpus.get(), HWLOC_CPUBIND_THREAD);
  // With OMP_PROC_BIND this thread is bound to the first place only.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) hwloc_bitmap_set(cpus.get(), id);
  }
  return cpus;
}

// For each core of the host, 1 if this rank may run on it.
std::vector<int> allowed_cores() {
  const CpuSet cpus = allowed_cpus();
  std::vector<int> allowed(hwloc_get_nbobjs_by_depth(topology(), core_depth()));
  for (unsigned core = 0; core < allowed.size(); ++core) {
    allowed[core] = hwloc_bitmap_intersects(cpus.get(), hwloc_get_obj_by_depth(topology(), core_depth(), core)->cpuset);
  }
  return allowed;
}

}  // namespace

const Caches& caches() {
  static const Caches kSizes = [] {
    Caches sizes;
    const auto read = [](hwloc_obj_type_t type, Index& bytes) {
      const hwloc_obj* cache = hwloc_get_obj_by_type(topology(), type, 0);
      if (cache != nullptr && cache->attr->cache.size > 0) bytes = static_cast<Index>(cache->attr->cache.size);
      return cache;
    };
    read(HWLOC_OBJ_L1CACHE, sizes.l1_bytes);
    read(HWLOC_OBJ_L2CACHE, sizes.l2_bytes);
    if (const hwloc_obj* l3 = read(HWLOC_OBJ_L3CACHE, sizes.l3_bytes)) {
      const auto cores = hwloc_get_nbobjs_inside_cpuset_by_depth(topology(), l3->cpuset, core_depth());
      sizes.l3_cores = std::max(static_cast<int>(cores), 1);
    }
    return sizes;
  }();
  return kSizes;
}

CoreShare share_cores(MPI_Comm comm, int threads) {
  MPI_Comm shared = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared);
  const Communicator on_host(shared);

  // Ranks in different cgroups may see different cores, so they count users by the operating system's numbers.
  const std::vector<int> allowed = allowed_cores();
  const auto first_cpu = [](unsigned core) {
    return hwloc_bitmap_first(hwloc_get_obj_by_depth(topology(), core_depth(), core)->cpuset);
  };
  int cpus = hwloc_bitmap_last(hwloc_topology_get_complete_cpuset(topology())) + 1;
  MPI_Allreduce(MPI_IN_PLACE, &cpus, 1, MPI_INT, MPI_MAX, shared);
  std::vector<int> users(cpus);
  for (unsigned core = 0; core < allowed.size(); ++core) users[first_cpu(core)] = allowed[core];
  MPI_Allreduce(MPI_IN_PLACE, users.data(), cpus, MPI_INT, MPI_SUM, shared);

  double fair_share = 1e-9;
  for (unsigned core = 0; core < allowed.size(); ++core) {
    if (allowed[core] != 0) fair_share += 1.0 / users[first_cpu(core)];
  }
  if (threads <= 0) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets the environment
    threads = std::getenv("OMP_NUM_THREADS") != nullptr ? omp_get_max_threads() : static_cast<int>(fair_share);
  }

  CoreShare share{std::clamp(threads, 1, omp_get_thread_limit()), {}};
  MPI_Comm_size(shared, &share.host.ranks);
  MPI_Allreduce(&share.threads, &share.host.threads, 1, MPI_INT, MPI_SUM, shared);
  share.host.usable_cores = static_cast<int>(std::count_if(users.begin(), users.end(), [](int n) { return n > 0; }));
  share.host.cores = std::max(share.host.usable_cores, static_cast<int>(allowed.size()));
  return share;
}

}  // namespace halotile
