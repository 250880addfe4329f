#pragma once

// Where the surfaces of electrodes cross the links. Both calls throw on this rank alone.

#include "solvers/laplace/problem/fixed_nodes.hpp"

namespace halotile::laplace {

/// Gives each owned free node that lies on an electrode's surface to that electrode, as `x < 0.5` or rounding leaves
/// such nodes out, and their links would have no length. Says whether there was one.
[[nodiscard]] bool hold_nodes_on_surfaces(const Scene& scene, const RowLists<Contact>& contacts, const Box& reach,
                                          RowTable<Label>& holders);

[[nodiscard]] RowLists<Cut> find_cuts(const Scene& scene, const RowLists<Contact>& contacts, const Box& reach);

}  // namespace halotile::laplace
