#pragma once

#include "solvers/matmul/local/crew.hpp"
#include "solvers/matmul/plan/distribution.hpp"

namespace halotile::matmul {

/// Collective over a layer. Completes this rank's block of a symmetric or Hermitian matrix, of which `Half` has been
/// computed. `room` holds the messages: a block's worth, if the layer has more than one rank.
template <class T>
void reflect(const Crew& crew, const Distribution& distribution, const Position& position, Strided<T> block,
             bool hermitian, Room room);

}  // namespace halotile::matmul
