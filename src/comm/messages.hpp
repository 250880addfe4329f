#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "halotile/context.hpp"
#include "halotile/memory.hpp"
#include "src/comm/mpi.hpp"

namespace halotile {

/// MPI counts are 32 bits wide, so longer data travels in pieces of this size.
constexpr Index kLongestMessageBytes = Index{1} << 30;

/// Non-blocking messages of any length that are in flight together. What they send is counted in the profile.
/// Between two ranks, messages of one tag match in the order in which they were posted.
class Messages {
 public:
  explicit Messages(const Context& context) : Messages(context, context.comm()) {}
  Messages(const Context& context, MPI_Comm comm) : context_(&context), comm_(comm) {}

  // The data must live, untouched, until `test` is true or `wait` returns. Empty data sends no message.
  void send(int peer, std::span<const std::byte> data, int tag = 0);
  void receive(int peer, std::span<std::byte> data, int tag = 0);
  /// Collective. It counts as sent by the root to each of the others.
  void broadcast(int root, std::span<std::byte> data);

  /// Whether all are complete. MPI moves data only inside its calls, so call this between tiles.
  bool test();
  void wait();

 private:
  const Context* context_;
  MPI_Comm comm_;
  std::vector<MPI_Request> requests_;
};

/// Collective. Delivers `outgoing[r]` to rank r, and calls `take(span)` on what each rank sent here, in the order of
/// the ranks. It holds one arrival at a time, so all may send to one.
template <class T, class Take>
void deliver(const Context& context, const std::vector<CountedVector<T>>& outgoing, const Take& take) {
  std::vector<Index> counts;
  Messages sends(context);
  for (int peer = 0; peer < context.ranks(); ++peer) {
    counts.push_back(peer == context.rank() ? 0 : std::ssize(outgoing[peer]));
    if (counts.back() > 0) sends.send(peer, std::as_bytes(std::span(outgoing[peer])));
  }
  MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT64_T, counts.data(), 1, MPI_INT64_T, context.comm());

  Buffer<T> room(std::ranges::max(counts), Contents::kAny);
  Messages receives(context);
  for (int peer = 0; peer < context.ranks(); ++peer) {
    const std::span<T> arrival = room.span().first(counts[peer]);
    receives.receive(peer, std::as_writable_bytes(arrival));
    receives.wait();
    take(peer == context.rank() ? std::span<const T>(outgoing[peer]) : arrival);
  }
  sends.wait();
}

}  // namespace halotile
