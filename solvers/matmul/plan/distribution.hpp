// Where the operands lie while a product runs.
#pragma once

#include <optional>
#include <vector>

#include "halotile/layout.hpp"
#include "halotile/matmul_plan.hpp"
#include "solvers/matmul/local/half.hpp"

namespace halotile::matmul {

struct Position {
  int row = 0;
  int column = 0;
  int layer = 0;
};

/// Of op(A), op(B) and C.
struct Layouts {
  Layout a;
  Layout b;
  Layout c;

  friend bool operator==(const Layouts&, const Layouts&) = default;
};

/// The rank at (row, column, layer) computes that row's and column's block of C, summed over that layer's share of k.
///
/// Its grid row holds the rows of A that it needs, split along k, and its grid column the columns of B. Each layer
/// holds only its own share of k. The finished block of C is spread over the layers by rows, or lies in the first.
struct Distribution {
  Grid grid;
  std::vector<int> ranks;  ///< by layer, row and column; empty for 0, 1, 2, ...
  Layouts layouts;

  [[nodiscard]] const AxisSplit& rows() const { return layouts.a.axis(1); }
  [[nodiscard]] const AxisSplit& columns() const { return layouts.b.axis(0); }
  [[nodiscard]] int rank_at(const Position& position) const;
  [[nodiscard]] std::optional<Position> position(int rank) const;

  /// The rows of a grid row's block of C that end up in a layer.
  [[nodiscard]] Range rows_kept(int row, int layer) const;

  /// What a rank computes of a symmetric product. Only for contiguous blocks.
  [[nodiscard]] Half half(const Position& position) const;
};

/// Where part `part` of `parts` starts. Unlike those of `even_share`, these cuts recur when `parts` is multiplied.
[[nodiscard]] constexpr Index nested_cut(Index extent, Index parts, Index part) {
  return extent / parts * part + ceil_div(extent % parts * part, parts);
}

/// In contiguous blocks, as even as they can be.
[[nodiscard]] Distribution even_distribution(const Problem& problem, const Grid& grid);

/// Three that leave C, A or B where it lies, and the others too if they line up with it.
[[nodiscard]] std::vector<Distribution> distributions_in_place(const Layouts& given);

/// A rectangle of a symmetric product that one rank computes and another needs transposed, in global indices.
struct Reflection {
  Range rows;
  Range columns;
  int peer = 0;
};

/// What a rank has to do to complete its block. Two ranks list what passes between them in the same order.
struct Reflections {
  std::vector<Reflection> computed;  ///< here, for `peer`, which may be this rank
  std::vector<Reflection> awaited;   ///< computed by another rank
  std::vector<Range> diagonal;       ///< squares whose lower triangle is computed here
};

[[nodiscard]] Reflections reflections(const Distribution& distribution, const Position& position);

}  // namespace halotile::matmul
