#pragma once

#include "solvers/laplace/problem/fixed_nodes.hpp"
#include "solvers/laplace/problem/materials.hpp"

namespace halotile::laplace {

/// The integral of the source over each owned node's volume, times `scale`. Throws on this rank alone.
[[nodiscard]] RowTable<double> source_table(const Scene& scene, const Materials& materials, double scale);

/// Collective. By label, the source in the nodes that a rule holds; for label 0, that in all nodes.
[[nodiscard]] std::vector<double> sum_sources(const Scene& scene, const FixedNodes& fixed,
                                              const RowTable<double>& source);

}  // namespace halotile::laplace
