#include "solvers/scalapack/call.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <utility>

namespace halotile::scalapack {
namespace {

std::optional<Operand> read_operand(const MatrixArguments& arguments, Index rows, Index columns) {
  const int letter = std::toupper(static_cast<unsigned char>(arguments.transpose));
  const std::optional<Descriptor> matrix = Descriptor::read(arguments.descriptor);
  if (!matrix || (letter != 'N' && letter != 'T' && letter != 'C')) return std::nullopt;
  const Operand operand{*matrix,
                        arguments.first_row - Index{1},
                        arguments.first_column - Index{1},
                        {.transpose = letter != 'N', .conjugate = letter == 'C'}};
  if (operand.op.transpose) std::swap(rows, columns);
  const auto fits = [](Index first, Index count, Index extent) { return first >= 0 && first + count <= extent; };
  const bool inside =
      fits(operand.first_row, rows, matrix->rows.extent) && fits(operand.first_column, columns, matrix->columns.extent);
  return inside ? std::optional(operand) : std::nullopt;
}

// Where the surplus ends, along the operand's rows and along its columns.
std::pair<Index, Index> surplus_ends(const Operand& operand) {
  const Index row = operand.matrix.rows.surplus() - operand.first_row;
  const Index column = operand.matrix.columns.surplus() - operand.first_column;
  return operand.op.transpose ? std::pair(column, row) : std::pair(row, column);
}

// Ranges of at most `longest` indices that cover [0, extent) and reach across none of the cuts.
std::vector<Range> cut_up(Index extent, Index longest, std::set<Index> cuts) {
  for (Index cut = longest; cut < extent; cut += longest) cuts.insert(cut);
  cuts.insert(extent);
  std::vector<Range> ranges;
  for (const Index cut : cuts) {
    if (cut > 0 && cut <= extent) ranges.push_back({ranges.empty() ? 0 : ranges.back().end, cut});
  }
  return ranges;
}

}  // namespace

std::optional<Call> Call::read(int m, int n, int k, const MatrixArguments& a, const MatrixArguments& b,
                               const MatrixArguments& c) {
  if (std::min({m, n, k}) <= 0) return std::nullopt;
  const std::array operands{read_operand(a, m, k), read_operand(b, k, n), read_operand(c, m, n)};
  for (const std::optional<Operand>& operand : operands) {
    if (!operand || operand->matrix.blacs_context != operands[0]->matrix.blacs_context) return std::nullopt;
  }
  return Call{m, n, k, *operands[0], *operands[1], *operands[2]};
}

std::vector<Piece> Call::pieces(Index entries) const {
  std::array size{m, n, k};
  while (std::max({size[0] * size[1], size[0] * size[2], size[1] * size[2]}) > entries) {
    Index& longest = *std::max_element(size.begin(), size.end());
    longest = ceil_div(longest, 2);
  }
  const auto [a_m, a_k] = surplus_ends(a);
  const auto [b_k, b_n] = surplus_ends(b);
  const auto [c_m, c_n] = surplus_ends(c);
  std::vector<Piece> pieces;
  for (const Range& along_m : cut_up(m, size[0], {a_m, c_m})) {
    for (const Range& along_n : cut_up(n, size[1], {b_n, c_n})) {
      for (const Range& along_k : cut_up(k, size[2], {a_k, b_k})) pieces.push_back({along_m, along_n, along_k});
    }
  }
  return pieces;
}

}  // namespace halotile::scalapack
