#include "io/job/row_evaluator.hpp"

#include <algorithm>
#include <cstring>

namespace halotile::io {
namespace {

/// Over all steps. Longer rows go in pieces, which bounds the memory but forgoes reuse between rows.
constexpr std::size_t kMostValuesKept = std::size_t{1} << 18;
constexpr std::size_t kShortestPiece = 64;

}  // namespace

void RowEvaluator::switch_to(const Expression& expression) {
  steps_ = expression.steps();
  rows_.resize(steps_.size());
  for (Row& row : rows_) row.values.clear();
  longest_piece_ = std::max(kShortestPiece, kMostValuesKept / steps_.size());
}

void RowEvaluator::evaluate(std::span<const std::span<const double>> variables, std::span<double> out) {
  for (std::size_t start = 0; start < out.size(); start += longest_piece_) {
    evaluate_piece(variables, start, out.subspan(start, std::min(longest_piece_, out.size() - start)));
  }
}

void RowEvaluator::evaluate_piece(std::span<const std::span<const double>> variables, std::size_t start,
                                  std::span<double> out) {
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Expression::Step& step = steps_[i];
    if (step.operation != nullptr) {
      update(step, rows_[i], out.size());
    } else if (step.variable) {
      const std::span<const double> values = variables[*step.variable];
      load(values.size() == 1 ? values : values.subspan(start, out.size()), rows_[i]);
    } else {
      load({&step.constant, 1}, rows_[i]);
    }
  }
  std::copy_n(spread(rows_.back(), out.size()), out.size(), out.begin());
}

void RowEvaluator::load(std::span<const double> values, Row& row) {
  const bool uniform = values.size() == 1;
  const bool same_shape = uniform ? row.uniform && !row.values.empty() : row.values.size() == values.size();
  row.changed =
      !same_shape || row.uniform != uniform || std::memcmp(row.values.data(), values.data(), values.size_bytes()) != 0;
  row.uniform = uniform;
  if (row.changed) row.values.assign(values.begin(), values.end());
}

void RowEvaluator::update(const Expression::Step& step, Row& row, std::size_t count) {
  const auto operands = std::span(step.operands).first(static_cast<std::size_t>(step.operation->arity));
  row.changed = std::ranges::any_of(operands, [&](std::size_t i) { return rows_[i].changed; });
  if (!row.changed) return;
  row.uniform = std::ranges::all_of(operands, [&](std::size_t i) { return rows_[i].uniform; });
  row.values.resize(row.uniform ? 1 : count);
  Operands in{};
  for (std::size_t k = 0; k < operands.size(); ++k) in[k] = spread(rows_[operands[k]], row.values.size());
  step.operation->apply(in, row.values.data(), row.values.size());
}

const double* RowEvaluator::spread(Row& row, std::size_t count) {
  if (row.values.size() < count) row.values.resize(count, double{row.values.front()});
  return row.values.data();
}

}  // namespace halotile::io
