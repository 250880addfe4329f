// Interval arithmetic: what an expression can be anywhere in a box of its variables. It finds shapes that pass between
// the points at which they are sampled.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "io/job/expression.hpp"

namespace halotile::io {

/// A set that holds all values of something. Its two pieces leave out what a jump, such as that of mod, passes over.
class Bounds {
 public:
  struct Piece {
    double low;
    double high;
  };

  /// The empty set.
  Bounds() = default;
  Bounds(double low, double high) { add({low, high}); }

  /// A piece with NaN for an end stands for any value.
  void add(Piece piece) {
    if (count_ > 0 || !(piece.low <= piece.high)) return merge(piece);
    pieces_[count_++] = piece;
  }
  void add_nan() { has_nan_ = true; }

  [[nodiscard]] std::span<const Piece> pieces() const { return std::span(pieces_).first(count_); }
  [[nodiscard]] bool has_nan() const { return has_nan_; }
  [[nodiscard]] bool is_plain() const { return count_ == 1 && !has_nan_; }
  [[nodiscard]] bool may_be_true() const { return has_nan_ || (count_ > 0 && (low() != 0 || high() != 0)); }
  [[nodiscard]] bool may_be_false() const { return count_ > 0 && (has_zero(0) || has_zero(count_ - 1)); }

 private:
  void merge(Piece piece);
  [[nodiscard]] double low() const { return pieces_[0].low; }
  [[nodiscard]] double high() const { return pieces_[count_ - 1].high; }
  [[nodiscard]] bool has_zero(unsigned piece) const { return pieces_[piece].low <= 0 && pieces_[piece].high >= 0; }

  std::array<Piece, 2> pieces_{};  // rising, and apart
  unsigned count_ = 0;
  bool has_nan_ = false;
};

/// Bounds an expression over many boxes at once, from any thread. The expression must outlive it.
class BoundsEvaluator {
 public:
  explicit BoundsEvaluator(const Expression& expression);

  /// `variables` follows Expression::variables(); each has an entry for every one of `out`.
  /// With `as_points`, continuous quantities that may be equal are, which finds a surface such as y == 2*x.
  void evaluate(std::span<const Bounds* const> variables, bool as_points, std::span<Bounds> out) const;

  /// One step's operands and results, in a row of boxes.
  struct Row {
    const Operation* operation;
    std::array<const Bounds*, 3> in;
    std::span<Bounds> out;
  };
  using Rule = void (*)(const Row& row);

 private:
  std::span<const Expression::Step> steps_;
  std::vector<Rule> rules_;        // by step; null for a variable or a constant
  std::vector<Rule> point_rules_;  // the same, for `as_points`
};

}  // namespace halotile::io
