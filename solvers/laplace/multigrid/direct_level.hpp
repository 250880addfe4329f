#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "solvers/laplace/multigrid/graph.hpp"
#include "solvers/laplace/multigrid/level.hpp"

namespace halotile::laplace {

/// The coarsest level: a small graph on one rank, solved by elimination.
///
/// It works on conductances and never subtracts (as Grassmann, Taksar and Heyman do), so it is accurate at any
/// contrast, and the last node of a floating piece has a pivot of exactly zero. Such a piece's net source,
/// which only rounding gives it, is taken out evenly, and its mean is zero.
template <class T>
class DirectLevel final : public Level<T> {
 public:
  explicit DirectLevel(const Graph& graph)
      : nodes_(graph.owned_nodes()), links_(nodes_ * nodes_), inverse_pivots_(nodes_), work_(nodes_), values_(nodes_) {
    std::vector<double> ground(nodes_);
    for_each_point(graph.sites(), [&](const Point& site) {
      for (Index node = graph.nodes_on(site).begin; node < graph.nodes_on(site).end; ++node) {
        ground[node] = std::accumulate(graph.node(node).ground.begin(), graph.node(node).ground.end(), 0.0);
        for (const Graph::Edge& edge : graph.edges_of(node)) {
          Point other = step(site, edge.to_site);
          for (int a = 0; a < kAxes; ++a) other[a] = wrap(other[a], graph.sites()[a].end);
          row(node)[graph.nodes_on(other).begin + edge.slot] += edge.conductance;
        }
      }
    });
    for (Index k = 0; k < nodes_; ++k) {
      const double pivot = std::accumulate(row(k) + k + 1, row(k) + nodes_, ground[k]);
      inverse_pivots_[k] = pivot > 0 ? 1 / pivot : 0;
      for (Index i = k + 1; i < nodes_; ++i) {
        const double share = row(k)[i] * inverse_pivots_[k];
        if (share == 0) continue;
        ground[i] += share * ground[k];
        for (Index j = i + 1; j < nodes_; ++j) row(i)[j] += share * row(k)[j];
      }
    }
    find_floating_pieces();
  }

  View<T> rhs() override { return View<T>::dense(values_.data(), line_of(nodes_)); }

  View<const T> solve() override {
    std::copy(values_.begin(), values_.end(), work_.begin());
    remove_floating_means();
    for (Index k = 0; k < nodes_; ++k) {
      const double passed_on = work_[k] * inverse_pivots_[k];
      for (Index i = k + 1; i < nodes_; ++i) work_[i] += row(k)[i] * passed_on;
    }
    for (Index k = nodes_ - 1; k >= 0; --k) {
      work_[k] =
          inverse_pivots_[k] * std::inner_product(row(k) + k + 1, row(k) + nodes_, work_.data() + k + 1, work_[k]);
    }
    remove_floating_means();
    std::copy(work_.begin(), work_.end(), values_.begin());
    return rhs();
  }

 private:
  [[nodiscard]] double* row(Index node) { return links_.data() + node * nodes_; }

  // Elimination leaves each node a link to a later one of its piece, up to the last.
  void find_floating_pieces() {
    std::vector<Index> piece(nodes_, -1);
    for (Index k = nodes_ - 1; k >= 0; --k) {
      const Index next = std::find_if(row(k) + k + 1, row(k) + nodes_, [](double link) { return link > 0; }) - row(k);
      if (next < nodes_) piece[k] = piece[next];
      if (inverse_pivots_[k] == 0) {
        piece[k] = std::ssize(floating_);
        floating_.emplace_back();
      }
      if (piece[k] >= 0) floating_[piece[k]].push_back(k);
    }
  }

  void remove_floating_means() {
    for (const std::vector<Index>& piece : floating_) {
      double sum = 0;
      for (const Index node : piece) sum += work_[node];
      for (const Index node : piece) work_[node] -= sum / static_cast<double>(piece.size());
    }
  }

  Index nodes_;
  std::vector<double> links_;  // only those to later nodes are used
  std::vector<double> inverse_pivots_;
  std::vector<std::vector<Index>> floating_;
  std::vector<double> work_;
  std::vector<T> values_;
};

}  // namespace halotile::laplace
