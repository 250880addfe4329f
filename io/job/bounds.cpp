// Rounding keeps the order of numbers, so the bounds hold for the computed values without being widened.

#include "io/job/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

namespace halotile::io {
namespace {

using Piece = Bounds::Piece;
using Row = BoundsEvaluator::Row;
using Rule = BoundsEvaluator::Rule;
using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr Piece kAnything{kNan, kNan};

/// Over all steps, so that they stay in cache.
constexpr std::size_t kMostBoundsKept = 1024;

Piece hull(double a, double b) { return a < b ? Piece{a, b} : Piece{b, a}; }

Piece hull(double a, double b, double c, double d) {
  if (std::isunordered(a, b) || std::isunordered(c, d)) return kAnything;
  return {std::min(std::min(a, b), std::min(c, d)), std::max(std::max(a, b), std::max(c, d))};
}

Piece size_of(Piece a) { return {std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high)}; }
Piece truth(bool may_be_true, bool may_be_false) { return {may_be_false ? 0.0 : 1.0, may_be_true ? 1.0 : 0.0}; }
bool overlap(Piece a, Piece b) { return a.low <= b.high && b.low <= a.high; }
bool may_differ(Piece a, Piece b) { return a.low != b.high || a.high != b.low; }

/// Calls the operation itself, so that bounds and values round alike.
struct Exact {
  const Operation* operation;

