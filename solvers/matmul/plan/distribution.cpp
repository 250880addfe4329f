#include "solvers/matmul/plan/distribution.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace halotile::matmul {
namespace {

AxisSplit nested_blocks(Index extent, int parts) {
  std::vector<Index> cuts(parts + 1);
  for (int part = 0; part <= parts; ++part) cuts[part] = nested_cut(extent, parts, part);
  return AxisSplit::at(std::move(cuts));
}

template <class RankAt>
Layout matrix_layout(const AxisSplit& rows, const AxisSplit& columns, const RankAt& rank_at) {
  std::vector<int> ranks;
  for (int i = 0; i < rows.parts(); ++i) {
    for (int j = 0; j < columns.parts(); ++j) ranks.push_back(rank_at(i, j));
  }
  return Layout::matrix(rows, columns, std::move(ranks));
}

// The splits of k and of C's rows have as many parts in each layer.
struct Splits {
  AxisSplit rows;
  AxisSplit columns;
  AxisSplit depth_of_a;
  AxisSplit depth_of_b;
  AxisSplit rows_of_c;
};

Distribution distribute(const Grid& grid, std::vector<int> ranks, const Splits& splits) {
  Distribution result{grid, std::move(ranks), {}};
  const int a_homes = splits.depth_of_a.parts() / grid.layers;
  const int b_homes = splits.depth_of_b.parts() / grid.layers;
  const int c_homes = splits.rows_of_c.parts() / grid.rows;
  result.layouts = {matrix_layout(splits.rows, splits.depth_of_a,
                                  [&](int i, int p) {
                                    return result.rank_at({i, p % a_homes, p / a_homes});
                                  }),
                    matrix_layout(splits.depth_of_b, splits.columns,
                                  [&](int p, int j) {
                                    return result.rank_at({p % b_homes, j, p / b_homes});
                                  }),
                    matrix_layout(splits.rows_of_c, splits.columns, [&](int i, int j) {
                      return result.rank_at({i / c_homes, j, i % c_homes});
                    })};
  return result;
}

std::vector<int> ranks_row_by_row(const Layout& layout) {
  std::vector<int> ranks;
  for (int i = 0; i < layout.grid()[1]; ++i) {
    for (int j = 0; j < layout.grid()[0]; ++j) ranks.push_back(layout.rank_at({j, i, 0}));
  }
  return ranks;
}

// The pieces of `range` between the cuts of the rows, the columns and the squares.
std::vector<Range> cells_of(Range range, const Distribution& distribution, Index side) {
  const auto end_of_part = [](const AxisSplit& split, Index i) { return split.range(split.locate(i).part).end; };
  std::vector<Range> cells;
  for (Index i = range.begin; i < range.end; i = cells.back().end) {
    cells.push_back({i, std::min({round_up(i + 1, side), end_of_part(distribution.rows(), i),
                                  end_of_part(distribution.columns(), i)})});
  }
  return cells;
}

}  // namespace

int Distribution::rank_at(const Position& position) const {
  const int index = (position.layer * grid.rows + position.row) * grid.columns + position.column;
  return ranks.empty() ? index : ranks[index];
}

std::optional<Position> Distribution::position(int rank) const {
  const int index = ranks.empty() ? rank : static_cast<int>(std::ranges::find(ranks, rank) - ranks.begin());
  if (index >= grid.ranks()) return std::nullopt;
  return Position{index / grid.columns % grid.rows, index % grid.columns, index / grid.columns / grid.rows};
}

Range Distribution::rows_kept(int row, int layer) const {
  const AxisSplit& kept = layouts.c.axis(1);
  if (kept.parts() == grid.rows) return {0, layer == 0 ? rows().count(row) : 0};
  const Range range = kept.range(row * grid.layers + layer);
  return {range.begin - rows().range(row).begin, range.end - rows().range(row).begin};
}

Half Distribution::half(const Position& position) const {
  // A block with an even number of squares each way is half computed. Failing that, one with many nearly is.
  const Index squares = grid.rows * grid.columns == 1 ? 1
                                                      : std::min(2 * std::lcm<Index>(grid.rows, grid.columns),
                                                                 Index{8} * std::max(grid.rows, grid.columns));
  return {std::max<Index>(ceil_div(rows().extent(), squares), 1), rows().range(position.row).begin,
          columns().range(position.column).begin};
}

Distribution even_distribution(const Problem& problem, const Grid& grid) {
  return distribute(
      grid, {},
      {nested_blocks(problem.m, grid.rows), nested_blocks(problem.n, grid.columns),
       nested_blocks(problem.k, grid.columns * grid.layers), nested_blocks(problem.k, grid.rows * grid.layers),
       nested_blocks(problem.m, grid.rows * grid.layers)});
}

std::vector<Distribution> distributions_in_place(const Layouts& given) {
  const auto& [a, b, c] = given;
  const AxisSplit all_rows = AxisSplit::blocks(c.rows(), 1);
  const AxisSplit all_columns = AxisSplit::blocks(c.columns(), 1);
  const auto in_parts = [](const AxisSplit& depth, int parts) {
    return depth.parts() == parts ? depth : nested_blocks(depth.extent(), parts);
  };
  return {
      distribute({c.grid()[1], c.grid()[0], 1}, ranks_row_by_row(c),
                 {c.axis(1), c.axis(0), in_parts(a.axis(0), c.grid()[0]), in_parts(b.axis(1), c.grid()[1]), c.axis(1)}),
      distribute({a.grid()[1], 1, a.grid()[0]}, ranks_row_by_row(a.transposed()),
                 {a.axis(1), all_columns, a.axis(0), a.axis(0), a.axis(1)}),
      distribute({1, b.grid()[0], b.grid()[1]}, ranks_row_by_row(b),
                 {all_rows, b.axis(0), b.axis(1), b.axis(1), all_rows})};
}

Reflections reflections(const Distribution& distribution, const Position& position) {
  const Index side = distribution.half(position).side;
  const std::vector<Range> rows = cells_of(distribution.rows().range(position.row), distribution, side);
  const std::vector<Range> columns = cells_of(distribution.columns().range(position.column), distribution, side);
  const auto owner = [&](Range i, Range j) {
    return distribution.rank_at(
        {distribution.rows().locate(i.begin).part, distribution.columns().locate(j.begin).part, position.layer});
  };
  const auto is_computed = [&](Range i, Range j) {
    return i.begin / side == j.begin / side ? i.begin > j.begin : Half::has_square(i.begin / side, j.begin / side);
  };

  Reflections result;
  for (const Range i : rows) {
    for (const Range j : columns) {
      if (i == j) result.diagonal.push_back(i);
      if (is_computed(i, j)) result.computed.push_back({i, j, owner(j, i)});
    }
  }
  for (const Range j : columns) {
    for (const Range i : rows) {
      if (is_computed(j, i) && owner(j, i) != distribution.rank_at(position))
        result.awaited.push_back({j, i, owner(j, i)});
    }
  }
  return result;
}

}  // namespace halotile::matmul
