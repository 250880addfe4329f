#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace halotile {

using Index = std::int64_t;

/// Everything has three axes: x, y, z. A matrix has its columns along x, its rows along y, and one plane.
constexpr int kAxes = 3;

/// An index, a shape or strides, in x, y, z order.
using Point = std::array<Index, kAxes>;
using AxisFlags = std::array<bool, kAxes>;

[[nodiscard]] constexpr Index product(const Point& p) { return p[0] * p[1] * p[2]; }
[[nodiscard]] constexpr Index dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// For a positive `b` and an `a` of either sign.
[[nodiscard]] constexpr Index floor_div(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }
[[nodiscard]] constexpr Index ceil_div(Index a, Index b) { return -floor_div(-a, b); }
[[nodiscard]] constexpr Index round_down(Index a, Index b) { return floor_div(a, b) * b; }
[[nodiscard]] constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }
[[nodiscard]] constexpr Index wrap(Index a, Index b) { return a - round_down(a, b); }

/// The indices from `begin` up to, but without, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] constexpr Index size() const { return std::max<Index>(end - begin, 0); }
  [[nodiscard]] constexpr bool empty() const { return end <= begin; }
  [[nodiscard]] constexpr bool contains(Index i) const { return begin <= i && i < end; }
  friend constexpr bool operator==(const Range&, const Range&) = default;
};

[[nodiscard]] constexpr Range intersect(Range a, Range b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

/// Piece `part` of [0, extent) cut into `parts` nearly equal pieces, with every cut at a multiple of `granule`.
[[nodiscard]] constexpr Range even_share(Index extent, Index parts, Index part, Index granule = 1) {
  const Index granules = ceil_div(extent, granule);
  const auto cut = [&](Index p) {
    return std::min(extent, granule * (p * (granules / parts) + std::min(p, granules % parts)));
  };
  return {cut(part), cut(part + 1)};
}

/// A range on each axis.
struct Box {
  std::array<Range, kAxes> axes{};

  [[nodiscard]] static constexpr Box of(Range x, Range y, Range z = {0, 1}) { return {{x, y, z}}; }
  [[nodiscard]] static constexpr Box of_shape(const Point& s) { return of({0, s[0]}, {0, s[1]}, {0, s[2]}); }

  constexpr Range& operator[](int axis) { return axes[axis]; }
  constexpr const Range& operator[](int axis) const { return axes[axis]; }
  [[nodiscard]] constexpr Point origin() const { return {axes[0].begin, axes[1].begin, axes[2].begin}; }
  [[nodiscard]] constexpr Point shape() const { return {axes[0].size(), axes[1].size(), axes[2].size()}; }
  [[nodiscard]] constexpr Index volume() const { return product(shape()); }
  [[nodiscard]] constexpr bool empty() const { return axes[0].empty() || axes[1].empty() || axes[2].empty(); }
  [[nodiscard]] constexpr bool contains(const Point& p) const {
    return axes[0].contains(p[0]) && axes[1].contains(p[1]) && axes[2].contains(p[2]);
  }
  friend constexpr bool operator==(const Box&, const Box&) = default;
};

[[nodiscard]] constexpr Box intersect(const Box& a, const Box& b) {
  return Box::of(intersect(a[0], b[0]), intersect(a[1], b[1]), intersect(a[2], b[2]));
}

/// Adds `margin` on both sides of each axis. An empty box stays empty.
[[nodiscard]] constexpr Box grow(Box box, const Point& margin) {
  if (box.empty()) return box;
  for (int a = 0; a < kAxes; ++a) box[a] = {box[a].begin - margin[a], box[a].end + margin[a]};
  return box;
}

/// Calls `visit(point)` for each point of the box, x fastest.
template <class Visit>
constexpr void for_each_point(const Box& box, Visit&& visit) {
  for (Index z = box[2].begin; z < box[2].end; ++z) {
    for (Index y = box[1].begin; y < box[1].end; ++y) {
      for (Index x = box[0].begin; x < box[0].end; ++x) visit(Point{x, y, z});
    }
  }
}

}  // namespace halotile
