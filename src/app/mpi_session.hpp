#pragma once

#include <mpi.h>

#include <exception>

#include "src/app/exit_code.hpp"

namespace halotile::app {

/// The rank that a launcher such as mpiexec or srun gave this process, without starting MPI; -1 if none started it.
int launched_rank();

/// MPI's lifetime, and the end of a job that fails.
class MpiSession {
 public:
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

  /// Has one rank print the error, whichever ranks caught one. Returns if all can end in order, and otherwise aborts
  /// the job, since the other ranks may be waiting for this one.
  [[nodiscard]] ExitCode fail(const std::exception& error) const;

 private:
  [[nodiscard]] bool every_rank_fails() const;
  [[nodiscard]] bool is_first_to_fail() const;

  MPI_Comm failures_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 1;
};

}  // namespace halotile::app
