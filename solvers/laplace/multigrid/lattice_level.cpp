#include "solvers/laplace/multigrid/lattice_level.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "solvers/laplace/multigrid/lattice.hpp"
#include "solvers/laplace/operator/apply.hpp"

#include "src/comm/denormals.hpp"

namespace halotile::laplace {
namespace {

// Adds each coarse value to the one or two fine ones that it stands for. Both rows start at the rank's first site.
template <class T>
void add_parents(const T* __restrict coarse, Index factor, Range xs, T* __restrict fine) {
  if (factor == 1) {
    for (Index x = xs.begin; x < xs.end; ++x) fine[x] += coarse[x];
    return;
  }
  if (xs.begin % 2 == 1) fine[xs.begin] += coarse[xs.begin / 2];
  for (Index i = (xs.begin + 1) / 2; i < xs.end / 2; ++i) {
    fine[2 * i] += coarse[i];
    fine[2 * i + 1] += coarse[i];
  }
  if (xs.end % 2 == 1) fine[xs.end - 1] += coarse[xs.end / 2];
}

}  // namespace

template <class T>
LatticeLevel<T>::LatticeLevel(const Context& context, const Network<T>& network, std::vector<double> weights,
                              HaloMode mode, Coarser coarser)
    : context_(&context),
      weights_(std::move(weights)),
      depth_(depth_for(std::ssize(weights_))),
      stencil_(context, network, depth_),
      sweeper_(context, stencil_, depth_, mode),
      rhs_(context, network.grid.layout, network.grid.halo(depth_)),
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
  if (box.empty()) return;
  const Index first = u_.box()[0].begin;
  const Range xs{box[0].begin - first, box[0].end - first};
  const Point& factor = coarser_.factor;
  for_each_point(Box::of({first, first + 1}, box[1], box[2]), [&](const Point& start) {
    T* values = &u[start];
    if (coarser_.parents) {
      const Parent* parents = &coarser_.parents->owned()[start];
      for (Index x = xs.begin; x < xs.end; ++x) values[x] += parents[x] == kNoParent ? 0 : coarse.data[parents[x]];
      return;
    }
    const T* parents = coarse.at(coarse.box[0].begin, start[1] >> (factor[1] - 1), start[2] >> (factor[2] - 1));
    const StencilRow<T>& row = stencil_.row(start[1], start[2]);
    for (const Run& run : row.runs) {
      const Range part = intersect(run.x, xs);
      if (part.empty()) continue;
      add_parents(parents, factor[0], part, values);
      if (run.form != Form::kGeneral) continue;
      for (Index x = part.begin; x < part.end; ++x) values[x] = row.inverse_diagonal[x] > 0 ? values[x] : 0;
    }
  });
}

// The nodes that go into other ranks' halos must be corrected before they are sent. Returns the rest.
template <class T>
Box LatticeLevel<T>::correct_shell(const View<const T>& coarse) {
  const FlushDenormals flush;
  const NodeGrid& grid = stencil_.grid();
  Box inside = u_.box();
  for (int a = grid.dimensions - 1; a >= 0; --a) {
    const Range all = inside[a];
    if (grid.periodic[a] || all.begin > 0) inside[a].begin = std::min(all.begin + depth_, all.end);
    if (grid.periodic[a] || all.end < u_.shape()[a]) inside[a].end = std::max(all.end - depth_, inside[a].begin);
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