  double operator()(double a, double b = 0) const {
    double value = 0;
    operation->apply({&a, &b, nullptr}, &value, 1);
    return value;
  }
  [[nodiscard]] Piece at_ends(Piece a) const { return hull((*this)(a.low), (*this)(a.high)); }
  [[nodiscard]] Piece at_corners(Piece a, Piece b) const {
    return hull((*this)(a.low, b.low), (*this)(a.low, b.high), (*this)(a.high, b.low), (*this)(a.high, b.high));
  }
};

/// The rule that calls `kAdd(exact, a, b, out)` for each pair of the operands' pieces; one operand comes twice.
template <auto kAdd>
void piecewise(const Row& row) {
  const Exact exact{row.operation};
  const bool one_operand = row.operation->arity == 1 || row.in[0] == row.in[1];
  for (std::size_t i = 0; i < row.out.size(); ++i) {
    const Bounds& first = row.in[0][i];
    const Bounds& second = one_operand ? first : row.in[1][i];
    Bounds& out = row.out[i] = {};
    if (first.is_plain() && second.is_plain()) [[likely]] {
      kAdd(exact, first.pieces()[0], second.pieces()[0], out);
      continue;
    }
    for (const Piece a : first.pieces()) {
      for (const Piece b : second.pieces()) kAdd(exact, a, b, out);
    }
    if (!first.has_nan() && !second.has_nan()) continue;
    const double value = exact(kNan, kNan);
    std::isnan(value) ? out.add_nan() : out.add({value, value});
  }
}

/// The same for a rule whose result is one piece.
template <auto kOf>
constexpr Rule kSimple = piecewise<[](Exact, Piece a, Piece b, Bounds& out) { out.add(kOf(a, b)); }>;

template <auto kOf>
void logical(const Row& row) {
  for (std::size_t i = 0; i < row.out.size(); ++i) {
    (row.out[i] = {}).add(kOf(row.in[0][i], row.in[row.operation->arity - 1][i]));
  }
}

void choice(const Row& row) {
  for (std::size_t i = 0; i < row.out.size(); ++i) {
    Bounds& out = row.out[i] = row.in[0][i].may_be_true() ? row.in[1][i] : Bounds{};
    if (!row.in[0][i].may_be_false()) continue;
    for (const Piece piece : row.in[2][i].pieces()) out.add(piece);
    if (row.in[2][i].has_nan()) out.add_nan();
  }
}

void add_on_domain(Exact exact, Piece a, Piece domain, Bounds& out) {
  if (a.low < domain.low || a.high > domain.high) out.add_nan();
  if (overlap(a, domain)) out.add(exact.at_ends({std::max(a.low, domain.low), std::min(a.high, domain.high)}));
}

void add_monotone(Exact exact, Piece a, Piece /*same*/, Bounds& out) { out.add(exact.at_ends(a)); }
void add_from_zero(Exact exact, Piece a, Piece /*same*/, Bounds& out) { add_on_domain(exact, a, {0, kInfinity}, out); }
void add_from_one(Exact exact, Piece a, Piece /*same*/, Bounds& out) { add_on_domain(exact, a, {1, kInfinity}, out); }
void add_within_one(Exact exact, Piece a, Piece /*same*/, Bounds& out) { add_on_domain(exact, a, {-1, 1}, out); }
void add_even(Exact exact, Piece a, Piece b, Bounds& out) { out.add(exact.at_corners(size_of(a), size_of(b))); }

void add_staircase(Exact exact, Piece a, Piece /*same*/, Bounds& out) {
  const auto [low, high] = exact.at_ends(a);
  out.add({low, low});
  if (high > low) out.add({low + 1, high});
}

/// Whether the piece holds `first` plus a multiple of `period`.
bool passes(Piece a, double first, double period) {
  return std::floor((a.high - first) / period) >= std::ceil((a.low - first) / period);
}

template <int kQuarterTurnsToPeak>
void add_wave(Exact exact, Piece a, Piece /*same*/, Bounds& out) {
  const double peak = kQuarterTurnsToPeak * pi / 2;
  const Piece ends = exact.at_ends(a);
  out.add({passes(a, peak + pi, 2 * pi) ? -1 : ends.low, passes(a, peak, 2 * pi) ? 1 : ends.high});
}

void add_tangent(Exact exact, Piece a, Piece /*same*/, Bounds& out) {
  if (a.high - a.low >= pi) return out.add({-kInfinity, kInfinity});
  if (!passes(a, pi / 2, pi)) return out.add(exact.at_ends(a));
  out.add({exact(a.low), kInfinity});
  out.add({-kInfinity, exact(a.high)});
}

void add_gamma(Exact exact, Piece a, Piece /*same*/, Bounds& out) {
  constexpr double kLowestAt = 1.4616321449683623;
  if (a.low <= 0) return out.add(kAnything);
  out.add({exact(std::clamp(kLowestAt, a.low, a.high)), exact.at_ends(a).high});
}

/// Calls `visit` for the piece's parts below and above zero, each with the zero of its own sign.
template <class Visit>
void on_each_side(Piece a, const Visit& visit) {
  if (a.low < 0) visit(Piece{a.low, a.high < 0 ? a.high : -0.0});
  if (a.high >= 0) visit(Piece{a.low > 0 ? a.low : 0.0, a.high});
}

void add_quotient(Exact /*exact*/, Piece a, Piece divisor, Bounds& out) {
  on_each_side(divisor,
               [&](Piece b) { out.add(hull(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high)); });
  if (overlap(a, {0, 0}) && overlap(divisor, {0, 0})) out.add_nan();
}

void add_angle(Exact exact, Piece rise, Piece x, Bounds& out) {
  on_each_side(rise, [&](Piece y) { out.add(exact.at_corners(y, x)); });
}

void add_power(Exact exact, Piece base, Piece power, Bounds& out) {
  on_each_side(base, [&](Piece a) {
    if (a.low >= 0 || !may_differ(power, {std::floor(power.low), std::floor(power.low)})) {
      return out.add(exact.at_corners(a, power));
    }
    passes(power, 0, 1) ? out.add(kAnything) : out.add_nan();
  });
}

void add_modulo(Exact exact, Piece a, Piece b, Bounds& out) {
  if (overlap(b, {0, 0})) return out.add(kAnything);
  const Piece turns = hull(std::floor(a.low / b.low), std::floor(a.low / b.high), std::floor(a.high / b.low),
                           std::floor(a.high / b.high));
  if (turns.low == turns.high) return out.add(exact.at_corners(a, b));
  if (turns.high != turns.low + 1 || b.low != b.high) return out.add(hull(0, 0, b.low, b.high));
  out.add(hull(exact(a.low, b.low), std::max(b.low, 0.0)));
  out.add(hull(exact(a.high, b.low), std::min(b.low, 0.0)));
}

struct Behaviour {
  Rule rule;
  bool jumps = false;
};

Behaviour behaviour_of(std::string_view operation) {
  using P = Piece;
  using B = const Bounds&;
  static const std::map<std::string_view, Behaviour> kTable{
      {"+", {kSimple<[](P a, P b) {
         return P{a.low + b.low, a.high + b.high};
       }>}},
      {"-", {kSimple<[](P a, P b) {
         return P{a.low - b.high, a.high - b.low};
       }>}},
      {"*", {kSimple<[](P a, P b) { return hull(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high); }>}},
      {"/", {piecewise<add_quotient>}},
      {"<", {kSimple<[](P a, P b) { return truth(a.low < b.high, a.high >= b.low); }>, true}},
      {"<=", {kSimple<[](P a, P b) { return truth(a.low <= b.high, a.high > b.low); }>, true}},
      {">", {kSimple<[](P a, P b) { return truth(a.high > b.low, a.low <= b.high); }>, true}},
      {">=", {kSimple<[](P a, P b) { return truth(a.high >= b.low, a.low < b.high); }>, true}},
      {"==", {kSimple<[](P a, P b) { return truth(overlap(a, b), may_differ(a, b)); }>, true}},
      {"!=", {kSimple<[](P a, P b) { return truth(may_differ(a, b), overlap(a, b)); }>, true}},
      {"&&",
       {logical<[](B a, B b) {
          return truth(a.may_be_true() && b.may_be_true(), a.may_be_false() || b.may_be_false());
        }>,
        true}},
      {"||",
       {logical<[](B a, B b) {
          return truth(a.may_be_true() || b.may_be_true(), a.may_be_false() && b.may_be_false());
        }>,
        true}},
      {"!", {logical<[](B a, B) { return truth(a.may_be_false(), a.may_be_true()); }>, true}},
      {"?:", {choice, true}},
      {"(-)", {kSimple<[](P a, P) {
         return P{-a.high, -a.low};
       }>}},
      {"abs", {kSimple<[](P a, P) { return size_of(a); }>}},
      {"min", {kSimple<[](P a, P b) {
         return P{std::min(a.low, b.low), std::min(a.high, b.high)};
       }>}},
      {"max", {kSimple<[](P a, P b) {
         return P{std::max(a.low, b.low), std::max(a.high, b.high)};
       }>}},
      {"sign", {piecewise<add_staircase>, true}},
      {"floor", {piecewise<add_staircase>, true}},
      {"ceil", {piecewise<add_staircase>, true}},
      {"round", {piecewise<add_staircase>, true}},
      {"rint", {piecewise<add_staircase>, true}},
      {"trunc", {piecewise<add_staircase>, true}},
      {"mod", {piecewise<add_modulo>, true}},
      {"pow", {piecewise<add_power>}},
      {"hypot", {piecewise<add_even>}},
      {"cosh", {piecewise<add_even>}},
      {"sqrt", {piecewise<add_from_zero>}},
      {"ln", {piecewise<add_from_zero>}},
      {"log", {piecewise<add_from_zero>}},
      {"log2", {piecewise<add_from_zero>}},
      {"log10", {piecewise<add_from_zero>}},
      {"acosh", {piecewise<add_from_one>}},
      {"asin", {piecewise<add_within_one>}},
      {"acos", {piecewise<add_within_one>}},
      {"atanh", {piecewise<add_within_one>}},
      {"sin", {piecewise<add_wave<1>>}},
      {"cos", {piecewise<add_wave<0>>}},
      {"tan", {piecewise<add_tangent>}},
      {"atan2", {piecewise<add_angle>}},
      {"gamma", {piecewise<add_gamma>}},
      {"cbrt", {piecewise<add_monotone>}},
      {"exp", {piecewise<add_monotone>}},
      {"atan", {piecewise<add_monotone>}},
      {"sinh", {piecewise<add_monotone>}},
      {"tanh", {piecewise<add_monotone>}},
      {"asinh", {piecewise<add_monotone>}},
      {"erf", {piecewise<add_monotone>}},
      {"erfc", {piecewise<add_monotone>}},
  };
  return kTable.at(operation);
}

constexpr Rule kSquare = kSimple<[](Piece a, Piece) {
  const Piece size = size_of(a);
  return Piece{size.low * size.low, size.high * size.high};
}>;
constexpr Rule kTouch = kSimple<[](Piece a, Piece b) { return truth(overlap(a, b), !overlap(a, b)); }>;

}  // namespace

