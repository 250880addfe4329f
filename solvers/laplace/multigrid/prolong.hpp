#pragma once

#include "halotile/view.hpp"
#include "solvers/laplace/multigrid/coarsen_graph.hpp"
#include "solvers/laplace/operator/stencil.hpp"

namespace halotile::laplace {

/// Adds to each unknown node the value of its coarse node: that of its block of `factor` nodes or, if there are
/// `parents`, the entry of `coarse` that it names.
template <class T>
struct AddParents {
  const Stencil<T>* stencil;
  View<const T> coarse;
  Point factor;
  View<const Parent> parents;
  View<T> fine;  ///< of an Array, whose rows are aligned and padded
};

/// On any box of owned nodes.
void add_parents(const AddParents<float>& loop, const Box& box);
void add_parents(const AddParents<double>& loop, const Box& box);

}  // namespace halotile::laplace
