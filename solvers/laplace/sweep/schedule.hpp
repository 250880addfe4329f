#pragma once

#include <functional>
#include <span>

#include "halotile/box.hpp"
#include "halotile/context.hpp"
#include "solvers/laplace/sweep/tiling.hpp"
#include "src/array/exchange.hpp"

namespace halotile::laplace {

/// The most that a stage may lag. A block has at most three stages that add no lag.
constexpr Index kMostLag = 64;
constexpr int kMostStages = kMostLag + 3;

/// The stages that one halo exchange feeds.
struct StageBlock {
  Box owned;
  int dimensions = 2;
  std::span<const StageShape> stages;
  Index node_bytes = 0;          ///< that the stages touch
  Exchange* exchange = nullptr;  ///< started, if the stages need the halo
  Arrivals travelling{};         ///< the halo that it fills
};

/// Does each stage, in order, on its box of one tile; some may be empty. It must not throw.
using TileWork = std::function<void(std::span<const Box> boxes, int thread)>;

/// Covers each stage's region with disjoint boxes, and finishes the exchange on the way. A box is worked on when the
/// stage before it is done there and, if it lags more than that one, at each node around it. Denormals are flushed.
void run_block(const Context& context, const StageBlock& block, const TileWork& work);

}  // namespace halotile::laplace
