// Searches for the wires, fins and specks of a region that the grid misses.

#include <algorithm>

#include "solvers/laplace/problem/resolution.hpp"
#include "solvers/laplace/problem/tracer.hpp"

namespace halotile::laplace {
namespace {

// Each of so many blocks along an axis is searched for one place of a region.
constexpr std::array<Index, 2> kBlocksAcross{32, 16};
constexpr Index kLeastBlock = 4;

// How many cells from a thick part a lost place is still its tip. A wedge is thin for a fixed number of cells, and the
// cusp between two circles for the root of their radius, so both pass on a grid that is fine enough.
Index tip_length(Index cells) { return 8 + cells / 16; }

bool is_drawn_by_formula(const Rule& region) {
  return is_traceable(region) && (!region.where || region.where->fields().empty());
}

// Looks for places inside a region, or outside it, of which the grid sees nothing.
class StraySearch {
 public:
  StraySearch(const Scene& scene, Label label)
      : scene_(scene), label_(label), region_(scene.model.rules[label]), tracer_(scene, region_) {
    for (int a = 0; a < kAxes; ++a) {
      const Index cells = scene.mesh.cells()[a];
      block_[a] = std::max(kLeastBlock, cells / kBlocksAcross[scene.mesh.dimensions() - 2]);
      tip_[a] = tip_length(cells);
    }
  }

  // Each rank searches the blocks that start at one of its nodes.
  void run() const {
    Box numbers;
    for (int a = 0; a < kAxes; ++a) {
      numbers[a] = {ceil_div(scene_.owned[a].begin, block_[a]), ceil_div(scene_.owned[a].end, block_[a])};
    }
    const auto points_of = [&](Box some) {
      for (int a = 0; a < kAxes; ++a) some[a] = {some[a].begin * block_[a], some[a].end * block_[a] + 1};
      return some;
    };
    std::vector<Box> blocks;
    tracer_.for_each_doubtful(numbers, points_of, [&](const Box& block) { blocks.push_back(block); });
    const auto search_share = [&](Range share, int /*thread*/) {
      for (Index i = share.begin; i < share.end; ++i) search(blocks[i]);
    };
    constexpr Index kBlocksWorthAThread = 32;
    scene_.context.parallel_for(std::ssize(blocks), search_share, kBlocksWorthAThread);
  }

 private:
  void search(const Box& block) const {
    constexpr std::size_t kCorners = 8;
    const std::vector<bool> corners = tracer_.contains(kCorners, [&](std::size_t i) {
      const auto end = [&](int a) { return (i >> a) % 2 == 0 ? block[a].begin : block[a].end - 1; };
      return tracer_.place({end(0), end(1), end(2)});
    });
    const bool inside = !corners[0];
    // A slit in an electrode carries no field.
    if (std::ranges::count(corners, inside) > 0 || (!inside && !region_.covers_cells())) return;
    const std::optional<Position> place = tracer_.find_place(block, inside);
    if (!place) return;
    const Point below = tracer_.point_below(*place);
    const Box cell = Box::of({below[0], below[0] + 2}, {below[1], below[1] + 2}, {below[2], below[2] + 2});
    const auto round = [&](const Point& reach) { return intersect(grow(cell, reach), tracer_.points()); };
    if (is_seen(round({1, 1, 1}), inside) || is_hidden(*place) || has_thick_part(round(tip_), inside)) return;
    tracer_.refuse_lost(*place, inside);
  }

  static std::vector<Point> points_in(const Box& box) {
    std::vector<Point> points;
    for_each_point(box, [&](const Point& point) { points.push_back(point); });
    return points;
  }

  // Keeps the points whose neighbour at `offset` is on that side of the surface.
  void keep_if(std::vector<Point>& points, const Point& offset, bool inside) const {
    const std::vector<bool> found = tracer_.contains(points.size(), [&](std::size_t i) {
      return tracer_.place({points[i][0] + offset[0], points[i][1] + offset[1], points[i][2] + offset[2]});
    });
    std::size_t kept = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i] == inside) points[kept++] = points[i];
    }
    points.resize(kept);
  }

  // An electrode also acts on the links that it crosses.
  [[nodiscard]] bool is_seen(const Box& box, bool inside) const {
    std::vector<Point> seen = points_in(box);
    keep_if(seen, {}, inside);
    if (!seen.empty()) return true;
    for (int axis = 0; axis < scene_.mesh.dimensions() && !region_.covers_cells(); ++axis) {
      if (!tracer_.passages(axis, points_in(box)).empty()) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_hidden(const Position& place) const {
    for (std::size_t label = 1; label < scene_.model.rules.size(); ++label) {
      const Rule& other = scene_.model.rules[label];
      const bool paints_over = label > label_ && region_.covers_cells() && other.covers_cells() &&
                               (region_.coefficient ? other.coefficient : other.drive);
      const bool covers = paints_over || (label != label_ && other.role == Role::kElectrode);
      if (covers && is_drawn_by_formula(other) && Tracer(scene_, other).contains(place)) return true;
    }
    return false;
  }

  // Whether two by two (by two) points are all on that side.
  [[nodiscard]] bool has_thick_part(Box box, bool inside) const {
    for (const Range layers = box[2]; box[2].begin < layers.end; ++box[2].begin) {
      box[2].end = box[2].begin + 1;
      std::vector<Point> points = points_in(box);
      for_each_point(Box::of_shape({2, 2, 2}), [&](const Point& offset) { keep_if(points, offset, inside); });
      if (!points.empty()) return true;
    }
    return false;
  }

  const Scene& scene_;
  Label label_;
  const Rule& region_;
  Tracer tracer_;
  Point block_{};
  Point tip_{};
};

}  // namespace

void require_no_strays(const Scene& scene) {
  scene.context.collectively([&] {
    for (const Label label : scene.model.labels(&Rule::is_region)) {
      // A rank holds too little of a field to look a tip's length away.
      const Rule& region = scene.model.rules[label];
      if (region.where && is_drawn_by_formula(region)) StraySearch(scene, label).run();
    }
  });
}

}  // namespace halotile::laplace
