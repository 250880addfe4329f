#include "solvers/laplace/problem/resolution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "solvers/laplace/problem/tracer.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::laplace {
namespace {

// So many lines across a region, along each axis of a 2-D and of a 3-D grid, tell whether it is resolved.
constexpr std::array<Index, 2> kLinesAcross{256, 16};
// So many lost lines are tips and corners, whatever the rest is like.
constexpr std::array<Index, 2> kFewLines{6, 24};
// Just inside a surface, in cells. Where two surfaces are closer, they are one.
constexpr double kSkin = 1e-6;

// Each of so many blocks along an axis is searched for one place of a region.
constexpr std::array<Index, 2> kBlocksAcross{32, 16};
constexpr Index kLeastBlock = 4;

// How many cells from a thick part a lost place is still its tip. A wedge is thin for a fixed number of cells, and the
// cusp between two circles for the root of their radius, so both pass on a grid that is fine enough.
Index tip_length(Index cells) { return 8 + cells / 16; }

bool is_drawn_by_formula(const Rule& region) {
  return is_traceable(region) && (!region.where || region.where->fields().empty());
}

[[noreturn]] void refuse_thin(const Scene& scene, const Rule& region, bool inside, const Position& place) {
  refuse(region.origin,
         fmt::format("{} at {} is thinner than a cell, and would be lost between the {}; refine the grid until it is "
                     "two cells thick, or draw it so",
                     inside ? "its part" : "the gap", scene.mesh.describe(site_at(place)),
                     region.covers_cells() ? "cells' centres" : "links"));
}

// Of the lines between centres, for the region itself or for the slits in it.
struct Tally {
  Index lost = 0;   // those that pass through it unseen
  Index thick = 0;  // those that leave it where it is two cells thick
  Position example{};
};

class LayerCount {
 public:
  LayerCount(const Scene& scene, const RowTable<CellLabels>& labels, Label label)
      : scene_(scene), labels_(labels), label_(label), region_(scene.model.rules[label]), tracer_(scene, region_) {}

  void add_axis(int axis) {
    const Mesh& mesh = scene_.mesh;
    Box near = region_.parts[0].cells;
    Index across = kMostIndex;
    for (int a = 0; a < mesh.dimensions(); ++a) across = a == axis ? across : std::min(across, near[a].size());
    near[axis] = intersect(Range{near[axis].begin - 1, near[axis].end}, {0, mesh.cells()[axis] - 1});
    const Lines lines{axis, intersect(scene_.owned, near), 1 + across / kLinesAcross[mesh.dimensions() - 2]};
    tracer_.for_each_doubtful_line(lines, [&](std::span<const TracedLine> batch) { add_lines(axis, batch); });
  }

  std::array<Tally, 2> tallies;  // outside the region, then inside

 private:
  static constexpr Index kMostIndex = std::numeric_limits<Index>::max();

  // The rule that has the last word on what the region would give the cell, or the nearest one in the grid.
  [[nodiscard]] Label painter(const Point& cell) const {
    const CellLabels labels = labels_[site_at(tracer_.place(cell)).cell];
    return region_.coefficient ? labels.material : labels.source;
  }
  [[nodiscard]] bool shows(const Point& cell) const { return painter(cell) == label_; }

  // Whether the cell is one of two by two (by two) that all show the region, or all do not.
  [[nodiscard]] bool is_thick(const Point& cell) const {
    const Point& diagonal = scene_.mesh.diagonal();
    const Box corners = Box::of_shape({2, 2, 1 + diagonal[2]});
    bool thick = false;
    for_each_point(corners, [&](const Point& back) {
      bool alike = !thick;
      for_each_point(corners, [&](const Point& on) {
        alike = alike &&
                shows(cell) == shows({cell[0] + on[0] - back[0], cell[1] + on[1] - back[1], cell[2] + on[2] - back[2]});
      });
      thick = thick || alike;
    });
    return thick;
  }

