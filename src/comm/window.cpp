#include "src/comm/window.hpp"

#include <algorithm>

#include "halotile/error.hpp"
#include "halotile/memory.hpp"
#include "src/comm/messages.hpp"
#include "src/comm/mpi.hpp"

namespace halotile {

void make_window(const Context& context, const std::function<int()>& mpi_call) {
  MPI_Comm_set_errhandler(context.comm(), MPI_ERRORS_RETURN);
  const int status = mpi_call();
  MPI_Comm_set_errhandler(context.comm(), MPI_ERRORS_ARE_FATAL);
  context.collectively([&] {
    if (status == MPI_SUCCESS) return;
    throw RunError(
        "MPI cannot set up one-sided access between these ranks; across hosts, Open MPI 4 needs 'mpiexec --mca osc "
        "pt2pt' for TCP or '--mca osc ucx' for InfiniBand");
  });
}

Window::Window(const Context& context, Index bytes) : context_(&context) {
  std::byte* base = nullptr;
  // The ranks of a host get consecutive pieces of one segment; whole cache lines keep each piece aligned.
  make_window(context, [&] {
    return MPI_Win_allocate(round_up(bytes, kCacheLineBytes), 1, MPI_INFO_NULL, context.comm(), &base, &window_);
  });
  local_ = {base, static_cast<std::size_t>(bytes)};
  count_memory(bytes);
}

Window::~Window() {
  count_memory(-std::ssize(local_));
  if (may_clean_up_collectively()) MPI_Win_free(&window_);
}

void Window::fence() const {
  const auto timer = context_->time("fence", Activity::kWaiting);
  MPI_Win_fence(0, window_);
}

void Window::put(int peer, Index offset, std::span<const std::byte> data) const {
  const Index total = std::ssize(data);
  context_->profile().count_sent(total);
  for (Index done = 0; done < total; done += kLongestMessageBytes) {
    const auto count = static_cast<int>(std::min(total - done, kLongestMessageBytes));
    MPI_Put(&data[done], count, MPI_BYTE, peer, offset + done, count, MPI_BYTE, window_);
  }
}

}  // namespace halotile
