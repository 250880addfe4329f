#pragma once

// Refuses regions of which the grid would lose more than a tip. Both calls are collective, and throw InputError.

#include "solvers/laplace/problem/materials.hpp"

namespace halotile::laplace {

/// No material or fluid may lie in layers, or have slits, that pass between the cells' centres. `labels` has its halo.
void require_resolved_layers(const Scene& scene, const RowTable<CellLabels>& labels);

/// No region may have a wire or a speck far from all that the grid sees of it.
void require_no_strays(const Scene& scene);

}  // namespace halotile::laplace
