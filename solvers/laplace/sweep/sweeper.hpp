#pragma once

// Weighted Jacobi sweeps, time-tiled: the Jacobi method and the multigrid smoother.

#include <functional>
#include <span>

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "solvers/laplace/operator/stencil.hpp"
#include "solvers/laplace/sweep/change.hpp"
#include "solvers/laplace/sweep/kernel.hpp"
#include "src/array/exchange.hpp"

namespace halotile::laplace {

/// Several sweeps, and what to do to the nodes while they are in cache.
template <class T>
struct Pass {
  /// Several threads call a hook at once, with denormals flushed, on disjoint boxes that cover the owned nodes.
  /// It must not throw. `u` spans the halo too, and `thread` is below Context::threads().
  using Hook = std::function<void(const Box& box, const View<T>& u, int thread)>;

  std::span<const double> weights;  ///< one for each sweep, at least one
  bool from_zero = false;           ///< start as if u were zero, without reading it; then there is no `before`
  bool measure = false;             ///< the last sweep's change; for double, and not for a sweep from zero
  /// May change the unknown nodes of the box before the first sweep reads them. The halo has been sent by then.
  Hook before{};
  /// May read the final values on the box grown by 1. Its corners lie at multiples of kChunk along x and of 2 along
  /// y and z, or on the faces of the owned box.
  Hook after{};
};

/// T is float or double. The result does not depend on the layout, the threads or the halo.
template <class T>
class Sweeper {
 public:
  /// Collective. It works on arrays with the halo `grid.halo(depth)`; the stencil must outlive it and cover
  /// `depth - 1`. One exchange feeds `depth` sweeps, of which `after` counts as one and a sweep from zero as none.
  Sweeper(const Context& context, const Stencil<T>& stencil, Index depth, HaloMode mode);

  /// Collective. Advances u, whose halo is undefined before and after. `spare` is scratch, and may trade its storage
  /// with u; the two must agree at nodes that are not unknown, halo included, and be zero there for a pass from zero.
  /// `rhs` covers a halo of `depth - 1`, or `depth` for a pass from zero, as the stencil then must. Returns this rank's
  /// change.
  Change run(const Pass<T>& pass, const RightHandSide<T>& rhs, Array<T>& u, Array<T>& spare);

  /// Fills the halo of such an array.
  [[nodiscard]] Exchange& exchange() { return exchange_; }

 private:
  const Context* context_;
  const Stencil<T>* stencil_;
  Index depth_;  // the most that a block may lag
  Exchange exchange_;
};

extern template class Sweeper<float>;
extern template class Sweeper<double>;

}  // namespace halotile::laplace
