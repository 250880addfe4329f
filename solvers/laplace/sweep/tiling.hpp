#pragma once

// The geometry of time tiling. A block is a sequence of stages over a rank's nodes, most of them sweeps. It is cut into
// zones, which are tasks, and each zone into tiles, which go through all stages while they are in cache.
//
//   stage   ^   \edge /      core      \ seam /      core      \ edge/
//           |    \   /                  \    /                  \   /
//           |     \ /                    \  /                    \ /
//           +------+----------------------++----------------------+----->  one axis
//                  first owned node                               last
//
// Cuts lean by one node a sweep, so no node is computed twice, and two arrays hold every value that is still needed.

#include <array>
#include <span>
#include <vector>

#include "halotile/box.hpp"

namespace halotile::laplace {

/// Where a stage works, and how far it trails the block's input.
struct StageShape {
  Box region;
  Index lag = 0;           ///< how many of the stages up to this one read their neighbours
  Point granule{1, 1, 1};  ///< cuts fall on its multiples, powers of two; only the last stage may have any but 1
};

/// A plane across one axis that moves by `lean` nodes (-1, 0 or 1) with each step of lag.
struct ZoneCut {
  Index at = 0;
  int lean = 0;
};

/// What one task does.
struct Zone {
  std::array<ZoneCut, kAxes> low{};
  std::array<ZoneCut, kAxes> high{};
  std::array<int, 2 * std::size_t{kAxes}> needs{};  ///< the zones that must end first, all earlier in the list
  int need_count = 0;

  [[nodiscard]] Box box(const StageShape& stage) const;
};

/// For the low and the high side of each axis, whether a halo is on its way there.
using Arrivals = std::array<std::array<bool, 2>, kAxes>;

struct Zoning {
  std::vector<Zone> zones;
  int cores = 0;                 ///< so many zones come first that need no other
  bool cores_skip_halo = false;  ///< whether they can run while the halo travels
};

/// Cuts the owned nodes so that `threads` can share a block that ends with `last`. The cores keep clear of the halo
/// that is `travelling`, if the box is large enough for that to pay.
[[nodiscard]] Zoning plan_zones(const Box& owned, const StageShape& last, int threads, const Arrivals& travelling);

/// The longest lag, of `most` and its halves, that leaves a core for each thread; but not so short that tiling is lost.
[[nodiscard]] Index longest_shared_lag(const Box& owned, int threads, Index most);

/// The kernels do so many rows of a 2-D grid together.
constexpr Index kTileRows = 4;

/// A zone is walked in columns along the slowest axis, and each column in tiles.
struct TileShapes {
  Point column{};
  Point tile{};
};

/// For an `upright_hull` that is not empty, in a block of `lag` sweeps that touches `node_bytes` at each node.
[[nodiscard]] TileShapes choose_tiles(const Point& hull_shape, int dimensions, Index lag, Index node_bytes);

/// The part of a tile that a stage works on: each of its faces leans back.
[[nodiscard]] inline Box lean_back(Box tile, const StageShape& stage, int dimensions) {
  for (int a = 0; a < dimensions; ++a) {
    tile[a] = {(tile[a].begin - stage.lag) & -stage.granule[a], (tile[a].end - stage.lag) & -stage.granule[a]};
  }
  return tile;
}

/// The box that tiles must cover so that, leaning back, they cover each stage's box.
[[nodiscard]] Box upright_hull(std::span<const Box> boxes, std::span<const StageShape> stages, int dimensions);

}  // namespace halotile::laplace
