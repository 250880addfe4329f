// Counts the layers of a material, and the gaps in it, that pass between the cells' centres.

#include <algorithm>
#include <mutex>

#include "solvers/laplace/problem/resolution.hpp"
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

// Of the lines between centres, for the region itself or for the slits in it.
struct Tally {
  Index lost = 0;    // those that pass through it unseen
  Index shared = 0;  // those of them where another region's surface makes it thin
  Index thick = 0;   // those that leave it where it is two cells thick
  Position example{};
};

class LayerCount {
 public:
  LayerCount(const Scene& scene, const RowTable<CellLabels>& labels, Label label)
      : scene_(scene), labels_(labels), label_(label), region_(scene.model.rules[label]), tracer_(scene, region_) {}

  void add_axis(int axis) {
    const Mesh& mesh = scene_.mesh;
    Box near = region_.parts[0].cells;
    Index across = std::numeric_limits<Index>::max();
    for (int a = 0; a < mesh.dimensions(); ++a) across = a == axis ? across : std::min(across, near[a].size());
    near[axis] = intersect(Range{near[axis].begin - 1, near[axis].end}, {0, mesh.cells()[axis] - 1});
    const Lines lines{axis, intersect(scene_.owned, near), 1 + across / kLinesAcross[mesh.dimensions() - 2]};
    tracer_.for_each_doubtful_line(lines, [&](std::span<const TracedLine> batch) { add_lines(axis, batch); });
  }

  std::array<Tally, 2> tallies;  // outside the region, then inside

 private:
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
    tally.shared += line.size() == 1 && (from_below || at.high == 1) ? 1 : 0;
    tally.example = tally.lost++ == 0 ? place : std::min(tally.example, place);
  }

  const Scene& scene_;
  const RowTable<CellLabels>& labels_;
  Label label_;
  const Rule& region_;
  Tracer tracer_;
  std::mutex mutex_;
};

// Collective. The counts over all ranks.
std::vector<Tally> totals_of(const Context& context, std::vector<Tally> tallies) {
  for (const auto member : {&Tally::lost, &Tally::shared, &Tally::thick}) {
    std::vector<Index> counts(tallies.size());
    std::ranges::transform(tallies, counts.begin(), member);
    all_reduce(context, std::span(counts), MPI_SUM);
    for (std::size_t i = 0; i < counts.size(); ++i) tallies[i].*member = counts[i];
  }
  return tallies;
}

// Among many overlapping regions, a few leave each other a rim or a gap by chance.
bool are_shared_by_chance(std::span<const Tally> totals) {
  constexpr Index kThickPerShared = 12;
  constexpr std::size_t kFewRegions = 3;
  if (totals.size() <= 2 * kFewRegions) return false;
  Index excess = 0;
  for (const Tally& total : totals) excess += kThickPerShared * total.shared - total.thick;
  return excess <= 0;
}

// Corners and cusps lose lines on any grid, but ever fewer than the rest of the surface crosses. A rim or a gap on one
// side of a region is a step of its staircase, unless it is most of the region or runs along all of it.
bool loses_much(const Mesh& mesh, const Tally& total, bool inside, bool shared_by_chance) {
  const Index own = total.lost - total.shared;
  const Index shared = shared_by_chance ? 0 : total.shared;
  const double weight = 2.0 * static_cast<double>(own) + (inside ? 0.5 : 1.25) * static_cast<double>(shared);
  return own + shared > kFewLines[mesh.dimensions() - 2] && weight > static_cast<double>(total.thick);
}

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
  const std::vector<Tally> totals = totals_of(scene.context, tallies);
  const bool by_chance = are_shared_by_chance(totals);
  scene.context.collectively([&] {
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      if (tallies[i].lost == 0 || !loses_much(scene.mesh, totals[i], i % 2 == 1, by_chance)) continue;
      Tracer(scene, scene.model.rules[regions[i / 2]]).refuse_lost(tallies[i].example, i % 2 == 1);
    }
  });
}

}  // namespace halotile::laplace
