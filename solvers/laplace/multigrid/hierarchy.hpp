#pragma once

#include <memory>

#include "solvers/laplace/multigrid/lattice_level.hpp"
#include "solvers/laplace/operator/network.hpp"

namespace halotile::laplace {

/// Collective. The finest level of the preconditioner, with all the others. Levels are lattices as long as each block
/// makes one aggregate, then graphs. None depends on the layout, though each lies on as many ranks as it keeps busy.
template <class T>
[[nodiscard]] std::unique_ptr<LatticeLevel<T>> build_levels(const Context& context, const System& system,
                                                            HaloMode mode);

}  // namespace halotile::laplace