void Bounds::merge(Piece piece) {
  if (!(piece.low <= piece.high)) {
    has_nan_ = true;
    piece = {-kInfinity, kInfinity};
  }
  if (count_ == 2) {
    // The piece joins the nearer of the two.
    const bool joins_first = piece.low - pieces_[0].high < pieces_[1].low - piece.high;
    const Piece joined = pieces_[joins_first ? 0 : 1];
    pieces_[0] = pieces_[joins_first ? 1 : 0];
    piece = {std::min(piece.low, joined.low), std::max(piece.high, joined.high)};
  }
  const Piece other = count_ == 0 ? piece : pieces_[0];
  count_ = overlap(piece, other) ? 1 : 2;
  if (count_ == 1) pieces_[0] = {std::min(piece.low, other.low), std::max(piece.high, other.high)};
  if (count_ == 2) pieces_ = piece.low < other.low ? std::array{piece, other} : std::array{other, piece};
}

BoundsEvaluator::BoundsEvaluator(const Expression& expression)
    : steps_(expression.steps()), rules_(steps_.size()), point_rules_(steps_.size()) {
  std::vector<bool> jumps(steps_.size());
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Operation* operation = steps_[i].operation;
    if (operation == nullptr) continue;
    const auto operands = std::span(steps_[i].operands).first(static_cast<std::size_t>(operation->arity));
    const bool operands_jump = std::ranges::any_of(operands, [&](std::size_t operand) { return jumps[operand]; });
    const Behaviour behaviour = behaviour_of(operation->name);
    jumps[i] = operands_jump || behaviour.jumps;
    rules_[i] = operation->name == "*" && operands[0] == operands[1] ? kSquare : behaviour.rule;
    point_rules_[i] = operation->name == "==" && !operands_jump ? kTouch : rules_[i];
  }
}

void BoundsEvaluator::evaluate(std::span<const Bounds* const> variables, bool as_points, std::span<Bounds> out) const {
  const std::size_t width = std::min(out.size(), 1 + kMostBoundsKept / steps_.size());
  thread_local std::vector<Bounds> room;
  thread_local std::vector<const Bounds*> rows;
  room.resize(std::max(room.size(), width * steps_.size()));
  rows.resize(steps_.size());
  for (std::size_t start = 0; start < out.size(); start += width) {
    const std::size_t count = std::min(width, out.size() - start);
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const auto& [operation, operands, variable, constant] = steps_[i];
      const auto results = std::span(room).subspan(i * width, count);
      rows[i] = variable ? variables[*variable] + start : results.data();
      if (operation != nullptr) {
        const Rule rule = as_points ? point_rules_[i] : rules_[i];
        rule({operation, {rows[operands[0]], rows[operands[1]], rows[operands[2]]}, results});
      } else if (!variable && start == 0) {
        std::ranges::fill(results, Bounds(constant, constant));
      }
    }
    std::copy_n(rows.back(), count, &out[start]);
  }
}

}  // namespace halotile::io
