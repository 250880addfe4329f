#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "halotile/array.hpp"
#include "solvers/laplace/multigrid/block.hpp"
#include "solvers/laplace/operator/node_grid.hpp"
#include "src/layout/transfer_plan.hpp"

namespace halotile::laplace {

/// The operator of a level with any number of nodes on each site. A rank numbers its nodes site by site, and then its
/// ghosts: the nodes on the sites around its box. Nothing that is stored depends on that numbering.
class Graph {
 public:
  struct Edge {
    double conductance;
    std::int32_t slot;  ///< the neighbour's number among the nodes of its site
    Direction to_site;
    Direction heading;  ///< see Block::Edge
  };
  struct Node {
    std::array<double, kAxes> ground;  ///< by the axis along which it lies
    Place place;
    std::int32_t degree;
  };

  /// Collective. `counts` has the number of nodes on each owned site, x fastest; `edges` has each node's in turn.
  Graph(const Context& context, NodeGrid grid, std::span<const Index> counts, CountedVector<Node> nodes,
        CountedVector<Edge> edges);

  [[nodiscard]] const NodeGrid& grid() const { return grid_; }
  [[nodiscard]] const Box& sites() const { return nodes_on_.box(); }
  [[nodiscard]] Index owned_nodes() const { return std::ssize(nodes_); }
  [[nodiscard]] Index nodes_with_ghosts() const { return nodes_with_ghosts_; }
  [[nodiscard]] Index global_nodes() const { return global_nodes_; }
  /// Fills the ghosts of an array with one entry a node.
  [[nodiscard]] const TransferPlan& ghost_plan() const { return ghost_plan_; }

  /// For an owned site, or one next to it.
  [[nodiscard]] Range nodes_on(const Point& site) const { return nodes_on_.owned()[site]; }
  [[nodiscard]] const Node& node(Index node) const { return nodes_[node]; }
  [[nodiscard]] std::span<const Edge> edges_of(Index node) const {
    return {edges_.data() + first_edge_[node], edges_.data() + first_edge_[node + 1]};
  }

  [[nodiscard]] Index neighbour(const Point& site, const Edge& edge) const {
    return nodes_on(step(site, edge.to_site)).begin + edge.slot;
  }

  /// Reads the nodes of some sites, for a level whose places are `factor` times as far apart. A node's id is its
  /// number. Nodes without an edge are left to the smoother.
  void load(const Box& sites, const Point& factor, Block& block) const;

  struct Moved;
  /// Collective. The same graph on other ranks.
  [[nodiscard]] Moved moved(const Context& context, const NodeGrid& onto) const;

 private:
  NodeGrid grid_;
  Array<Range> nodes_on_;
  CountedVector<Node> nodes_;
  CountedVector<Index> first_edge_;
  CountedVector<Edge> edges_;
  Index nodes_with_ghosts_ = 0;
  Index global_nodes_ = 0;
  TransferPlan ghost_plan_;
};

struct Graph::Moved {
  Graph graph;
  TransferPlan plan;  ///< takes an array with one entry a node there
};

/// Calls `visit(site, thread)` for each site of the box. Each thread takes one stretch of sites, in order.
template <class Visit>
void for_each_site(const Context& context, const Box& box, Index nodes_a_site, const Visit& visit) {
  constexpr Index kNodesWorthAThread = 1024;
  const Point shape = box.shape();
  const auto visit_share = [&](Range share, int thread) {
    Point site{box[0].begin + share.begin % shape[0], box[1].begin + share.begin / shape[0] % shape[1],
               box[2].begin + share.begin / shape[0] / shape[1]};
    for (Index i = share.begin; i < share.end; ++i) {
      visit(site, thread);
      for (int a = 0; a < kAxes && ++site[a] == box[a].end; ++a) site[a] = box[a].begin;
    }
  };
  context.parallel_for(box.volume(), visit_share, kNodesWorthAThread / std::max<Index>(nodes_a_site, 1));
}

}  // namespace halotile::laplace
