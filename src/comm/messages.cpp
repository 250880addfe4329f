#include "src/comm/messages.hpp"

#include <algorithm>

namespace halotile {
namespace {

int piece_bytes(Index total, Index offset) { return static_cast<int>(std::min(total - offset, kLongestMessageBytes)); }

}  // namespace

void Messages::send(int peer, std::span<const std::byte> data, int tag) {
  const Index total = std::ssize(data);
  context_->profile().count_sent(total);
  for (Index offset = 0; offset < total; offset += kLongestMessageBytes) {
    MPI_Isend(&data[offset], piece_bytes(total, offset), MPI_BYTE, peer, tag, comm_, &requests_.emplace_back());
  }
}

void Messages::receive(int peer, std::span<std::byte> data, int tag) {
  const Index total = std::ssize(data);
  for (Index offset = 0; offset < total; offset += kLongestMessageBytes) {
    MPI_Irecv(&data[offset], piece_bytes(total, offset), MPI_BYTE, peer, tag, comm_, &requests_.emplace_back());
  }
}

void Messages::broadcast(int root, std::span<std::byte> data) {
  const Index total = std::ssize(data);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(comm_, &rank);
  MPI_Comm_size(comm_, &ranks);
  if (rank == root) context_->profile().count_sent(total * (ranks - 1));
  for (Index offset = 0; offset < total; offset += kLongestMessageBytes) {
    MPI_Ibcast(&data[offset], piece_bytes(total, offset), MPI_BYTE, root, comm_, &requests_.emplace_back());
  }
}

bool Messages::test() {
  if (requests_.empty()) return true;
  const auto timer = context_->time("move messages", Activity::kCommunication);
  int done = 0;
  MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
  if (done != 0) requests_.clear();
  return done != 0;
}

void Messages::wait() {
  if (requests_.empty()) return;
  const auto timer = context_->time("wait for messages", Activity::kWaiting);
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  requests_.clear();
}

}  // namespace halotile
