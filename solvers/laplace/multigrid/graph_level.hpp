#pragma once

#include <array>
#include <vector>

#include "solvers/laplace/multigrid/coarsen_graph.hpp"
#include "solvers/laplace/multigrid/level.hpp"
#include "solvers/laplace/multigrid/sliced_graph.hpp"

namespace halotile::laplace {

/// A level with any number of nodes on each site. It does a V-cycle or, as a K-cycle, two steps of conjugate
/// gradients with one V-cycle each, which makes up for coarse operators that are too stiff or too soft.
template <class T>
class GraphLevel final : public Level<T> {
 public:
  GraphLevel(const Context& context, const Graph& graph, std::vector<double> weights, bool k_cycle);
  /// Completes the level. It comes later so that the graph can be freed before the coarser ones are built.
  void attach(LevelPointer<T> coarser, Buffer<Parent> parents);

  View<T> rhs() override { return View<T>::dense(rhs_.data(), line_of(nodes_)); }
  View<const T> solve() override;

 private:
  static constexpr int kSlice = SlicedGraph<T>::kSlice;

  template <class Visit>
  void for_each_slice(const Visit& visit) const;
  void fill_ghosts(Buffer<T>& values);
  void sweep(double weight);
  void restrict_residual();
  void v_cycle();
  std::array<double, 3> products(bool with_first_step);

  const Context* context_;
  Index nodes_;
  bool shared_;  // by several ranks
  std::vector<double> weights_;
  SlicedGraph<T> operator_;
  Exchange ghosts_;
  Buffer<T> rhs_;
  Buffer<T> u_;
  Buffer<T> spare_;
  bool k_cycle_;
  Buffer<T> first_step_;
  LevelPointer<T> coarser_;
  Buffer<Parent> parents_;
  Buffer<Parent> first_child_;
  Buffer<Parent> children_;
};

extern template class GraphLevel<float>;
extern template class GraphLevel<double>;

}  // namespace halotile::laplace
