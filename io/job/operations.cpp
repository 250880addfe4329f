#include "io/job/operations.hpp"

#include <algorithm>
#include <cmath>

namespace halotile::io {
namespace {

template <class Function>
constexpr Operation unary(std::string_view name, Function /*stateless*/) {
  return {name, 1, [](const Operands& in, double* out, std::size_t count) {
            std::transform(in[0], in[0] + count, out, Function{});
          }};
}

template <class Function>
constexpr Operation binary(std::string_view name, Function /*stateless*/, bool chains = false) {
  return {name, 2,
          [](const Operands& in, double* out, std::size_t count) {
            std::transform(in[0], in[0] + count, in[1], out, Function{});
          },
          chains};
}

void choose(const Operands& in, double* out, std::size_t count) {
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
    binary(
        "min", [](double a, double b) { return a < b || std::isnan(a) ? a : b; }, true),
    binary(
        "max", [](double a, double b) { return a > b || std::isnan(a) ? a : b; }, true),
    unary("sqrt", [](double a) { return std::sqrt(a); }),
    unary("cbrt", [](double a) { return std::cbrt(a); }),
    binary("pow", [](double a, double b) { return std::pow(a, b); }),
    binary("hypot", [](double a, double b) { return std::hypot(a, b); }),
    unary("exp", [](double a) { return std::exp(a); }),
    unary("ln", [](double a) { return std::log(a); }),
    unary("log", [](double a) { return std::log(a); }),
    unary("log2", [](double a) { return std::log2(a); }),
    unary("log10", [](double a) { return std::log10(a); }),
    unary("sin", [](double a) { return std::sin(a); }),
    unary("cos", [](double a) { return std::cos(a); }),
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

}  // namespace

std::span<const Operation> operations() { return kOperations; }

const Operation* find_operation(std::string_view name) {
  const auto* const found = std::ranges::find(kOperations, name, &Operation::name);
  return found == kOperations.end() ? nullptr : found;
}

}  // namespace halotile::io
