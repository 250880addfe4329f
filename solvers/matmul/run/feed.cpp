#include "solvers/matmul/run/feed.hpp"

#include <algorithm>

namespace halotile::matmul {

void RingMessages::post(const Supply::Move& move, std::span<std::byte> data) {
  if (move.kind == Supply::Move::kSend) return messages_.send(move.peer, data);
  if (move.kind == Supply::Move::kReceive) return messages_.receive(move.peer, data);

  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(ring_, &rank);
  MPI_Comm_size(ring_, &ranks);
  if (rank == move.peer) context_->profile().count_sent(std::ssize(data) * (ranks - 1));
  for (Index offset = 0; offset < std::ssize(data); offset += kLongestMessageBytes) {
    const auto bytes = static_cast<int>(std::min(std::ssize(data) - offset, kLongestMessageBytes));
    MPI_Ibcast(&data[offset], bytes, MPI_BYTE, move.peer, ring_, &broadcasts_.emplace_back());
  }
}

void RingMessages::progress() {
  messages_.test();
  if (broadcasts_.empty()) return;
  const auto timer = context_->time("move messages", Activity::kCommunication);
  int done = 0;
  MPI_Testall(static_cast<int>(broadcasts_.size()), broadcasts_.data(), &done, MPI_STATUSES_IGNORE);
  if (done != 0) broadcasts_.clear();
}

void RingMessages::wait() {
  messages_.wait();
  if (broadcasts_.empty()) return;
  const auto timer = context_->time("wait for messages", Activity::kWaiting);
  MPI_Waitall(static_cast<int>(broadcasts_.size()), broadcasts_.data(), MPI_STATUSES_IGNORE);
  broadcasts_.clear();
}

}  // namespace halotile::matmul
