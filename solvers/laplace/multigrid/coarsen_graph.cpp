#include "solvers/laplace/multigrid/coarsen_graph.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "halotile/error.hpp"
#include "src/array/exchange.hpp"

namespace halotile::laplace {
namespace {

using Stretches = std::array<float, kSameSite>;

// What one thread makes of its stretch of blocks.
struct alignas(kCacheLineBytes) Share {
  Block block;
  CountedVector<Index> counts;
  CountedVector<Graph::Node> nodes;
  CountedVector<Stretches> stretches;
  CountedVector<Graph::Edge> edges;
  Index nodes_linked = 0;
  Index blocks_linked = 0;
};

template <class T>
CountedVector<T> joined(std::vector<Share>& shares, CountedVector<T> Share::*list) {
  CountedVector<T> all = std::move(shares.front().*list);
  std::size_t size = all.size();
  for (const Share& share : shares) size += (share.*list).size();
  all.reserve(size);
  for (Share& share : shares) {
    const CountedVector<T> part = std::move(share.*list);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

template <class Visit>
void for_each_id(const FineLevel& fine, const Box& sites, const Visit& visit) {
  for_each_point(sites, [&](const Point& site) {
    const Range ids = fine.ids_on(site);
    for (Index id = ids.begin; id < ids.end; ++id) visit(id);
  });
}

// Until the graph is made, a parent is its slot in its block.
void form_aggregates(const FineLevel& fine, const Box& sites, Aggregator& aggregator, Share& share) {
  for_each_id(fine, sites, [&](Index id) { fine.parents[id] = kNoParent; });
  fine.load(sites, share.block);
  aggregator.aggregate(share.block);
  for (int i = 0; i < std::ssize(share.block.nodes); ++i)
    fine.parents[share.block.nodes[i].id] = aggregator.aggregate_of(i);
  share.counts.push_back(std::ssize(aggregator.aggregates()));
  for (const Aggregate& aggregate : aggregator.aggregates()) {
    share.nodes.push_back({aggregate.ground, 0});
    std::copy(aggregate.stretch.begin(), aggregate.stretch.end(), share.stretches.emplace_back().begin());
  }
}

// Adds up the fine edges that leave one aggregate, by where they lead.
void add_edges(const Block& block, Parent slot, const Parent* parents, const Point& coarse_shape,
               CountedVector<Graph::Edge>& edges) {
  const auto first = std::ssize(edges);
  for (const Block::Node& node : block.nodes) {
    if (parents[node.id] != slot) continue;
    for (const Block::Edge& edge : block.edges_of(node)) {
      // An edge round a periodic axis of one block comes back to it.
      const bool stays = edge.inner != Block::kOutside || coarse_shape[edge.direction / 2] == 1;
      const Graph::Edge coarse{edge.conductance, parents[edge.neighbour_id], stays ? kSameSite : edge.direction};
      if (stays && coarse.slot == slot) continue;
      const auto same = std::find_if(edges.begin() + first, edges.end(), [&](const Graph::Edge& known) {
        return known.slot == coarse.slot && known.direction == coarse.direction;
      });
      if (same == edges.end()) {
        edges.push_back(coarse);
      } else {
        same->conductance += coarse.conductance;
      }
    }
  }
}

void link_aggregates(const FineLevel& fine, const Box& sites, const Point& coarse_shape, Share& share) {
  fine.load(sites, share.block);
  const Index count = share.counts[share.blocks_linked++];
  for (Parent slot = 0; slot < count; ++slot) {
    const Index before = std::ssize(share.edges);
    add_edges(share.block, slot, fine.parents, coarse_shape, share.edges);
    share.nodes[share.nodes_linked++].degree = std::ssize(share.edges) - before;
  }
}

void stretch_edges(const Context& context, CountedVector<Stretches> stretches, Graph& graph) {
  stretches.resize(graph.nodes_with_ghosts());
  Exchange(context, graph.ghost_plan(), sizeof(Stretches))
      .run({stretches.data(), {1, 0, 0}}, {stretches.data(), {1, 0, 0}});
  for_each_site(context, graph.sites(), [&](const Point& site, int /*thread*/) {
    const Range nodes = graph.nodes_on(site);
    for (Index node = nodes.begin; node < nodes.end; ++node) {
      for (Graph::Edge& edge : graph.edges_of(node)) {
        if (edge.direction == kSameSite) continue;
        const float theirs = stretches[graph.neighbour(site, edge)][opposite(edge.direction)];
        edge.conductance /= 1.0 + (stretches[node][edge.direction] + theirs);
      }
    }
  });
}

}  // namespace

Graph coarsen_to_graph(const Context& context, const FineLevel& fine, const Coarsening& coarsening,
                       const Aggregator::Limits& limits) {
  const Box blocks = coarsening.coarse.layout.box(context.rank());
  const Point coarse_shape = coarsening.coarse.layout.shape();
  std::vector<Share> shares(context.threads());
  std::vector<Aggregator> aggregators(context.threads(), Aggregator(limits));
  for_each_site(context, blocks, [&](const Point& block, int thread) {
    form_aggregates(fine, coarsening.sites_of(block, fine.sites), aggregators[thread], shares[thread]);
  });
  fine.share_parents();
  for_each_site(context, blocks, [&](const Point& block, int thread) {
    link_aggregates(fine, coarsening.sites_of(block, fine.sites), coarse_shape, shares[thread]);
  });

  Graph graph(context, coarsening.coarse, joined(shares, &Share::counts), joined(shares, &Share::nodes),
              joined(shares, &Share::edges));
  context.collectively([&] {
    if (graph.nodes_with_ghosts() > std::numeric_limits<Parent>::max()) {
      throw RunError("a coarse level has more than 2^31 nodes on one rank; use more ranks");
    }
  });
  stretch_edges(context, joined(shares, &Share::stretches), graph);
  for_each_site(context, blocks, [&](const Point& block, int /*thread*/) {
    const auto first = static_cast<Parent>(graph.nodes_on(block).begin);
    for_each_id(fine, coarsening.sites_of(block, fine.sites), [&](Index id) {
      if (fine.parents[id] != kNoParent) fine.parents[id] += first;
    });
  });
  return graph;
}

}  // namespace halotile::laplace
