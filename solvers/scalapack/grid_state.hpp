#pragma once

#include <mpi.h>

#include "halotile/context.hpp"
#include "halotile/matmul.hpp"

namespace halotile::scalapack {

/// What halotile keeps for a BLACS grid, from its first product until the program releases the grid.
struct GridState {
  explicit GridState(MPI_Comm comm) : context(comm), multiplier(context) {}

  /// Collective over the grid.
  [[nodiscard]] static GridState& of(int blacs_context);

  Context context;
  matmul::Multiplier multiplier;
};

}  // namespace halotile::scalapack
