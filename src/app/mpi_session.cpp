#include "src/app/mpi_session.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <thread>

#include "halotile/error.hpp"
#include "src/app/console.hpp"

namespace halotile::app {
namespace {

using namespace std::chrono_literals;

/// How long a failed rank waits to hear of other failures.
constexpr auto kListeningTime = 300ms;
/// How long it waits for another failed rank to end the job.
constexpr auto kPatience = 3s;

/// Whether `happened` turns true within the listening time.
bool within_listening_time(auto happened) {
  const auto deadline = std::chrono::steady_clock::now() + kListeningTime;
  while (!happened()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

}  // namespace

int launched_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const char* rank = std::getenv(name)) return std::atoi(rank);
  }
  return -1;
}

MpiSession::MpiSession() {
  if (launched_rank() < 0 && std::getenv("SLURM_STEP_ID") == nullptr) {
    // A process on its own needs no daemon and no network; looking for them takes Open MPI 0.3 s.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    // Such processes would all share one session folder, which the first to end removes under the others.
    setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
  }
#if OMPI_MAJOR_VERSION == 4
  // Debian's settings also turn off pt2pt, the only way to one-sided access across hosts that works on every network.
  setenv("OMPI_MCA_osc", "^ucx", 0);
#endif
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_dup(MPI_COMM_WORLD, &failures_);
  MPI_Comm_rank(failures_, &rank_);
  MPI_Comm_size(failures_, &ranks_);
}

MpiSession::~MpiSession() {
  std::fflush(nullptr);  // mpiexec may drop what is printed later.
  MPI_Comm_free(&failures_);
  MPI_Finalize();
}

ExitCode MpiSession::fail(const std::exception& error) const {
  const bool bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
  const ExitCode code = bad_input ? ExitCode::kBadInput : ExitCode::kFailed;
  const char* message = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ranks_ == 1 || (ours != nullptr && ours->on_every_rank())) {
    if (rank_ == 0) print_error(message);
    return code;
  }
  if (every_rank_fails() ? rank_ == 0 : is_first_to_fail()) {
    print_error(message);
  } else {
    std::this_thread::sleep_for(kPatience);
  }
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(code));
  return code;
}

/// Spares the ranks from all telling each other, which is the common case and the dearest.
bool MpiSession::every_rank_fails() const {
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(failures_, &barrier);
  return within_listening_time([&] {
    int done = 0;
    MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
}

/// A rank that has already heard of a failure stays silent. Of those that tell the others at once, the lowest is first.
bool MpiSession::is_first_to_fail() const {
  const auto heard_from = [&](int rank) {
    int found = 0;
    MPI_Iprobe(rank, 0, failures_, &found, MPI_STATUS_IGNORE);
    return found != 0;
  };
  if (heard_from(MPI_ANY_SOURCE)) return false;
  for (int other = 0; other < ranks_; ++other) {
    if (other == rank_) continue;
    MPI_Request notice = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_BYTE, other, 0, failures_, &notice);
    MPI_Request_free(&notice);
  }
  return !within_listening_time([&] {
    for (int lower = 0; lower < rank_; ++lower) {
      if (heard_from(lower)) return true;
    }
    return false;
  });
}

}  // namespace halotile::app
