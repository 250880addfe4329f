#include "solvers/laplace/multigrid/hierarchy.hpp"

#include <cstdio>
#include <optional>
#include <utility>

#include "solvers/laplace/multigrid/direct_level.hpp"
#include "solvers/laplace/multigrid/graph_level.hpp"
#include "solvers/laplace/multigrid/knob.hpp"
#include "solvers/laplace/multigrid/lattice.hpp"

namespace halotile::laplace {
namespace {

const Index kMostDirectNodes = knob("DIRECT", 100);
const Index kFewestLatticeSites = knob("LATTICE", 100);
const int kGraphSweeps = knob("GS", 3);
// Aggregates that are no whole blocks leave smoother errors unseen than blocks do.
const double kGraphRoughFrom = knob("GR", 0.25);
// A K-cycle doubles the work on all levels below it, so they must have shrunk by more than that since the last one.
const double kShrinkPerKCycle = knob("K", 3);

// What a graph level takes over from the one above.
struct Descent {
  Spacing spacing;
  Index nodes_at_last_k_cycle;
  Aggregator::Limits limits;
};

template <class T>
LevelPointer<T> place_graph(const Context& context, Graph graph, const Descent& descent);

template <class T>
LevelPointer<T> graph_level(const Context& context, std::optional<Graph> graph, Descent descent) {
  const Index nodes = graph->global_nodes();
  if (knob("V", 0) && context.rank() == 0) std::fprintf(stderr, "graph %ld\n", nodes);
  if (nodes <= kMostDirectNodes) return std::make_unique<DirectLevel<T>>(*graph);

  const bool k_cycle =
      kShrinkPerKCycle * static_cast<double>(nodes) <= static_cast<double>(descent.nodes_at_last_k_cycle);
  if (k_cycle) descent.nodes_at_last_k_cycle = nodes;
  auto level =
      std::make_unique<GraphLevel<T>>(context, *graph, smoothing_weights(kGraphSweeps, kGraphRoughFrom), k_cycle);

  const Coarsening coarsening(graph->grid(), descent.spacing);
  Buffer<Parent> parents(graph->nodes_with_ghosts());
  const auto share_parents = [&] {
    Exchange(context, graph->ghost_plan(), sizeof(Parent))
        .run({parents.data(), {1, 0, 0}}, {parents.data(), {1, 0, 0}});
  };
  Graph coarse = coarsen_to_graph(context,
                                  {.sites = graph->sites(),
                                   .load = [&](const Box& sites, Block& block) { graph->load(sites, block); },
                                   .ids_on = [&](const Point& site) { return graph->nodes_on(site); },
                                   .parents = parents.data(),
                                   .share_parents = share_parents},
                                  coarsening, descent.limits);
  graph.reset();

  // Poorer aggregates are better than levels that hardly shrink, and they make sure that the levels end.
  if (4 * coarse.global_nodes() > 3 * nodes) {
    descent.limits = {2 * descent.limits.worst_quality, std::min(2 * descent.limits.most_nodes, 1 << 24)};
  }
  descent.spacing = coarsening.coarse_spacing;
  level->attach(place_graph<T>(context, std::move(coarse), descent), std::move(parents));
  return level;
}

template <class T>
LevelPointer<T> place_graph(const Context& context, Graph graph, const Descent& descent) {
  const NodeGrid grid = settled(graph.grid(), graph.global_nodes());
  if (grid.layout == graph.grid().layout) return graph_level<T>(context, std::move(graph), descent);
  const Box here = line_of(graph.owned_nodes());
  Graph::Moved moved = Graph(std::move(graph)).moved(context, grid);
  return std::make_unique<MovedLevel<T>>(context, here, moved.plan,
                                         graph_level<T>(context, std::move(moved.graph), descent));
}

template <class T>
LevelPointer<T> place_lattice(const Context& context, const Lattice<T>& lattice, const Spacing& spacing);

template <class T>
typename LatticeLevel<T>::Coarser levels_below(const Context& context, const Lattice<T>& lattice,
                                               const Coarsening& coarsening) {
  const NodeGrid& grid = lattice.grid;
  const Box owned = grid.layout.box(context.rank());
  const LatticeBlocks<T> blocks(context, lattice);
  if (product(coarsening.coarse.layout.shape()) > kFewestLatticeSites) {
    if (const auto coarse = coarsen_to_lattice(context, blocks, owned, coarsening)) {
      return {place_lattice(context, *coarse, coarsening.coarse_spacing), coarsening.factor, std::nullopt};
    }
  }

  Array<Parent> parents(context, grid.layout, grid.halo(1));
  const auto id_on = [&](const Point& site) {
    const Index id = &parents.owned()[site] - parents.data();
    return Range{id, id + 1};
  };
  const auto share_parents = [&] {
    Exchange(context, plan_halo(context.rank(), grid.layout, parents.halo(), grid.periodic), sizeof(Parent))
        .run(parents);
  };
  const Aggregator::Limits limits{knob("GQ", 10), static_cast<int>(knob("GN", 8))};
  Graph graph =
      coarsen_to_graph(context,
                       {.sites = owned,
                        .load = [&](const Box& sites, Block& block) { blocks.load(sites, parents.strides(), block); },
                        .ids_on = id_on,
                        .parents = parents.data(),
                        .share_parents = share_parents},
                       coarsening, limits);
  const Descent descent{coarsening.coarse_spacing, static_cast<Index>(graph.global_nodes() * knob("K1", 1)), limits};
  return {place_graph<T>(context, std::move(graph), descent), coarsening.factor, std::move(parents)};
}

template <class T>
std::unique_ptr<LatticeLevel<T>> lattice_level(const Context& context, const Lattice<T>& lattice,
                                               const Spacing& spacing, HaloMode mode) {
  if (knob("V", 0) && context.rank() == 0) std::fprintf(stderr, "lattice %ld\n", product(lattice.grid.layout.shape()));
  const Coarsening coarsening(lattice.grid, spacing);
  auto coarser = levels_below(context, lattice, coarsening);
  const double rough_from =
      coarser.parents ? std::min(coarsening.rough_from, kGraphRoughFrom) : coarsening.rough_from * knob("LR", 1);
  return std::make_unique<LatticeLevel<T>>(
      context, lattice, smoothing_weights(lattice.ground_along ? knob("CS", 4) : knob("LS", 4), rough_from), mode,
      std::move(coarser));
}

template <class T>
LevelPointer<T> place_lattice(const Context& context, const Lattice<T>& lattice, const Spacing& spacing) {
  const Layout& layout = lattice.grid.layout;
  const NodeGrid grid = settled(lattice.grid, product(layout.shape()));
  if (grid.layout == layout) return lattice_level(context, lattice, spacing, HaloMode::kNonblocking);
  return std::make_unique<MovedLevel<T>>(
      context, layout.box(context.rank()), plan_redistribution(context.rank(), layout, grid.layout),
      lattice_level(context, moved(context, lattice, grid), spacing, HaloMode::kNonblocking));
}

}  // namespace

template <class T>
std::unique_ptr<LatticeLevel<T>> build_levels(const Context& context, const System& system, HaloMode mode) {
  return lattice_level(context, finest_lattice<T>(context, system), system.spacing, mode);
}

template std::unique_ptr<LatticeLevel<float>> build_levels(const Context&, const System&, HaloMode);
template std::unique_ptr<LatticeLevel<double>> build_levels(const Context&, const System&, HaloMode);

}  // namespace halotile::laplace
