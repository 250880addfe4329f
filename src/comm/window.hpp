#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <span>

#include "halotile/context.hpp"

namespace halotile {

/// Collective. Runs the MPI call that makes a window on the context's communicator. Not every MPI can on every network,
/// so a failure is a RunError that says what to do.
void make_window(const Context& context, const std::function<int()>& mpi_call);

/// Counted memory on every rank that the others may access one-sidedly. Made and destroyed collectively.
class Window {
 public:
  Window(const Context& context, Index bytes);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  [[nodiscard]] std::span<std::byte> local() const { return local_; }

  /// Collective. Completes the puts since the last fence, and allows new ones.
  void fence() const;
  /// `data` must live until the next fence. `offset` is in bytes.
  void put(int peer, Index offset, std::span<const std::byte> data) const;

 private:
  const Context* context_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::span<std::byte> local_;
};

}  // namespace halotile
