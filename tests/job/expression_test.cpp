#include "io/job/expression.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "io/job/bounds.hpp"
#include "io/job/limits.hpp"
#include "io/job/row_evaluator.hpp"
#include "tests/job/refusal.hpp"

namespace halotile::io {
namespace {

Expression compile(const std::string& text) { return {text, {{{"n", 4}, {"gamma", 2}}, {"x", "y"}}, "here"}; }

double at(const std::string& text, double x = 0, double y = 0) { return compile(text)({{"x", x}, {"y", y}}); }

/// A random expression, and the same as plain C++.
struct Sample {
  std::string text;
  std::function<double(double x, double y)> value;
};

Sample random_sample(std::mt19937& random, int depth) {
  if (depth == 0) {
    const auto leaf = random() % 5;
    if (leaf == 0) return {"x", [](double x, double) { return x; }};
    if (leaf == 1) return {"Y", [](double, double y) { return y; }};
    return {std::to_string(leaf - 2) + ".5", [=](double, double) { return static_cast<double>(leaf) - 1.5; }};
  }
  const auto child = [&] { return random_sample(random, static_cast<int>(random() % depth)); };
  const Sample a = child();
  const Sample b = child();
  const Sample c = child();
  const auto make = [&](const std::string& text, double (*combine)(double, double, double)) -> Sample {
    return {"(" + text + ")", [=](double x, double y) { return combine(a.value(x, y), b.value(x, y), c.value(x, y)); }};
  };
  const std::array choices{
      make(a.text + "+" + b.text + "*" + c.text, [](double p, double q, double r) { return p + q * r; }),
      make(a.text + "-" + b.text + "-" + c.text, [](double p, double q, double r) { return p - q - r; }),
      make("-" + a.text + "^2", [](double p, double, double) { return -(p * p); }),
      make(a.text + "<" + b.text + "&&" + c.text,
           [](double p, double q, double r) { return p < q && r != 0 ? 1. : 0.; }),
      make(a.text + ">0?" + b.text + ":" + c.text, [](double p, double q, double r) { return p > 0 ? q : r; }),
      make("max(" + a.text + "," + b.text + "," + c.text + ")",
           [](double p, double q, double r) { return std::fmax(p, std::fmax(q, r)); }),
      make("atan(" + a.text + ")/3", [](double p, double, double) { return std::atan(p) / 3; }),
  };
  return choices[random() % choices.size()];
}

TEST_CASE("expressions mean what they mean in mathematics") {
  CHECK(at("PI") == std::numbers::pi);
  CHECK(at("-2^2") == -4);
  CHECK(at("2^3^2") == 512);
  CHECK(at("2^-x", 2) == 0.25);
  CHECK(at("x^5 + x^0.5 + x^1 + x^0", 4) == 1024 + 2 + 4 + 1);
  CHECK(at("0.5 && 1") == 1);
  CHECK(at("!x + !(y > 1)", 0, 2) == 1);
  CHECK(at("(x < 1) == (y < 1)", 2, 3) == 1);
  CHECK(at("x < 0 ? 1 : x < 2 ? 2 : 3", 1) == 2);
  CHECK(at("x > 0 ? ln(x) : 7", -1) == 7);
  CHECK(at("Floor (2.5) + pow(2, N) + erf(0) + min(3, +1E+1, 2) + max(1)") == 21);
  CHECK(at("mod(x, 3)", -1) == 2);
  CHECK(at("gamma * gamma(4)") == 12);
  CHECK(std::isnan(at("max(x, nan) + 1")));
}

TEST_CASE("sines and cosines are within two units in the last place, and exact at their peaks") {
  const Expression sine = compile("sin(x)");
  const Expression cosine = compile("cos(x)");
  const auto close = [](double found, long double exact) {
    return std::abs(found - exact) <= 2 * std::ldexp(1.0, std::ilogb(exact) - 52);
  };
  std::mt19937 random(2);
  bool all_close = true;
  for (int trial = 0; trial < 20'000; ++trial) {
    double x = std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random), trial % 40 - 10);
    if (trial % 3 == 0) x = std::ceil(std::abs(x)) * std::numbers::pi / 2;
    all_close = all_close && close(sine({{"x", x}}), sinl(x)) && close(cosine({{"x", x}}), cosl(x));
  }
  CHECK(all_close);
  CHECK(at("cos(pi * x) + sin(pi/2) + cos(0) + sin(0)", 12345) == 1);
  CHECK(std::isnan(at("sin(inf)")));
  CHECK(std::isnan(at("cos(nan)")));
}

