// The classical product within a rank: cuts it to fit the caches, packs what needs packing, and runs a task a tile.
#pragma once

#include "solvers/matmul/local/crew.hpp"
#include "solvers/matmul/local/half.hpp"
#include "solvers/matmul/local/pack.hpp"

namespace halotile::matmul {

/// A B, added to its targets, for entries of type T, in arithmetic K.
template <class T, class K>
struct TiledProduct {
  FactorSum<K> a;
  FactorSum<K> b;
  Dimensions size;
  Targets<T> c;
  Index chunk_depth;  ///< the most terms to sum in registers
  const Half* half = nullptr;
  Lookahead* lookahead = nullptr;  ///< only for a crew of one
};

/// Every entry is summed in the same order whatever the threads and the work space.
template <class T, class K>
void multiply_tiles(const Crew& crew, const TiledProduct<T, K>& product);

}  // namespace halotile::matmul
