#pragma once

#include <algorithm>
#include <array>

#include "halotile/memory.hpp"
#include "solvers/matmul/local/factor.hpp"

namespace halotile::matmul {

/// The blocks that a thread will pack next. Its micro-kernel fetches them bit by bit, while the memory is idle.
class Lookahead {
 public:
  /// To be fetched within this many steps of the micro-kernel.
  explicit Lookahead(Index steps) : steps_(std::max<Index>(steps, 1)) {}

  /// Up to four. The last is fetched first.
  template <class K>
  void add(Strided<const K> block) {
    const auto [data, lines, length, stride, by_rows] = block.lines();
    constexpr Index kBytes = sizeof(K);
    blocks_.at(count_++) = {reinterpret_cast<const char*>(data), lines, length * kBytes, stride * kBytes};
    bytes_a_step_ += ceil_div(lines * length * kBytes, steps_);
  }

  /// Inlined, since a call would cost the micro-kernel its registers.
  [[gnu::always_inline]] void advance(Index steps) {
    if (count_ == 0) return;
    Strided<const char>& block = blocks_[count_ - 1];
    const Index end = std::min(offset_ + steps * bytes_a_step_, block.columns + kCacheLineBytes - 1);
    for (; offset_ < end; offset_ += kCacheLineBytes) __builtin_prefetch(block.data + offset_, 0, 1);
    if (offset_ < block.columns) return;
    offset_ = 0;
    if (--block.rows > 0) {
      block.data += block.stride;
    } else {
      --count_;
    }
  }

 private:
  Index steps_;
  Index bytes_a_step_ = 0;
  std::array<Strided<const char>, 4> blocks_;
  int count_ = 0;
  Index offset_ = 0;  // within the first line of the last block
};

}  // namespace halotile::matmul
