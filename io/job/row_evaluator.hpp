// Evaluates an expression a row of points at a time.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "io/job/expression.hpp"

namespace halotile::io {

/// A part that is the same all along a row is computed once, and a part whose inputs are those of the previous row
/// is not computed again: sin(pi*x) * sin(pi*y) costs one sine a row and one multiplication a point.
/// It keeps state, so each thread needs its own. The expression must outlive it.
class RowEvaluator {
 public:
  RowEvaluator() = default;
  explicit RowEvaluator(const Expression& expression) { switch_to(expression); }

  /// Forgets the earlier rows, but keeps their memory.
  void switch_to(const Expression& expression);

  /// `variables` follows Expression::variables(). Each has a value for every entry of `out`, or one for all.
  void evaluate(std::span<const std::span<const double>> variables, std::span<double> out);

 private:
  struct Row {
    std::vector<double> values;  ///< A uniform row holds as many copies of its value as have been asked for.
    bool uniform = true;
    bool changed = true;
  };

  void evaluate_piece(std::span<const std::span<const double>> variables, std::size_t start, std::span<double> out);
  void update(const Expression::Step& step, Row& row, std::size_t count);
  static void load(std::span<const double> values, Row& row);
  static const double* spread(Row& row, std::size_t count);

  std::span<const Expression::Step> steps_;
  std::vector<Row> rows_;  ///< One a step.
  std::size_t longest_piece_ = 0;
};

}  // namespace halotile::io
