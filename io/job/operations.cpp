// Plain loops, compiled once for each instruction set. No operation is fused or reordered, so all give the same bits.

#include "io/job/operations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/job/operations.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace halotile::io::HWY_NAMESPACE {
namespace {

template <class Function>
void apply_unary(const Operands& in, double* __restrict out, std::size_t count) {
  const double* const a = in[0];
  for (std::size_t i = 0; i < count; ++i) out[i] = Function{}(a[i]);
}

template <class Function>
void apply_binary(const Operands& in, double* __restrict out, std::size_t count) {
  const double* const a = in[0];
  const double* const b = in[1];
  for (std::size_t i = 0; i < count; ++i) out[i] = Function{}(a[i], b[i]);
}

template <class Function>
constexpr Operation unary(std::string_view name, Function /*stateless*/) {
  return {name, 1, apply_unary<Function>};
}

template <class Function>
constexpr Operation binary(std::string_view name, Function /*stateless*/) {
  return {name, 2, apply_binary<Function>};
}

template <class Function>
constexpr Operation chaining(std::string_view name, Function /*stateless*/) {
  return {name, 2, apply_binary<Function>, true};
}

/// 1/n! - s/(n + 2)! + s^2/(n + 4)! - ..., for as long as it matters at |s| <= (pi/4)^2.
template <int N>
HWY_INLINE double taylor_tail(double s) {
  constexpr double kCoefficient = [] {
    double factorial = 1;
    for (int k = 2; k <= N; ++k) factorial *= k;
    return 1 / factorial;
  }();
  if constexpr (N >= 16) {
    return kCoefficient;
  } else {
    return kCoefficient - s * taylor_tail<N + 2>(s);
  }
}

/// sin(a + QuarterTurns * pi/2), within two units in the last place. The C library's takes five times as long, and
/// Highway's promises only three, which would let cos(0) differ from 1.
template <int QuarterTurns>
void shifted_sine(const Operands& in, double* __restrict out, std::size_t count) {
  // pi/2 in parts of 33 bits, whose products with up to 2^20 quarter turns are exact (Cody and Waite).
  constexpr std::array kQuarterTurn{0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2e037073p-69};
  constexpr double kLargestAngle = 0x1p20;
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves the nearest integer in the lowest bits.
  const double* const a = in[0];
  std::uint64_t too_large = 0;
  for (std::size_t i = 0; i < count; ++i) {
    too_large += std::abs(a[i]) > kLargestAngle ? 1 : 0;
    const double rounded = a[i] * (2 * std::numbers::inv_pi) + kRounder;
    const double turns = rounded - kRounder;
    const double r = a[i] - turns * kQuarterTurn[0] - turns * kQuarterTurn[1] - turns * kQuarterTurn[2];
    const double s = r * r;
    const auto sine = std::bit_cast<std::uint64_t>(r - r * s * taylor_tail<3>(s));
    const auto cosine = std::bit_cast<std::uint64_t>(1 - s * taylor_tail<2>(s));
    const std::uint64_t quadrant = std::bit_cast<std::uint64_t>(rounded) + QuarterTurns;
    const std::uint64_t odd = -(quadrant & 1);
    out[i] = std::bit_cast<double>(((cosine & odd) | (sine & ~odd)) ^ (quadrant >> 1 << 63));
  }
  for (std::size_t i = 0; too_large > 0 && i < count; ++i) {
    if (std::abs(a[i]) > kLargestAngle) out[i] = QuarterTurns == 0 ? std::sin(a[i]) : std::cos(a[i]);
  }
}

void choose(const Operands& in, double* __restrict out, std::size_t count) {
  const auto [test, if_true, if_false] = in;
  for (std::size_t i = 0; i < count; ++i) {
    const double a = if_true[i];
    const double b = if_false[i];
    out[i] = test[i] != 0 ? a : b;
  }
}

constexpr double truth(bool holds) { return holds ? 1.0 : 0.0; }

/// Has the sign of b, so that a pattern repeats across zero. Exact for whole numbers below 2^53.
double floored_modulo(double a, double b) { return a - b * std::floor(a / b); }

constexpr std::array kOperations{
    binary("+", [](double a, double b) { return a + b; }),
    binary("-", [](double a, double b) { return a - b; }),
    binary("*", [](double a, double b) { return a * b; }),
    binary("/", [](double a, double b) { return a / b; }),
    binary("<", [](double a, double b) { return truth(a < b); }),
    binary("<=", [](double a, double b) { return truth(a <= b); }),
    binary(">", [](double a, double b) { return truth(a > b); }),
    binary(">=", [](double a, double b) { return truth(a >= b); }),
    binary("==", [](double a, double b) { return truth(a == b); }),
    binary("!=", [](double a, double b) { return truth(a != b); }),
    binary("&&", [](double a, double b) { return truth(a != 0) * truth(b != 0); }),
    binary("||", [](double a, double b) { return truth(truth(a != 0) + truth(b != 0) != 0); }),
    unary("!", [](double a) { return truth(a == 0); }),
    unary("(-)", [](double a) { return -a; }),
    Operation{"?:", 3, choose},
    unary("abs", [](double a) { return std::abs(a); }),
    unary("sign", [](double a) { return std::isnan(a) ? a : truth(a > 0) - truth(a < 0); }),
    unary("floor", [](double a) { return std::floor(a); }),
    unary("ceil", [](double a) { return std::ceil(a); }),
    unary("round", [](double a) { return std::round(a); }),
    unary("rint", [](double a) { return std::rint(a); }),
    unary("trunc", [](double a) { return std::trunc(a); }),
    binary("mod", [](double a, double b) { return floored_modulo(a, b); }),
    chaining("min", [](double a, double b) { return a < b || std::isnan(a) ? a : b; }),
    chaining("max", [](double a, double b) { return a > b || std::isnan(a) ? a : b; }),
    unary("sqrt", [](double a) { return std::sqrt(a); }),
    unary("cbrt", [](double a) { return std::cbrt(a); }),
    binary("pow", [](double a, double b) { return std::pow(a, b); }),
    binary("hypot", [](double a, double b) { return std::hypot(a, b); }),
    unary("exp", [](double a) { return std::exp(a); }),
    unary("ln", [](double a) { return std::log(a); }),
    unary("log", [](double a) { return std::log(a); }),
    unary("log2", [](double a) { return std::log2(a); }),
    unary("log10", [](double a) { return std::log10(a); }),
    Operation{"sin", 1, shifted_sine<0>},
    Operation{"cos", 1, shifted_sine<1>},
    unary("tan", [](double a) { return std::tan(a); }),
    unary("asin", [](double a) { return std::asin(a); }),
    unary("acos", [](double a) { return std::acos(a); }),
    unary("atan", [](double a) { return std::atan(a); }),
    binary("atan2", [](double a, double b) { return std::atan2(a, b); }),
    unary("sinh", [](double a) { return std::sinh(a); }),
    unary("cosh", [](double a) { return std::cosh(a); }),
    unary("tanh", [](double a) { return std::tanh(a); }),
    unary("asinh", [](double a) { return std::asinh(a); }),
    unary("acosh", [](double a) { return std::acosh(a); }),
    unary("atanh", [](double a) { return std::atanh(a); }),
    unary("erf", [](double a) { return std::erf(a); }),
    unary("erfc", [](double a) { return std::erfc(a); }),
    unary("gamma", [](double a) { return std::tgamma(a); }),
};

std::span<const Operation> table() { return kOperations; }

}  // namespace
}  // namespace halotile::io::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::io {

HWY_EXPORT(table);

std::span<const Operation> operations() { return HWY_DYNAMIC_DISPATCH(table)(); }

const Operation* find_operation(std::string_view name) {
  const std::span<const Operation> all = operations();
  const auto found = std::ranges::find(all, name, &Operation::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace halotile::io
#endif