TEST_CASE("what muparser would misread is refused with the right spelling") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0,5", "write 0.5"},
      {"1,000", "write 1.000 or 1000"},
      {"2 * (0,5)", "write 0.5"},
      {"sin(0,5)", "sin takes 1 argument"},
      {"x = 1", "x == 1"},
      {"y > 0 && 0 < x+1 <= (2) || y", "write '0 < x+1 && x+1 <= (2)'"},
      {"x**2", "write ^"},
      {"2x", "operator is missing between '2' and 'x'"},
      {"1 000", "operator is missing"},
      {"x > 1 and y > 1", "write &&"},
      {"\u22121", "minus sign"},
      {"n(2)", "n is not a function"},
      {"sqr(2)", "the nearest is 'sqrt'"},
      {"z", "unknown name 'z'; here an expression can use x, y, gamma, n or pi"},
      {"(x", "never closed"},
      {"x +", "missing at its end"},
      {"x ? 1", "test ? a : b"},
      {"1.2.3", "here: cannot read"},
      {std::string(kMaxExpressionLength + 1, '1'), "at most 10000 characters"},
  };
  for (const auto& entry : cases) testing::check_refused([&] { compile(entry.first); }, entry.second);
}

TEST_CASE("constant parts are folded, repeated parts stand once, and only used variables are listed") {
  CHECK(compile("sqrt(n) * (n > 1 ? 3 : 5)").constant() == 6);
  const Expression shared = compile("sin(2*n*y) * sin(2*n*y)");
  CHECK(shared.steps().size() == 5);  // 8, y, their product, its sine, the square
  CHECK(shared.variables() == std::vector<std::string>{"y"});
  CHECK(!shared.constant());
}

TEST_CASE("rows of random expressions equal plain C++, as rows repeat, change and change length") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Sample sample = random_sample(random, 4);
    INFO(sample.text);
    const Expression expression = compile(sample.text);
    RowEvaluator evaluator(expression);
    std::map<std::string, std::vector<double>> rows;
    std::size_t count = 0;
    bool same = true;
    for (int call = 0; call < 12; ++call) {
      const bool resized = call % 4 == 0;
      if (resized) count = trial % 100 == 0 && call == 4 ? 70'000 : 1 + random() % 9;
      for (const char* name : {"x", "y"}) {
        if (!resized && random() % 2 == 0) continue;
        rows[name].resize(random() % 3 == 0 ? 1 : count);
        for (double& value : rows[name]) value = static_cast<double>(random() % 9) / 2 - 2;
      }
      std::vector<std::span<const double>> inputs;
      for (const std::string& name : expression.variables()) inputs.emplace_back(rows[name]);
      std::vector<double> values(count);
      evaluator.evaluate(inputs, values);
      const std::vector<double>& x = rows["x"];
      const std::vector<double>& y = rows["y"];
      for (std::size_t i = 0; i < count; ++i)
        same = same && values[i] == sample.value(x[i % x.size()], y[i % y.size()]);
    }
    CHECK(same);
  }
}

TEST_CASE("the bounds of every operation hold its values") {
  std::mt19937 random(3);
  // Halves often fall on a pole, a jump or the end of a domain.
  const auto number = [&] {
    const double value = std::uniform_real_distribution(-4.0, 4.0)(random);
    return random() % 2 == 0 ? value : std::round(2 * value) / 2 + 0.0;
  };
  for (const Operation& operation : operations()) {
    const std::string name(operation.name);
    const std::string text = name == "?:"                       ? "x > 0 ? y : x"
                             : name == "(-)"                    ? "-x"
                             : operation.arity == 1             ? name + "(x)"
                             : name[0] >= 'a' && name[0] <= 'z' ? name + "(x, y)"
                                                                : "x" + name + "y";
    INFO(text);
    const Expression expression = compile(text);
    const BoundsEvaluator evaluator(expression);
    bool holds = true;
    for (int trial = 0; trial < 300; ++trial) {
      std::map<std::string, double> point;
      std::array<Bounds, 2> box;
      for (std::size_t v = 0; v < expression.variables().size(); ++v) {
        std::array three{number(), number(), number()};
        std::ranges::sort(three);
        point[expression.variables()[v]] = three[random() % 3];
        box[v] = {three[0], three[2]};
      }
      Bounds bounds;
      evaluator.evaluate(std::array<const Bounds*, 2>{box.data(), &box[1]}, false, {&bounds, 1});
      const double value = expression(point);
      const auto has_value = [&](Bounds::Piece piece) { return piece.low <= value && value <= piece.high; };
      holds = holds && (std::isnan(value) ? bounds.has_nan() : std::ranges::any_of(bounds.pieces(), has_value));
    }
    CHECK(holds);
  }
}

}  // namespace
}  // namespace halotile::io
