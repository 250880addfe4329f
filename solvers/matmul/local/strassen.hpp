// Strassen's scheme: seven products of half the size instead of eight.
#pragma once

#include "solvers/matmul/local/tiles.hpp"

namespace halotile::matmul {

/// For a product with one target and no sums in its operands, and a recursion that is `fitted` to it. `staging` needs
/// the room that `strassen_bytes` gives.
template <class T, class K>
void multiply_strassen(const Crew& crew, const TiledProduct<T, K>& product, Recursion recursion, Room staging);

}  // namespace halotile::matmul
