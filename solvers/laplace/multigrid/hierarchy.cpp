#include "solvers/laplace/multigrid/hierarchy.hpp"

#include <optional>
#include <utility>

#include "solvers/laplace/multigrid/direct_level.hpp"
#include "solvers/laplace/multigrid/graph_level.hpp"
#include "solvers/laplace/multigrid/lattice.hpp"

namespace halotile::laplace {
namespace {

constexpr Index kMostDirectNodes = 100;
constexpr int kGraphSweeps = 3;
// Aggregates that are no whole blocks leave smoother errors unseen than blocks do.
constexpr double kGraphRoughFrom = 0.25;
// A grain that a block's face cuts stays two nodes, so a graph's blocks grow faster than its aggregates.
constexpr Index kGraphBlockSites = 4;
constexpr Point kGraphGranule{kGraphBlockSites, kGraphBlockSites, kGraphBlockSites};
// A K-cycle doubles the work on all levels below it, so they must have shrunk by more than that since the last one.
constexpr double kShrinkPerKCycle = 2.1;

// What a graph level takes over from the one above.
struct Descent {
  Resolution resolution;
  Index nodes_at_last_k_cycle;
  Aggregator::Limits limits;
};

template <class T>
LevelPointer<T> place_graph(const Context& context, Graph graph, const Descent& descent);

template <class T>
LevelPointer<T> graph_level(const Context& context, std::optional<Graph> graph, Descent descent) {
  const Index nodes = graph->global_nodes();
  if (nodes <= kMostDirectNodes) return std::make_unique<DirectLevel<T>>(*graph);

  const bool k_cycle =
      kShrinkPerKCycle * static_cast<double>(nodes) <= static_cast<double>(descent.nodes_at_last_k_cycle);
  if (k_cycle) descent.nodes_at_last_k_cycle = nodes;
  auto level =
      std::make_unique<GraphLevel<T>>(context, *graph, smoothing_weights(kGraphSweeps, kGraphRoughFrom), k_cycle);

  const Point factor = descent.resolution.factor();
  Point block_size{};
  for (int a = 0; a < kAxes; ++a) block_size[a] = factor[a] > 1 ? kGraphBlockSites : 1;
  Buffer<Parent> parents(graph->nodes_with_ghosts());
  Graph coarse = coarsen_to_graph(context,
                                  {.sites = graph->sites(),
                                   .load = [&](const Box& sites, Block& block) { graph->load(sites, factor, block); },
                                   .ids = {0, parents.size()},
                                   .ghost_plan = graph->ghost_plan(),
                                   .parents = parents.data()},
                                  Blocking(graph->grid(), block_size), descent.limits);
  graph.reset();

  // Poorer aggregates are better than levels that hardly shrink, and they make sure that the levels end.
  if (4 * coarse.global_nodes() > 3 * nodes) {
    descent.limits = {2 * descent.limits.worst_quality, std::min(2 * descent.limits.most_nodes, 1 << 24)};
  }
  descent.resolution = descent.resolution.coarser();
  level->attach(place_graph<T>(context, std::move(coarse), descent), std::move(parents));
  return level;
}

template <class T>
LevelPointer<T> place_graph(const Context& context, Graph graph, const Descent& descent) {
  const NodeGrid grid = settled(graph.grid(), graph.global_nodes(), kGraphGranule);
  if (grid.layout == graph.grid().layout) return graph_level<T>(context, std::move(graph), descent);
  const Box here = line_of(graph.owned_nodes());
  Graph::Moved moved = Graph(std::move(graph)).moved(context, grid);
  return std::make_unique<MovedLevel<T>>(context, here, moved.plan,
                                         graph_level<T>(context, std::move(moved.graph), descent));
}

template <class T>
LevelPointer<T> place_lattice(const Context& context, const Lattice<T>& lattice, const Resolution& resolution);

template <class T>
typename LatticeLevel<T>::Coarser levels_below(const Context& context, const Lattice<T>& lattice,
                                               const Resolution& resolution) {
  const NodeGrid& grid = lattice.grid;
  const Blocking blocking(grid, resolution.factor());
  const LatticeBlocks<T> blocks(context, lattice, blocking);
  if (product(resolution.coarser().shape) > kMostDirectNodes) {
    if (const auto coarse = coarsen_to_lattice(context, blocks)) {
      return {place_lattice(context, *coarse, resolution.coarser()), blocking.size, std::nullopt};
    }
  }

  Array<Parent> parents(context, grid.layout, grid.halo(1));
  const Point& strides = parents.strides();
  const Index reach = dot(parents.halo(), strides);
  const Index last = dot(parents.box().shape(), strides) - dot({1, 1, 1}, strides);
  // Just loose enough for a block of one material to become one aggregate, in whatever order its nodes join.
  const Aggregator::Limits limits{.worst_quality = grid.dimensions + 1.1, .most_nodes = 8};
  Graph graph = coarsen_to_graph(context,
                                 {.sites = parents.box(),
                                  .load = [&](const Box& sites, Block& block) { blocks.load(sites, strides, block); },
                                  .ids = parents.box().empty() ? Range{} : Range{-reach, last + reach + 1},
                                  .ghost_plan = plan_halo(context.rank(), grid.layout, parents.halo(), grid.periodic),
                                  .strides = strides,
                                  .parents = parents.data()},
                                 blocking, limits);
  const Descent descent{resolution.coarser(), product(resolution.shape), limits};
  return {place_graph<T>(context, std::move(graph), descent), blocking.size, std::move(parents)};
}

template <class T>
std::unique_ptr<LatticeLevel<T>> lattice_level(const Context& context, const Lattice<T>& lattice,
                                               const Resolution& resolution, HaloMode mode) {
  auto coarser = levels_below(context, lattice, resolution);
  const double rough_from =
      coarser.parents ? std::min(resolution.rough_from(), kGraphRoughFrom) : resolution.rough_from();
  return std::make_unique<LatticeLevel<T>>(context, lattice, smoothing_weights(resolution.sweeps(), rough_from), mode,
                                           std::move(coarser));
}

template <class T>
LevelPointer<T> place_lattice(const Context& context, const Lattice<T>& lattice, const Resolution& resolution) {
  const Layout& layout = lattice.grid.layout;
  const NodeGrid grid = settled(lattice.grid, product(layout.shape()), kNodeGranule);
  if (grid.layout == layout) return lattice_level(context, lattice, resolution, HaloMode::kNonblocking);
  return std::make_unique<MovedLevel<T>>(
      context, layout.box(context.rank()), plan_redistribution(context.rank(), layout, grid.layout),
      lattice_level(context, moved(context, lattice, grid), resolution, HaloMode::kNonblocking));
}

}  // namespace

template <class T>
std::unique_ptr<LatticeLevel<T>> build_levels(const Context& context, const System& system, HaloMode mode) {
  return lattice_level(context, finest_lattice<T>(context, system), {system.grid.layout.shape(), system.spacing}, mode);
}

template std::unique_ptr<LatticeLevel<float>> build_levels(const Context&, const System&, HaloMode);
template std::unique_ptr<LatticeLevel<double>> build_levels(const Context&, const System&, HaloMode);

}  // namespace halotile::laplace
