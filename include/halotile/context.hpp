#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "halotile/box.hpp"
#include "halotile/machine.hpp"
#include "halotile/profile.hpp"

namespace halotile {

/// How halos travel: as non-blocking messages, or as one-sided puts between fences.
enum class HaloMode { kAuto, kNonblocking, kOneSided };

struct ContextOptions {
  int threads = 0;     ///< 0: OMP_NUM_THREADS, else this rank's share of the cores that it may use
  std::string simd{};  ///< one of simd_targets(), for the whole process; empty: the best that every rank has
  bool trace = false;  ///< whether the profile keeps a timeline
};

/// The ranks that share this rank's host.
struct Host {
  int ranks = 1;
  int threads = 1;       ///< of all those ranks
  int usable_cores = 1;  ///< that their bindings let them use
  int cores = 1;         ///< that the host offers this job
};

/// The ranks and threads that work together. It must outlive everything made with it, and end before MPI does.
/// Only the thread that made it calls MPI.
class Context {
 public:
  /// Collective. Works on its own duplicate of `comm`.
  explicit Context(MPI_Comm comm, const ContextOptions& options = {});
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] const std::string& simd() const { return simd_; }
  [[nodiscard]] const Host& host() const { return host_; }

  [[nodiscard]] Profile& profile() const { return *profile_; }
  [[nodiscard]] Profile::Timer time(std::string_view phase, Activity activity = Activity::kCompute) const {
    return {*profile_, phase, activity};
  }
  [[nodiscard]] Profile::Span trace(std::string_view name, Activity activity = Activity::kCompute) const {
    return {*profile_, name, activity};
  }

  /// Collective. Runs `work`, which itself must make no collective call. If it throws on any rank, every rank throws
  /// the error of the lowest such rank: an InputError as such, anything else as a RunError.
  void collectively(const std::function<void()>& work) const;

  /// Gives each thread one contiguous share of [0, count), of at least `grain` indices, so that small loops stay on
  /// the calling thread. Rethrows the exception of the first share that threw.
  void parallel_for(Index count, const std::function<void(Range share, int thread)>& body, Index grain = 1) const;

  // Collective.
  void barrier() const;
  void broadcast(std::string& text, int root = 0) const;
  [[nodiscard]] bool any(bool value) const { return max(Index{value ? 1 : 0}) != 0; }
  [[nodiscard]] double max(double value) const;  ///< NaN if any rank's is
  [[nodiscard]] double min(double value) const { return -max(-value); }
  [[nodiscard]] Index max(Index value) const;
  [[nodiscard]] Index min(Index value) const { return ~max(~value); }
  [[nodiscard]] Index sum(Index value) const;

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 1;
  int threads_ = 1;
  std::string simd_;
  Host host_;
  std::unique_ptr<Profile> profile_;
};

}  // namespace halotile
