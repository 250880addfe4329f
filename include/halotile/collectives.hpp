#pragma once

// The choices of how ranks sum and exchange their data.

namespace halotile {

enum class ReduceMode {
  kAuto,  ///< the tree
  kMpi,   ///< MPI_Reduce, which adds in an order of its own
  kTree,  ///< a pipelined spanning tree, which adds in an order fixed by the rank count and the arity
};

struct ReduceOptions {
  ReduceMode mode = ReduceMode::kAuto;
  int tree_arity = 2;  ///< how many children a rank has at most; 1 makes a chain
};

/// The way that data takes when every rank may have some for every other, on any number P of ranks.
enum class AllToAll {
  kAuto,       ///< direct, or the mesh where that saves many tiny messages
  kDirect,     ///< up to P - 1 messages a rank
  kMesh,       ///< along a row, then along a column: about 2 sqrt(P) bundles a rank
  kHypercube,  ///< along one dimension after the other: about log2(P) bundles a rank
};

}  // namespace halotile
