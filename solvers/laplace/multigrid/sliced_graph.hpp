#pragma once

#include <array>
#include <cstdint>

#include "halotile/memory.hpp"
#include "solvers/laplace/multigrid/graph.hpp"

namespace halotile::laplace {

/// A graph's operator, stored for speed: the nodes of a slice are padded to the same number of edges, so that they are
/// worked on together and no branch depends on a node's degree. The padding adds zeros, which changes no bit.
template <class T>
class SlicedGraph {
 public:
  static constexpr int kSlice = 8;
  using Values = std::array<T, kSlice>;

  SlicedGraph(const Context& context, const Graph& graph);

  [[nodiscard]] Index slices() const { return ground_.size(); }
  [[nodiscard]] const Values& inverse_diagonal(Index slice) const { return inverse_diagonal_[slice]; }

  /// A u on one slice. u has room for whole slices, and its ghosts are filled.
  [[nodiscard]] Values apply(Index slice, const T* u) const {
    const T* centre = u + slice * kSlice;
    Values sums;
    for (int i = 0; i < kSlice; ++i) sums[i] = ground_[slice][i] * centre[i];
    for (Index c = first_column_[slice]; c < first_column_[slice + 1]; ++c) {
      const Column& column = columns_[c];
#pragma omp simd
      for (int i = 0; i < kSlice; ++i) sums[i] += column.conductance[i] * (centre[i] - u[column.neighbour[i]]);
    }
    return sums;
  }

 private:
  // One edge of each node of a slice.
  struct Column {
    Values conductance;
    std::array<std::uint32_t, kSlice> neighbour;
  };

  Buffer<Values> ground_;
  Buffer<Values> inverse_diagonal_;
  Buffer<Index> first_column_;
  Buffer<Column> columns_;
};

template <class T>
SlicedGraph<T>::SlicedGraph(const Context& context, const Graph& graph)
    : ground_(ceil_div(graph.owned_nodes(), kSlice)),
      inverse_diagonal_(ground_.size()),
      first_column_(ground_.size() + 1) {
  const Index slices = ground_.size();
  for (Index node = 0; node < graph.owned_nodes(); ++node) {
    Index& width = first_column_[node / kSlice + 1];
    width = std::max<Index>(width, graph.node(node).degree);
  }
  for (Index slice = 0; slice < slices; ++slice) first_column_[slice + 1] += first_column_[slice];
  columns_ = Buffer<Column>(first_column_[slices]);

  const Index nodes_a_site = graph.owned_nodes() / std::max<Index>(graph.sites().volume(), 1);
  for_each_site(context, graph.sites(), nodes_a_site, [&](const Point& site, int /*thread*/) {
    const Range nodes = graph.nodes_on(site);
    for (Index node = nodes.begin; node < nodes.end; ++node) {
      const Index slice = node / kSlice;
      const Index lane = node % kSlice;
      const auto& ground = graph.node(node).ground;
      double diagonal = ground_[slice][lane] = static_cast<T>(ground[0] + ground[1] + ground[2]);
      Column* column = columns_.data() + first_column_[slice];
      for (const Graph::Edge& edge : graph.edges_of(node)) {
        diagonal += column->conductance[lane] = static_cast<T>(edge.conductance);
        (column++)->neighbour[lane] = static_cast<std::uint32_t>(graph.neighbour(site, edge));
      }
      inverse_diagonal_[slice][lane] = static_cast<T>(diagonal > 0 ? 1 / diagonal : 0);
    }
  });
}

}  // namespace halotile::laplace
