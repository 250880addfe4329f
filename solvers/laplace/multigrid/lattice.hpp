#pragma once

#include <array>
#include <optional>
#include <vector>

#include "solvers/laplace/multigrid/block.hpp"
#include "solvers/laplace/multigrid/coarsening.hpp"
#include "solvers/laplace/operator/network.hpp"

namespace halotile::laplace {

/// The operator of a level with at most one node on each site.
template <class T>
struct Lattice : Network<T> {
  /// `ground` by the axis along which it lies. The finest level has none: see LatticeBlocks.
  std::optional<std::array<RowTable<T>, kAxes>> ground_along;
};

/// The system's operator in the precision of the preconditioner.
template <class T>
[[nodiscard]] Lattice<T> finest_lattice(const Context& context, const Network<double>& network);

/// Collective. The same operator on other ranks.
template <class T>
[[nodiscard]] Lattice<T> moved(const Context& context, const Lattice<T>& lattice, const NodeGrid& onto);

/// Reads a lattice block by block. A link to a fixed node becomes ground along its axis; other ground of the finest
/// level lies along the axes on which the node is at a surface.
template <class T>
class LatticeBlocks {
 public:
  /// Collective. The lattice and the blocking must outlive it.
  LatticeBlocks(const Context& context, const Lattice<T>& lattice, const Blocking& blocking);

  [[nodiscard]] const Blocking& blocking() const { return *blocking_; }
  [[nodiscard]] Box sites_of(const Point& block) const { return blocking_->sites_of(block, owned_); }

  /// The stored rows that the blocks of one row are read from.
  void list_rows(const Box& sites, std::vector<const void*>& list) const;
  /// For each x of the rank's box, whether any of those rows differs from `distance` sites before.
  void mark_changes(const Box& sites, Index distance, std::vector<std::uint8_t>& changed) const;

  /// A node's id is its index in an array with these strides, counted from the first owned node.
  void load(const Box& sites, const Point& strides, Block& block) const;

 private:
  // The links of a row's nodes in one direction, and whether they lead to unknown nodes; both by the node's own x.
  struct Side {
    const T* link;
    const std::uint8_t* unknown;
  };

  [[nodiscard]] std::array<Side, kNoDirection> sides_of(Index y, Index z) const;
  template <class Visit>
  void for_each_row(const Box& sites, const Visit& visit) const;
  [[nodiscard]] std::array<double, kAxes> own_ground(const Point& site) const;

  const Lattice<T>* lattice_;
  const Blocking* blocking_;
  int dimensions_;
  Box owned_;
  std::array<RowTable<T>, kAxes> link_;
  RowTable<std::uint8_t> unknown_;
};

/// What the coarse equations are multiplied by, so that in one material the links stay 1.
[[nodiscard]] inline double coarse_scale(const Point& factor) { return 4.0 / static_cast<double>(product(factor)); }

/// Collective. The next level, if every block makes a single aggregate and nearly all are even.
template <class T>
[[nodiscard]] std::optional<Lattice<T>> coarsen_to_lattice(const Context& context, const LatticeBlocks<T>& fine);

}  // namespace halotile::laplace
