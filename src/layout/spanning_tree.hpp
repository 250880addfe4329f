#pragma once

#include <algorithm>

#include "halotile/box.hpp"

namespace halotile {

/// A k-ary tree over the positions from 0, its root, up to `size`, filled level by level.
struct SpanningTree {
  Index size = 1;
  Index arity = 2;

  [[nodiscard]] constexpr Index parent(Index position) const { return (position - 1) / arity; }
  [[nodiscard]] constexpr Range children(Index position) const {
    return {position * arity + 1, std::min(position * arity + arity + 1, size)};
  }
  [[nodiscard]] constexpr Index depth(Index position) const {
    Index levels = 0;
    for (; position > 0; position = parent(position)) ++levels;
    return levels;
  }
  [[nodiscard]] constexpr Index height() const { return depth(size - 1); }
};

}  // namespace halotile
