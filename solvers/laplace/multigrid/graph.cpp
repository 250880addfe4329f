#include "solvers/laplace/multigrid/graph.hpp"

#include <utility>
#include <vector>

#include "src/array/exchange.hpp"

namespace halotile::laplace {
namespace {

// Calls `visit(from, to)` with the local indices of each site of a transfer, in the order of its message.
template <class Visit>
void for_each_moved_site(const Transfer& transfer, const Visit& visit) {
  std::array<std::vector<std::pair<Index, Index>>, kAxes> along;
  for (int a = 0; a < kAxes; ++a) {
    for (const Stretch& stretch : transfer.stretches[a]) {
      for (Index i = 0; i < stretch.length; ++i) along[a].emplace_back(stretch.from + i, stretch.to + i);
    }
  }
  for_each_point(Box::of_shape(transfer.shape()), [&](const Point& p) {
    visit(Point{along[0][p[0]].first, along[1][p[1]].first, along[2][p[2]].first},
          Point{along[0][p[0]].second, along[1][p[1]].second, along[2][p[2]].second});
  });
}

// Turns a plan that moves sites into one that moves a range of entries for each. A rank knows only its own end.
TransferPlan plan_ranges(const TransferPlan& sites, const Array<Range>& from, const Array<Range>& to) {
  const auto expand = [&](const std::vector<Transfer>& transfers, bool sends, bool receives) {
    std::vector<Transfer> expanded;
    for (const Transfer& transfer : transfers) {
      Transfer entries{transfer.peer, {{{}, {{0, 0, 1}}, {{0, 0, 1}}}}};
      for_each_moved_site(transfer, [&](const Point& source, const Point& target) {
        const Range held = sends ? from.data()[dot(source, from.strides())] : Range{};
        const Range wanted = receives ? to.data()[dot(target, to.strides())] : Range{};
        const Index length = std::max(held.size(), wanted.size());
        if (length > 0) entries.stretches[0].push_back({held.begin, wanted.begin, length});
      });
      if (entries.entries() > 0) expanded.push_back(std::move(entries));
    }
    return expanded;
  };
  return {expand(sites.sends, true, false), expand(sites.receives, false, true), expand(sites.copies, true, true)};
}

// Puts the ranges of the box's sites one after another from `next`, keeping their sizes; `skip` has been done.
Index renumber(const View<Range>& ranges, const Box& skip, Index next) {
  for_each_point(ranges.box, [&](const Point& site) {
    if (skip.contains(site)) return;
    ranges[site] = {next, next + ranges[site].size()};
    next = ranges[site].end;
  });
  return next;
}

template <class T>
struct MovedLists {
  Array<Range> ranges;
  TransferPlan plan;
  CountedVector<T> entries;
};

// Moves a list of entries for each site.
template <class T>
MovedLists<T> move_lists(const Context& context, const Array<Range>& ranges, const CountedVector<T>& entries,
                         const Layout& onto) {
  const TransferPlan sites = plan_redistribution(context.rank(), ranges.layout(), onto);
  MovedLists<T> moved{Array<Range>(context, onto), {}, {}};
  Exchange(context, sites, sizeof(Range))
      .run({ranges.data(), ranges.strides()}, {moved.ranges.data(), moved.ranges.strides()});
  moved.entries.resize(renumber(moved.ranges.owned(), {}, 0));
  moved.plan = plan_ranges(sites, ranges, moved.ranges);
  Exchange(context, moved.plan, sizeof(T)).run({entries.data(), {1, 0, 0}}, {moved.entries.data(), {1, 0, 0}});
  return moved;
}

}  // namespace

Graph::Graph(const Context& context, NodeGrid grid, std::span<const Index> counts, CountedVector<Node> nodes,
             CountedVector<Edge> edges)
    : grid_(std::move(grid)),
      nodes_on_(context, grid_.layout, grid_.halo(1)),
      nodes_(std::move(nodes)),
      first_edge_(nodes_.size() + 1),
      edges_(std::move(edges)),
      global_nodes_(context.sum(owned_nodes())) {
  for (Index i = 0; i < owned_nodes(); ++i) first_edge_[i + 1] = first_edge_[i] + nodes_[i].degree;
  auto count = counts.begin();
  for_each_point(sites(), [&](const Point& site) { nodes_on_.owned()[site] = {0, *count++}; });
  renumber(nodes_on_.owned(), {}, 0);

  const TransferPlan halo = plan_halo(context.rank(), grid_.layout, nodes_on_.halo(), grid_.periodic);
  Exchange(context, halo, sizeof(Range)).run(nodes_on_);
  nodes_with_ghosts_ = renumber(nodes_on_.with_halo(), sites(), owned_nodes());
  ghost_plan_ = plan_ranges(halo, nodes_on_, nodes_on_);
}

void Graph::load(const Box& sites, const Point& factor, Block& block) const {
  block.nodes.clear();
  block.edges.clear();
  // Counting the nodes that are left out, a node's number in the block is its id less its site's shift.
  std::vector<Index> shifts;
  shifts.reserve(sites.volume());
  Index count = 0;
  for_each_point(sites, [&](const Point& site) {
    shifts.push_back(nodes_on(site).begin - count);
    count += nodes_on(site).size();
  });
  const View<const Index> shift = View<const Index>::dense(shifts.data(), sites);
  std::vector<int> number(count);

  for_each_point(sites, [&](const Point& site) {
    std::array<Index, kNoDirection + 1> first_id{};
    std::array<Index, kNoDirection + 1> first_inner{};
    for (Direction way = 0; way <= kNoDirection; ++way) {
      if (way != kNoDirection && way >= 2 * grid_.dimensions) continue;
      const Point other = step(site, way);
      first_id[way] = nodes_on(other).begin;
      first_inner[way] = sites.contains(other) ? first_id[way] - shift[other] : Block::kOutside;
    }
    for (Index id = nodes_on(site).begin; id < nodes_on(site).end; ++id) {
      if (nodes_[id].degree == 0) continue;
      number[id - shift[site]] = static_cast<int>(block.nodes.size());
      Block::Node& node = block.nodes.emplace_back();
      node.id = id;
      for (int a = 0; a < kAxes; ++a) node.place[a] = nodes_[id].place[a] >> (factor[a] - 1);
      node.ground = nodes_[id].ground;
      node.first_edge = std::ssize(block.edges);
      for (const Edge& edge : edges_of(id)) {
        Block::Edge& loaded = block.edges.emplace_back();
        loaded.conductance = edge.conductance;
        loaded.neighbour_id = first_id[edge.to_site] + edge.slot;
        loaded.inner =
            static_cast<int>(first_inner[edge.to_site] < 0 ? Block::kOutside : first_inner[edge.to_site] + edge.slot);
        loaded.to_site = edge.to_site;
        loaded.heading = edge.heading;
      }
      node.last_edge = std::ssize(block.edges);
    }
  });
  for (Block::Edge& edge : block.edges) {
    if (edge.inner != Block::kOutside) edge.inner = number[edge.inner];
  }
}

Graph::Moved Graph::moved(const Context& context, const NodeGrid& onto) const {
  Array<Range> edges_on(context, grid_.layout);
  for_each_point(sites(), [&](const Point& site) {
    edges_on.owned()[site] = {first_edge_[nodes_on(site).begin], first_edge_[nodes_on(site).end]};
  });
  MovedLists<Node> nodes = move_lists(context, nodes_on_, nodes_, onto.layout);
  MovedLists<Edge> edges = move_lists(context, edges_on, edges_, onto.layout);
  std::vector<Index> counts;
  for_each_point(nodes.ranges.box(), [&](const Point& site) { counts.push_back(nodes.ranges.owned()[site].size()); });
  return {Graph(context, onto, counts, std::move(nodes.entries), std::move(edges.entries)), std::move(nodes.plan)};
}

}  // namespace halotile::laplace
