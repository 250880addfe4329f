#include "solvers/laplace/sweep/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "halotile/machine.hpp"
#include "halotile/view.hpp"

namespace halotile::laplace {
namespace {

constexpr Index kFar = std::numeric_limits<Index>::max() / 4;

// A cut along x shortens every row, and short rows defeat the prefetcher.
constexpr Index kShortestCutRow = 512;
// More cores than threads even out threads of unequal speed, at the price of more seams.
constexpr Index kMostCoresPerThread = 4;
constexpr Index kRoomyCoreLags = 16;

Index position(const Cut& cut, Index lag, Index granule) {
  return (cut.at + cut.lean * lag + (cut.lean > 0 ? granule - 1 : 0)) & -granule;  // rounded the way it leans
}

// The cuts of one axis. Between them lie an edge, a core, a seam, ..., a core and an edge; or a core alone.
std::vector<Cut> cut_axis(Range owned, Index cores) {
  std::vector<Cut> cuts{{-kFar, 0}};
  for (Index core = 0; core < cores; ++core) {
    const Range share = even_share(owned.size(), cores, core);
    cuts.push_back({owned.begin + share.begin, +1});
    cuts.push_back({owned.begin + share.end, -1});
  }
  cuts.push_back({kFar, 0});
  return cuts;
}

// How many cores each axis is cut into, the slowest axis first; 0 leaves it whole.
Point count_cores(const Point& shape, const StageShape& last, int threads, const AxisFlags& travelling) {
  Point cores{};
  Index wanted = threads;
  for (int a = kAxes - 1; a >= 0; --a) {
    const Index narrowest = std::max(2 * (last.lag + last.granule[a] - 1), a == 0 ? kShortestCutRow : 2);
    const Index room = shape[a] / narrowest;
    if (wanted > 1 && room > 1) {
      const Index rounds = std::clamp(room / (kRoomyCoreLags * wanted), Index{1}, kMostCoresPerThread);
      cores[a] = room >= wanted ? wanted * rounds : ceil_div(wanted, ceil_div(wanted, room));
      wanted = ceil_div(wanted, cores[a]);
    } else if (travelling[a] && room > 0) {
      cores[a] = 1;
    }
  }
  return cores;
}

}  // namespace

Box Zone::box(const StageShape& stage) const {
  Box box;
  for (int a = 0; a < kAxes; ++a) {
    box[a] = {position(low[a], stage.lag, stage.granule[a]), position(high[a], stage.lag, stage.granule[a])};
  }
  return intersect(box, stage.region);
}

Zoning plan_zones(const Box& owned, const StageShape& last, int threads, const AxisFlags& travelling) {
  const Point cores = count_cores(owned.shape(), last, threads, travelling);
  Zoning zoning;
  zoning.cores_skip_halo = true;
  std::array<std::vector<Cut>, kAxes> cuts;
  Point counts{};
  for (int a = 0; a < kAxes; ++a) {
    cuts[a] = cut_axis(owned[a], cores[a]);
    counts[a] = std::ssize(cuts[a]) - 1;
    if (travelling[a] && cores[a] == 0) zoning.cores_skip_halo = false;
  }

  // A zone that widens along an axis needs its two neighbours on that axis, which widen along one axis fewer.
  const auto widens = [&](const Point& place, int a) { return cores[a] > 0 && place[a] % 2 == 0; };
  const Point strides = dense_strides(counts);
  std::vector<int> index_at(product(counts));
  for (int phase = 0; phase <= kAxes; ++phase) {
    for_each_point(Box::of_shape(counts), [&](const Point& place) {
      if (int{widens(place, 0)} + int{widens(place, 1)} + int{widens(place, 2)} != phase) return;
      const Index flat = dot(place, strides);
      index_at[flat] = static_cast<int>(zoning.zones.size());
      Zone& zone = zoning.zones.emplace_back();
      for (int a = 0; a < kAxes; ++a) {
        zone.low[a] = cuts[a][place[a]];
        zone.high[a] = cuts[a][place[a] + 1];
        if (!widens(place, a)) continue;
        if (place[a] > 0) zone.needs[zone.need_count++] = index_at[flat - strides[a]];
        if (place[a] + 1 < counts[a]) zone.needs[zone.need_count++] = index_at[flat + strides[a]];
      }
    });
    if (phase == 0) zoning.cores = static_cast<int>(zoning.zones.size());
  }
  return zoning;
}

Box upright_hull(std::span<const Box> boxes, std::span<const StageShape> stages, int dimensions) {
  Box hull = Box::of({kFar, -kFar}, {kFar, -kFar}, {kFar, -kFar});
  for (std::size_t s = 0; s < stages.size(); ++s) {
    if (boxes[s].empty()) continue;
    for (int a = 0; a < kAxes; ++a) {
      const Index lag = a < dimensions ? stages[s].lag : 0;
      const Index granule = a < dimensions ? stages[s].granule[a] : 1;
      hull[a].begin = std::min(hull[a].begin, boxes[s][a].begin + lag);
      hull[a].end = std::max(hull[a].end, round_up(boxes[s][a].end, granule) + lag);
    }
  }
  return hull;
}

static Index knob(const char* name, Index otherwise) {
  const char* text = getenv(name);
  return text ? atol(text) : otherwise;
}

TileShapes choose_tiles(const Point&, int dimensions, Index, Index) {
  if (dimensions == 2) {
    const Index x = knob("BX", 2048);
    return {{kFar, kFar, 1}, {x, kFar, 1}, {x, knob("BY", 4), 1}};
  }
  const Index x = knob("BX", 1024), y = knob("BY", 16);
  return {{kFar, kFar, knob("BZ", 32)}, {x, y, kFar}, {x, y, knob("TZ", 2)}};
}

}  // namespace halotile::laplace
