#pragma once

// A piece without a fixed node or ground has a solution only if its sources sum to zero, and then only up to a
// constant. Both calls are collective.

#include "solvers/laplace/problem/pieces.hpp"

namespace halotile::laplace {

/// Takes each piece's net source out of `rhs`, evenly by volume, and returns the sum of what it took.
/// Throws InputError if that is more than discretisation error explains; `unit` turns rhs into the user's units.
[[nodiscard]] double remove_net_sources(const Scene& scene, const Materials& materials, const FloatingPieces& pieces,
                                        RowTable<double>& rhs, double unit);

/// Shifts each piece so that its mean over its volume is zero.
void remove_means(const Context& context, const Materials& materials, const FloatingPieces& pieces, View<double> u);

}  // namespace halotile::laplace