  // Whether the region that paints the cell, which is not the problem's own material, leaves out a place.
  [[nodiscard]] bool leaves_out(const Point& cell, const Position& place) const {
    const Rule& other = scene_.model.rules[painter(cell)];
    return painter(cell) != 0 && !other.drawn_by_cells && !Tracer(scene_, other).contains(place);
  }

  void add_lines(int axis, std::span<const TracedLine> lines) {
    std::vector<Point> suspects;
    std::array<Index, 2> thick{};
    for (const auto& [lower, inside] : lines) {
      const Point inner = step(lower, axis, inside[0] ? 0 : 1);
      const Point outer = step(lower, axis, inside[0] ? 1 : 0);
      const bool seen = inside[0] != inside[1] && shows(inner);
      if (seen && is_thick(lower)) ++thick[inside[0] ? 1 : 0];
      if (!seen || leaves_out(outer, tracer_.place(inner))) suspects.push_back(lower);
    }
    const std::vector<Passage> passages = tracer_.passages(axis, suspects);
    for (const auto line : groups_of(std::span(passages), &Passage::lower)) add_suspect(axis, line);
    const std::lock_guard lock(mutex_);
    for (const int side : {0, 1}) tallies[side].thick += thick[side];
  }

  // The line may pass through a layer, a rim that a later region has left, a slit, or a gap before another region.
  void add_suspect(int axis, std::span<const Passage> line) {
    const auto& [lower, at] = line[0];
    if (at.high - at.low == 1 || at.high - at.low < 2 * kSkin) return;
    const bool from_below = at.low == 0;
    const auto beyond_surface = [&, &lower = lower, &at = at](double distance) {
      return tracer_.place(lower, axis, from_below ? at.high + distance : at.low - distance);
    };
    const bool inside = !(from_below && shows(lower)) && !(at.high == 1 && shows(step(lower, axis)));
    const Position place = beyond_surface(inside ? -kSkin : kSkin);
    if (!inside && tracer_.contains(place)) return;
    for (const Point& cell : {lower, step(lower, axis)}) {
      const bool may_fill = inside ? painter(cell) > label_ : !shows(cell) && line.size() == 1;
      if (may_fill && !leaves_out(cell, place)) return;
    }
    const std::lock_guard lock(mutex_);
    Tally& tally = tallies[inside ? 1 : 0];
    tally.example = tally.lost++ == 0 ? place : std::min(tally.example, place);
  }

  const Scene& scene_;
  const RowTable<CellLabels>& labels_;
  Label label_;
  const Rule& region_;
  Tracer tracer_;
  std::mutex mutex_;
};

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
    refuse_thin(scene_, region_, inside, *place);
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

void require_resolved_layers(const Scene& scene, const RowTable<CellLabels>& labels) {
  std::vector<Label> regions = scene.model.labels(&Rule::covers_cells);
  std::erase_if(regions, [&](Label label) { return !is_traceable(scene.model.rules[label]); });
  if (regions.empty()) return;
  std::vector<Tally> tallies;
  scene.context.collectively([&] {
    for (const Label label : regions) {
      LayerCount count(scene, labels, label);
      for (int axis = 0; axis < scene.mesh.dimensions(); ++axis) count.add_axis(axis);
      tallies.insert(tallies.end(), count.tallies.begin(), count.tallies.end());
    }
  });
  std::vector<Index> totals;
  for (const Tally& tally : tallies) totals.insert(totals.end(), {tally.lost, tally.thick});
  all_reduce(scene.context, std::span(totals), MPI_SUM);
  scene.context.collectively([&] {
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      // Corners and cusps lose lines on any grid, but ever fewer than the rest of the surface crosses.
      const Index lost = totals[2 * i];
      const bool loses_much = lost > kFewLines[scene.mesh.dimensions() - 2] && 2 * lost > totals[2 * i + 1];
      if (!loses_much || tallies[i].lost == 0) continue;
      refuse_thin(scene, scene.model.rules[regions[i / 2]], i % 2 == 1, tallies[i].example);
    }
  });
}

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
