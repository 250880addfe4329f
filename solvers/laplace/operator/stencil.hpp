#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "halotile/context.hpp"
#include "solvers/laplace/operator/network.hpp"

namespace halotile::laplace {

/// How much of a stencil a kernel must load. Each form gives the same bits as the more general ones.
enum class Form : std::uint8_t {
  kNone,     ///< no unknown node
  kUnit,     ///< uniform, with every link exactly 1 and no ground
  kUniform,  ///< all unknown, with the same coefficients; the west link equals the east one
  kGeneral,
};

/// Nodes of one form. `x` counts from the rank's first owned node.
struct Run {
  Range x;
  Form form = Form::kGeneral;
  bool only_links = false;  ///< of a general run: every node is unknown, and its links make up its diagonal

  friend bool operator==(const Run&, const Run&) = default;
};

/// The coefficients of one row of nodes. Each pointer is at the first owned node, as in a RowTable.
template <class T>
struct StencilRow {
  /// The links to the previous and the next node along each axis; lower[0] is upper[0] - 1. No z in 2-D.
  std::array<const T*, kAxes> lower{};
  std::array<const T*, kAxes> upper{};
  const T* ground = nullptr;
  const std::uint8_t* unknown = nullptr;
  /// Zero at nodes that are not unknown, or that have neither a link nor ground.
  const T* inverse_diagonal = nullptr;
  /// In rising order, halo included. Nodes outside them are not unknown; so may be some in a general run.
  std::vector<Run> runs;
  /// The same for the owned nodes, in whole chunks: all of a chunk is general if its nodes differ.
  std::vector<Run> chunks;
};

/// A Network made ready for the kernels, on a rank's nodes and their halo. T is float or double.
template <class T>
class Stencil {
 public:
  /// Collective. It covers the nodes up to `depth` away from the owned ones, along axes that have neighbours.
  Stencil(const Context& context, const Network<T>& network, Index depth);

  [[nodiscard]] const NodeGrid& grid() const { return grid_; }
  [[nodiscard]] const Box& owned() const { return owned_; }
  /// The nodes that it covers; those outside the grid are not unknown.
  [[nodiscard]] const Box& box() const { return box_; }
  [[nodiscard]] const StencilRow<T>& row(Index y, Index z) const { return rows_[groups_.of(y, z)]; }
  /// Which rows have the same StencilRow.
  [[nodiscard]] const RowGroups& groups() const { return groups_; }
  /// Which rows a kernel can take together: they have the same StencilRow, or the same runs, all of them general.
  [[nodiscard]] const RowGroups& patterns() const { return patterns_ ? *patterns_ : groups_; }

 private:
  NodeGrid grid_;
  Box owned_;
  Box box_;
  std::array<RowTable<T>, kAxes> link_;
  RowTable<T> ground_;
  RowTable<std::uint8_t> unknown_;
  std::shared_ptr<RowPool> inverse_diagonals_;
  RowGroups groups_;
  std::optional<RowGroups> patterns_;  // unless they are the groups
  std::vector<StencilRow<T>> rows_;
};

extern template class Stencil<float>;
extern template class Stencil<double>;

}  // namespace halotile::laplace
