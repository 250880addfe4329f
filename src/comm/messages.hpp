#pragma once

#include <mpi.h>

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

  /// Whether all are complete. MPI moves data only inside its calls, so call this between tiles.
  bool test();
  void wait();

 private:
  const Context* context_;
  MPI_Comm comm_;
  std::vector<MPI_Request> requests_;
};

/// Collective. Delivers `outgoing[r]` to rank r, and returns what each rank sent here.
template <class T>
[[nodiscard]] std::vector<CountedVector<T>> deliver(const Context& context, std::vector<CountedVector<T>> outgoing) {
  std::vector<Index> counts;
  counts.reserve(outgoing.size());
  for (const auto& list : outgoing) counts.push_back(std::ssize(list));
  MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT64_T, counts.data(), 1, MPI_INT64_T, context.comm());

  std::vector<CountedVector<T>> incoming(outgoing.size());
  Messages messages(context);
  for (int peer = 0; peer < context.ranks(); ++peer) {
    if (peer == context.rank()) {
      incoming[peer] = std::move(outgoing[peer]);
      continue;
    }
    incoming[peer].resize(counts[peer]);
    messages.receive(peer, std::as_writable_bytes(std::span(incoming[peer])));
    messages.send(peer, std::as_bytes(std::span(outgoing[peer])));
  }
  messages.wait();
  return incoming;
}

}  // namespace halotile
