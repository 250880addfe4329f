#pragma once

#include <optional>
#include <vector>

#include "solvers/laplace/multigrid/coarsen_graph.hpp"
#include "solvers/laplace/multigrid/level.hpp"
#include "solvers/laplace/sweep/sweeper.hpp"

namespace halotile::laplace {

/// A level with at most one node on each site. It does a V-cycle, with the transfers inside the smoother's tiles.
template <class T>
class LatticeLevel final : public Level<T> {
 public:
  struct Coarser {
    LevelPointer<T> level;
    Point factor{};
    std::optional<Array<Parent>> parents;  ///< if that level is a graph
  };

  /// Collective. The weights are those of the sweeps before, and again after, the coarse correction.
  LatticeLevel(const Context& context, const Network<T>& network, std::vector<double> weights, HaloMode mode,
               Coarser coarser);

  [[nodiscard]] const Stencil<T>& stencil() const { return stencil_; }

  View<T> rhs() override { return rhs_.owned(); }
  View<const T> solve() override { return solve_then({}); }
  /// `after` sees each part of the solution while it is in cache. This leaves rhs as it is.
  View<const T> solve_then(const typename Pass<T>::Hook& after);

 private:
  void restrict_residual(const Box& box, const View<const T>& u, const View<T>& coarse) const;
  void add_correction(const Box& box, const View<const T>& coarse, const View<T>& u) const;
  Box correct_shell(const View<const T>& coarse);

  std::vector<double> weights_;
  Stencil<T> stencil_;
  Sweeper<T> sweeper_;
  Array<T> rhs_;
  Array<T> u_;
  Array<T> spare_;
  Coarser coarser_;
};

extern template class LatticeLevel<float>;
extern template class LatticeLevel<double>;

}  // namespace halotile::laplace
