#pragma once

#include "halotile/laplace_options.hpp"
#include "solvers/laplace/operator/node_grid.hpp"
#include "solvers/laplace/problem/mesh.hpp"

namespace halotile::laplace {

/// The mesh's nodes, dealt to the options' process grid or else to the one that should be fastest. No MPI.
[[nodiscard]] NodeGrid decompose(const Mesh& mesh, const Options& options, int ranks);

}  // namespace halotile::laplace
