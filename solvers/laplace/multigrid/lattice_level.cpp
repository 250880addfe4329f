#include "solvers/laplace/multigrid/lattice_level.hpp"

#include <algorithm>
#include <utility>

#include "solvers/laplace/multigrid/lattice.hpp"
#include "solvers/laplace/multigrid/prolong.hpp"
#include "solvers/laplace/operator/apply.hpp"
#include "src/comm/denormals.hpp"

namespace halotile::laplace {

template <class T>
LatticeLevel<T>::LatticeLevel(const Context& context, const Network<T>& network, std::vector<double> weights,
                              HaloMode mode, Coarser coarser)
    : weights_(std::move(weights)),
      stencil_(context, network, kLatticeHaloDepth),
      sweeper_(context, stencil_, kLatticeHaloDepth, mode),
      rhs_(context, network.grid.layout, network.grid.halo(kLatticeHaloDepth)),
      u_(context, network.grid.layout, rhs_.halo()),
      spare_(context, network.grid.layout, rhs_.halo()),
      coarser_(std::move(coarser)) {}

template <class T>
View<const T> LatticeLevel<T>::solve_then(const typename Pass<T>::Hook& after) {
  const View<T> coarse_rhs = coarser_.level->rhs();
  if (coarser_.parents) std::fill_n(coarse_rhs.data, coarse_rhs.box.volume(), 0);
  sweeper_.exchange().run(rhs_);
  const auto restrict = [&](const Box& box, const View<T>& u, int /*thread*/) {
    restrict_residual(box, u, coarse_rhs);
  };
  sweeper_.run({.weights = weights_, .from_zero = true, .after = restrict}, rhs_, u_, spare_);

  const View<const T> correction = coarser_.level->solve();

  const Box inside = correct_shell(correction);
  const auto correct = [&](const Box& box, const View<T>& u, int /*thread*/) {
    add_correction(intersect(box, inside), correction, u);
  };
  sweeper_.run({.weights = weights_, .before = correct, .after = after}, rhs_, u_, spare_);
  return u_.owned();
}

template <class T>
void LatticeLevel<T>::restrict_residual(const Box& box, const View<const T>& u, const View<T>& coarse) const {
  const View<const Parent> parents = coarser_.parents ? coarser_.parents->owned() : View<const Parent>{};
  const auto scale = static_cast<T>(coarse_scale(coarser_.factor));
  run_loop(RestrictResidual<T>{&stencil_, rhs_.owned(), u, coarser_.factor, scale, parents, coarse}, box);
}

template <class T>
void LatticeLevel<T>::add_correction(const Box& box, const View<const T>& coarse, const View<T>& u) const {
  const View<const Parent> parents = coarser_.parents ? coarser_.parents->owned() : View<const Parent>{};
  add_parents(AddParents<T>{&stencil_, coarse, coarser_.factor, parents, u}, box);
}

// The nodes that go into other ranks' halos must be corrected before they are sent. Returns the rest.
template <class T>
Box LatticeLevel<T>::correct_shell(const View<const T>& coarse) {
  const FlushDenormals flush;
  const NodeGrid& grid = stencil_.grid();
  Box inside = u_.box();
  for (int a = grid.dimensions - 1; a >= 0; --a) {
    const Range all = inside[a];
    const auto [below, above] = grid.has_neighbours(a, all);
    if (below) inside[a].begin = std::min(all.begin + kLatticeHaloDepth, all.end);
    if (above) inside[a].end = std::max(all.end - kLatticeHaloDepth, inside[a].begin);
    for (const Range layers : {Range{all.begin, inside[a].begin}, Range{inside[a].end, all.end}}) {
      Box slab = inside;
      slab[a] = layers;
      add_correction(slab, coarse, u_.owned());
    }
  }
  return inside;
}

template class LatticeLevel<float>;
template class LatticeLevel<double>;

}  // namespace halotile::laplace
