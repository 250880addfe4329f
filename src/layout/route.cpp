#include "src/layout/route.hpp"

#include <cmath>

namespace halotile {

Route::Route(AllToAll kind, int ranks) : ranks_(ranks) {
  if (kind == AllToAll::kMesh) radix_ = static_cast<int>(std::ceil(std::sqrt(ranks)));
  while (stride(rounds_) < ranks) ++rounds_;
}

Index Route::stride(int dimension) const {
  Index step = 1;
  for (int d = 0; d < dimension; ++d) step *= radix_;
  return step;
}

Index Route::with_digit(int dimension, Index rank, Index digit) const {
  const Index step = stride(dimension);
  return rank + (digit - rank / step % radix_) * step;
}

int Route::next(int round, int rank, int destination) const {
  const Index ideal = with_digit(round, rank, destination / stride(round) % radix_);
  return static_cast<int>(ideal < ranks_ ? ideal : ideal - stride(rounds_ - 1));
}

std::vector<int> Route::targets(int round, int rank) const {
  const bool last = round == rounds_ - 1;
  std::vector<int> found;
  for (Index digit = 0; digit < radix_; ++digit) {
    const Index ideal = with_digit(round, rank, digit);
    if (ideal == rank || (last && ideal >= ranks_)) continue;
    found.push_back(next(round, rank, static_cast<int>(digit * stride(round))));
  }
  return found;
}

std::vector<int> Route::sources(int round, int rank) const {
  std::vector<Index> places{rank};
  const Index above = rank + stride(rounds_ - 1);
  if (round < rounds_ - 1 && above >= ranks_) places.push_back(above);
  std::vector<int> found;
  for (const Index place : places) {
    for (Index digit = 0; digit < radix_; ++digit) {
      const Index source = with_digit(round, place, digit);
      if (source != rank && source < ranks_) found.push_back(static_cast<int>(source));
    }
  }
  return found;
}

AllToAll choose_route(int ranks, Index messages, Index bytes) {
  // About what a network moves in the time that it takes to start a message.
  constexpr double kBytesALatency = 4096;
  // The mesh sends a length and a bundle to each of 2 sqrt(P) ranks, and every byte twice.
  const double saved_messages = static_cast<double>(messages) - 4 * std::sqrt(ranks);
  return saved_messages * kBytesALatency > 2 * static_cast<double>(bytes) ? AllToAll::kMesh : AllToAll::kDirect;
}

}  // namespace halotile
