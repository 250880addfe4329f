#include "solvers/laplace/sweep/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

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

// The kernels do two planes together.
constexpr Index kTilePlanes = 2;
constexpr Index kMostTilePlanes = 6;

Index position(const ZoneCut& cut, Index lag, Index granule) {
  return (cut.at + cut.lean * lag + (cut.lean > 0 ? granule - 1 : 0)) & -granule;  // rounded the way it leans
}

bool any_side(const std::array<bool, 2>& sides) { return sides[0] || sides[1]; }

// The cuts of one axis. Between them lie an edge, a core, a seam, ..., a core and an edge; or a core alone.
std::vector<ZoneCut> cut_axis(Range owned, Index cores, const std::array<bool, 2>& travelling) {
  std::vector<ZoneCut> cuts{{-kFar, 0}};
  for (Index core = 0; core < cores; ++core) {
    const Range share = even_share(owned.size(), cores, core);
    cuts.push_back({owned.begin + share.begin, +1});
    cuts.push_back({owned.begin + share.end, -1});
  }
  cuts.push_back({kFar, 0});
  // Without a halo to wait for, an edge serves only to busy a thread while others do the seams.
  if (cores == 1 && !travelling[0]) cuts[1] = cuts.front();
  if (cores == 1 && !travelling[1]) cuts.end()[-2] = cuts.back();
  return cuts;
}

// How many cores each axis is cut into, the slowest axis first; 0 leaves it whole.
Point count_cores(const Point& shape, const StageShape& last, int threads, const Arrivals& travelling) {
  Point cores{};
  Index wanted = threads;
  for (int a = kAxes - 1; a >= 0; --a) {
    const Index narrowest = std::max(2 * (last.lag + last.granule[a] - 1), a == 0 ? kShortestCutRow : 2);
    const Index room = shape[a] / narrowest;
    if (wanted > 1 && room > 1) {
      const Index rounds = std::clamp(room / (kRoomyCoreLags * wanted), Index{1}, kMostCoresPerThread);
      cores[a] = room >= wanted ? wanted * rounds : ceil_div(wanted, ceil_div(wanted, room));
      wanted = ceil_div(wanted, cores[a]);
    } else if (any_side(travelling[a]) && room > 0) {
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

Zoning plan_zones(const Box& owned, const StageShape& last, int threads, const Arrivals& travelling) {
  const Point cores = count_cores(owned.shape(), last, threads, travelling);
  Zoning zoning;
  zoning.cores_skip_halo = true;
  std::array<std::vector<ZoneCut>, kAxes> cuts;
  Point counts{};
  for (int a = 0; a < kAxes; ++a) {
    cuts[a] = cut_axis(owned[a], cores[a], travelling[a]);
    counts[a] = std::ssize(cuts[a]) - 1;
    if (any_side(travelling[a]) && cores[a] == 0) zoning.cores_skip_halo = false;
  }

  const auto widens = [&](const Point& place, int a) { return cores[a] > 0 && place[a] % 2 == 0; };
  // A zone that widens along an axis needs its neighbours on that axis, which widen along one axis fewer. Among those
  // that are ready together, the edges are the smallest, so they come last.
  const auto turn = [&](const Point& place) {
    std::pair<int, int> widening_and_edges;
    for (int a = 0; a < kAxes; ++a) {
      if (widens(place, a)) ++widening_and_edges.first;
      if (widens(place, a) && (place[a] == 0 || place[a] + 1 == counts[a])) ++widening_and_edges.second;
    }
    return widening_and_edges;
  };
  std::vector<Point> places;
  places.reserve(product(counts));
  for_each_point(Box::of_shape(counts), [&](const Point& place) { places.push_back(place); });
  std::ranges::stable_sort(places, {}, turn);

  const Point strides = dense_strides(counts);
  std::vector<int> index_at(places.size());
  zoning.zones.reserve(places.size());
  for (const Point& place : places) {
    const Index flat = dot(place, strides);
    index_at[flat] = static_cast<int>(zoning.zones.size());
    Zone& zone = zoning.zones.emplace_back();
    for (int a = 0; a < kAxes; ++a) {
      zone.low[a] = cuts[a][place[a]];
      zone.high[a] = cuts[a][place[a] + 1];
      if (widens(place, a) && place[a] > 0) zone.needs[zone.need_count++] = index_at[flat - strides[a]];
      if (widens(place, a) && place[a] + 1 < counts[a]) zone.needs[zone.need_count++] = index_at[flat + strides[a]];
    }
    if (zone.need_count == 0) ++zoning.cores;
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

Index longest_shared_lag(const Box& owned, int threads, Index most) {
  constexpr Index kShortestLag = 8;
  Index lag = most;
  const auto cores = [&] {
    const Point counts = count_cores(owned.shape(), {owned, lag}, threads, {});
    return std::max<Index>(counts[0], 1) * std::max<Index>(counts[1], 1) * std::max<Index>(counts[2], 1);
  };
  while (lag > kShortestLag && cores() < threads) lag /= 2;
  return lag;
}

TileShapes choose_tiles(const Point& hull_shape, int dimensions, Index lag, Index node_bytes) {
  const Caches& cache = caches();
  // A stage finds the tile in L2, where the stage before it left it, along with what each of them read around it.
  const Index tile_nodes = 3 * cache.l2_bytes / 8 / node_bytes;
  // Long rows keep the prefetcher running, so x is cut only where the front would leave the last cache.
  const Index front_nodes = std::max(cache.l2_bytes, cache.l3_bytes / cache.l3_cores / 2) / node_bytes;
  const Index least_rows = dimensions == 2 ? kTileRows : 2 * kTileRows;
  const Index front_rows = dimensions == 2 ? lag + least_rows : (lag + kTilePlanes) * (least_rows + lag / 2);
  const Index widest = std::max(std::min(front_nodes / front_rows, 3 * tile_nodes / least_rows), kShortestCutRow);
  const Index width = ceil_div(hull_shape[0], ceil_div(hull_shape[0], widest));
  if (dimensions == 2) {
    return {{width, hull_shape[1], 1}, {width, round_up(ceil_div(tile_nodes, width), kTileRows), 1}};
  }
  // A stage reads least around a tile that is about as thick as it is high, unless it spans whole planes.
  const Index all_rows = tile_nodes / width;
  const Index thick = round_up(static_cast<Index>(std::sqrt(all_rows / 2)), kTilePlanes);
  const Index planes =
      all_rows < kTilePlanes * hull_shape[1] ? std::clamp(thick, kTilePlanes, kMostTilePlanes) : kTilePlanes;
  const Index rows = std::max(round_up(all_rows / planes, 2), least_rows);
  // The edge of a column comes from memory at every stage, so it is as high as the last cache allows.
  const Index column_rows = std::max(round_down(front_nodes / width / (lag + planes), rows), rows);
  return {{width, column_rows, hull_shape[2]}, {width, rows, planes}};
}

}  // namespace halotile::laplace
