#include "solvers/laplace/multigrid/coarsen_graph.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "halotile/error.hpp"
#include "src/array/exchange.hpp"

namespace halotile::laplace {
namespace {

// What a fine node tells its neighbours. There may be as many as the finest level has nodes, so it is kept small.
struct Membership {
  static constexpr float kUnitsPerStretch = 64;

  std::int32_t slot;  // of its aggregate in its block
  std::array<std::uint8_t, kNoDirection + 1> stretches;
};

// Makes the coarse nodes of one thread's stretch of blocks in a first pass, and their edges in a second.
class alignas(kCacheLineBytes) GraphPart {
 public:
  GraphPart(const Aggregator::Limits& limits, Membership* members) : aggregator_(limits), members_(members) {}

  void add_nodes() {
    aggregator_.aggregate(block);
    for (int i = 0; i < std::ssize(block.nodes); ++i) {
      Membership& member = members_[block.nodes[i].id];
      member.slot = aggregator_.aggregate_of(i);
      std::transform(aggregator_.stretches_of(i).begin(), aggregator_.stretches_of(i).end(), member.stretches.begin(),
                     [](float stretch) { return static_cast<std::uint8_t>(stretch * Membership::kUnitsPerStretch); });
    }
    counts.push_back(std::ssize(aggregator_.aggregates()));
    for (const Aggregate& aggregate : aggregator_.aggregates()) {
      nodes.push_back({aggregate.ground, block.nodes[aggregate.centre].place, 0});
    }
  }

  // `first_node` is the rank's number for this part's first one.
  void add_edges(const Point& coarse_shape, Index first_node, Parent* parents) {
    first_child_.assign(counts[blocks_linked_++], -1);
    next_child_.resize(block.nodes.size());
    for (int i = static_cast<int>(block.nodes.size()) - 1; i >= 0; --i) {
      const std::int32_t slot = members_[block.nodes[i].id].slot;
      parents[block.nodes[i].id] = static_cast<Parent>(first_node + nodes_linked_ + slot);
      next_child_[i] = std::exchange(first_child_[slot], i);
    }
    for (const int first_child : first_child_) {
      own_edges_.clear();
      for (int child = first_child; child >= 0; child = next_child_[child]) add_edges_of(child, coarse_shape);
      edges.insert(edges.end(), own_edges_.begin(), own_edges_.end());
      nodes[nodes_linked_++].degree = static_cast<std::int32_t>(own_edges_.size());
    }
  }

  Block block;
  CountedVector<Index> counts;
  CountedVector<Graph::Node> nodes;
  CountedVector<Graph::Edge> edges;

 private:
  void add_edges_of(int child, const Point& coarse_shape) {
    const Membership& mine = members_[block.nodes[child].id];
    for (const Block::Edge& edge : block.edges_of(child)) {
      const Membership& theirs = members_[edge.neighbour_id];
      // An edge round a periodic axis of one block comes back to it.
      const bool stays = edge.inner != Block::kOutside || coarse_shape[edge.to_site / 2] == 1;
      if (stays && theirs.slot == mine.slot) continue;
      const auto stretch = static_cast<float>(mine.stretches[edge.heading] + theirs.stretches[opposite(edge.heading)]);
      const Graph::Edge coarse{edge.conductance / (1 + stretch / Membership::kUnitsPerStretch), theirs.slot,
                               stays ? kNoDirection : edge.to_site, edge.heading};
      const auto same = std::find_if(own_edges_.begin(), own_edges_.end(), [&](const Graph::Edge& known) {
        return known.slot == coarse.slot && known.to_site == coarse.to_site;
      });
      if (same == own_edges_.end()) {
        own_edges_.push_back(coarse);
      } else {
        same->conductance += coarse.conductance;
        if (same->heading != coarse.heading) same->heading = kNoDirection;
      }
    }
  }

  Aggregator aggregator_;
  Membership* members_;
  std::vector<int> first_child_;
  std::vector<int> next_child_;
  std::vector<Graph::Edge> own_edges_;
  Index blocks_linked_ = 0;
  Index nodes_linked_ = 0;
};

template <class T>
CountedVector<T> joined(std::vector<GraphPart>& parts, CountedVector<T> GraphPart::*list) {
  if (parts.size() == 1) return std::move(parts.front().*list);
  std::size_t size = 0;
  for (const GraphPart& part : parts) size += (part.*list).size();
  CountedVector<T> all;
  all.reserve(size);
  for (GraphPart& part : parts) {
    const CountedVector<T> entries = std::move(part.*list);
    all.insert(all.end(), entries.begin(), entries.end());
  }
  return all;
}

}  // namespace

Graph coarsen_to_graph(const Context& context, const FineLevel& fine, const Blocking& blocking,
                       const Aggregator::Limits& limits) {
  const Box blocks = blocking.coarse.layout.box(context.rank());
  const Index ids_a_block = ceil_div(fine.ids.size(), std::max<Index>(blocks.volume(), 1));
  Buffer<Membership> storage(fine.ids.size());
  Membership* members = storage.data() - fine.ids.begin;
  std::vector<GraphPart> parts(context.threads(), GraphPart(limits, members));
  for_each_site(context, blocks, ids_a_block, [&](const Point& block, int thread) {
    fine.load(blocking.sites_of(block, fine.sites), parts[thread].block);
    parts[thread].add_nodes();
  });
  Exchange(context, fine.ghost_plan, sizeof(Membership)).run({members, fine.strides}, {members, fine.strides});

  std::vector<Index> first_node{0};
  for (GraphPart& part : parts) {
    first_node.push_back(first_node.back() + std::ssize(part.nodes));
    part.nodes.shrink_to_fit();
    part.edges.reserve(part.nodes.size() * (2 * blocking.coarse.dimensions + 1));  // growing would double the peak
  }
  std::fill(fine.parents + fine.ids.begin, fine.parents + fine.ids.end, kNoParent);
  const Point coarse_shape = blocking.coarse.layout.shape();
  for_each_site(context, blocks, ids_a_block, [&](const Point& block, int thread) {
    fine.load(blocking.sites_of(block, fine.sites), parts[thread].block);
    parts[thread].add_edges(coarse_shape, first_node[thread], fine.parents);
  });
  storage = {};

  Graph graph(context, blocking.coarse, joined(parts, &GraphPart::counts), joined(parts, &GraphPart::nodes),
              joined(parts, &GraphPart::edges));
  context.collectively([&] {
    if (graph.nodes_with_ghosts() > std::numeric_limits<Parent>::max()) {
      throw RunError("a coarse level has more than 2^31 nodes on one rank; use more ranks");
    }
  });
  return graph;
}

}  // namespace halotile::laplace
