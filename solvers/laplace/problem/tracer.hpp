#pragma once

// Follows a region between the points at which it is sampled, where its thin parts lie. Bounds on its `where` rule out
// whole boxes, so the work grows with its surface, not with the grid.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "solvers/laplace/problem/scene.hpp"

namespace halotile::laplace {

/// A line joins two neighbouring points that sample a region, and has the index of the lower. They are nodes for an
/// electrode, and the cells' centres for a material or a fluid.
struct Lines {
  int axis = 0;
  Box lowers;
  Index stride = 1;  ///< across the axis, only indices that are multiples of it count
};

struct TracedLine {
  Point lower;
  std::array<bool, 2> ends_inside;
};

/// Where a line runs inside the region.
struct Passage {
  Point lower;
  Interval at;  ///< as fractions of the line, to kTouching
};

/// The same lines give the same answers on any rank. Several threads may use it; it throws on this rank alone.
class Tracer {
 public:
  /// The region must not be drawn by cells.
  Tracer(const Scene& scene, const Rule& region);

  /// Visits, in batches and from several threads, the lines that may meet the region's surface. Those across which a
  /// field steps are left out.
  void for_each_doubtful_line(const Lines& lines, const std::function<void(std::span<const TracedLine>)>& visit) const;
  /// In the order of the lines, and along each.
  [[nodiscard]] std::vector<Passage> passages(int axis, std::span<const Point> lowers) const;

  /// Visits each of the items where the surface may pass through the extent of its points. `points_of` gives the
  /// points of any box of items.
  void for_each_doubtful(const Box& items, const std::function<Box(const Box&)>& points_of,
                         const std::function<void(const Box& points)>& visit) const;
  /// Some place among these points that is inside the region, or outside it, if a short search finds one.
  [[nodiscard]] std::optional<Position> find_place(const Box& points, bool inside) const;

  /// The indices of all points.
  [[nodiscard]] const Box& points() const { return points_; }
  /// In cells, a fraction of the way along a line; beyond the outermost points, the nearest place within them.
  [[nodiscard]] Position place(const Point& lower, int axis = 0, double along = 0) const;
  /// The point at or below a place.
  [[nodiscard]] Point point_below(Position place) const;
  /// For each of `count` places, whether the region contains it.
  [[nodiscard]] std::vector<bool> contains(std::size_t count, const std::function<Position(std::size_t)>& place) const;
  [[nodiscard]] bool contains(const Position& place) const;

  /// Throws InputError: the grid sees nothing of this place inside the region, or in a gap.
  [[noreturn]] void refuse_lost(const Position& place, bool inside) const;

 private:
  struct Stretch;

  [[nodiscard]] Extent extent(const Box& points) const;
  [[nodiscard]] bool crosses_a_step(const Point& lower, int axis) const;
  [[nodiscard]] std::vector<Stretch> settle(int axis, std::span<const Point> lowers) const;

  const Scene& scene_;
  const Rule& region_;
  Box points_;
  Position offset_{};  // of the points from the nodes
};

/// Whether thin parts of the region can be found: a function without a Judge is known only where it is asked.
[[nodiscard]] inline bool is_traceable(const Rule& region) {
  return !region.drawn_by_cells && (!region.where || region.where->has_judge());
}

}  // namespace halotile::laplace
