#include "io/job/expression.hpp"

#include <muParser.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <tuple>

#include "io/job/limits.hpp"
#include "io/job/row_evaluator.hpp"
#include "io/job/spelling.hpp"
#include "io/job/text.hpp"

namespace halotile::io {
namespace {

using Step = Expression::Step;

/// Whole powers up to this one are multiplied out, which is many times faster than pow.
constexpr double kLargestMultipliedPower = 8;

/// Collects steps, folding those of constants and sharing those that repeat.
class StepList {
 public:
  std::size_t constant(double value) { return add({.variable = std::nullopt, .constant = value}); }
  std::size_t variable(std::size_t index) { return add({.variable = index}); }

  std::size_t apply(std::string_view name, std::array<std::size_t, 3> operands) {
    const Operation& operation = *find_operation(name);
    if (std::all_of(operands.begin(), operands.begin() + operation.arity, [&](auto i) { return is_constant(i); })) {
      double value = 0;
      operation.apply({&steps_[operands[0]].constant, &steps_[operands[1]].constant, &steps_[operands[2]].constant},
                      &value, 1);
      return constant(value);
    }
    if (name == "pow" && is_constant(operands[1])) {
      const double power = steps_[operands[1]].constant;
      if (power == 0.5) return apply("sqrt", {operands[0]});
      if (power >= 1 && power <= kLargestMultipliedPower && power == std::floor(power)) {
        return multiply_out(operands[0], static_cast<int>(power));
      }
    }
    return add({.operation = &operation, .operands = operands, .variable = std::nullopt});
  }

  /// The steps that `result` needs, with `result` last.
  [[nodiscard]] std::vector<Step> needed_for(std::size_t result) const {
    std::vector<bool> needed(result + 1);
    needed[result] = true;
    for (std::size_t i = result + 1; i-- > 0;) {
      if (!needed[i] || steps_[i].operation == nullptr) continue;
      for (int k = 0; k < steps_[i].operation->arity; ++k) needed[steps_[i].operands[k]] = true;
    }
    std::vector<Step> kept;
    std::vector<std::size_t> new_index(result + 1);
    for (std::size_t i = 0; i <= result; ++i) {
      if (!needed[i]) continue;
      new_index[i] = kept.size();
      for (std::size_t& operand : kept.emplace_back(steps_[i]).operands) operand = new_index[operand];
    }
    return kept;
  }

 private:
  using Identity = std::tuple<const Operation*, std::array<std::size_t, 3>, std::optional<std::size_t>, std::uint64_t>;

  [[nodiscard]] bool is_constant(std::size_t i) const { return steps_[i].operation == nullptr && !steps_[i].variable; }

  std::size_t add(const Step& step) {
    const auto [place, is_new] = known_.try_emplace(
        {step.operation, step.operands, step.variable, std::bit_cast<std::uint64_t>(step.constant)}, steps_.size());
    if (is_new) steps_.push_back(step);
    return place->second;
  }

  std::size_t multiply_out(std::size_t base, int power) {
    if (power == 1) return base;
    return apply("*", {multiply_out(base, power / 2), multiply_out(base, power - power / 2)});
  }

  std::vector<Step> steps_;
  std::map<Identity, std::size_t> known_;
};

// muparser's callbacks only mark its bytecode, by their address or their data. The steps do the computing.
double minus_mark(double value) { return -value; }
double not_mark(double value) { return value == 0 ? 1 : 0; }
double plus_mark(double value) { return value; }
double function_mark(void* /*name*/, const double* /*arguments*/, int /*count*/) { return 0; }

/// Turns muparser's reverse Polish bytecode into steps.
class Translator {
 public:
  Translator(const double* first_variable, std::string_view origin)
      : first_variable_(first_variable), origin_(origin) {}

  std::vector<Step> translate(const mu::ParserByteCode& code) {
    for (const mu::SToken& token : std::span(code.GetBase(), code.GetSize())) read(token);
    return list_.needed_for(pop());
  }

 private:
  // muparser's tokens are a tagged union.
  // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access)
  void read(const mu::SToken& token) {
    static const std::map<mu::ECmdCode, std::string_view> kOperators{
        {mu::cmLE, "<="},   {mu::cmGE, ">="},   {mu::cmNEQ, "!="}, {mu::cmEQ, "=="},   {mu::cmLT, "<"},
        {mu::cmGT, ">"},    {mu::cmADD, "+"},   {mu::cmSUB, "-"},  {mu::cmMUL, "*"},   {mu::cmDIV, "/"},
        {mu::cmPOW, "pow"}, {mu::cmLAND, "&&"}, {mu::cmLOR, "||"}, {mu::cmENDIF, "?:"}};
    if (const auto known = kOperators.find(token.Cmd); known != kOperators.end()) {
      apply(known->second);
    } else if (token.Cmd == mu::cmVAL) {
      stack_.push_back(list_.constant(token.Val.data2));
    } else if (token.Cmd == mu::cmVAR) {
      stack_.push_back(list_.variable(static_cast<std::size_t>(token.Val.ptr - first_variable_)));
    } else if (token.Cmd == mu::cmFUNC) {
      call(token.Fun.cb, std::abs(token.Fun.argc));
    } else if (token.Cmd != mu::cmIF && token.Cmd != mu::cmELSE && token.Cmd != mu::cmEND) {
      refuse(origin_, "this is not a valid expression");
    }
  }
  // NOLINTEND(cppcoreguidelines-pro-type-union-access)

  void call(const mu::generic_callable_type& callback, int count) {
    if (callback._pUserData == nullptr) {
      if (callback._pRawFun == reinterpret_cast<mu::erased_fun_type>(minus_mark)) apply("(-)");
      if (callback._pRawFun == reinterpret_cast<mu::erased_fun_type>(not_mark)) apply("!");
      return;
    }
    const Operation& function = *static_cast<const Operation*>(callback._pUserData);
    if (!function.chains && count != function.arity) {
      refuse(origin_, std::string(function.name) + " takes " + (function.arity == 1 ? "1 argument" : "2 arguments") +
                          ", not " + std::to_string(count) + " (a decimal mark is a point, as in 0.5)");
    }
    for (int left = count; left >= function.arity; left -= function.arity - 1) {
      apply(function.name);
      if (!function.chains) break;
    }
  }

  void apply(std::string_view name) {
    std::array<std::size_t, 3> operands{};
    for (int k = find_operation(name)->arity; k-- > 0;) operands[k] = pop();
    stack_.push_back(list_.apply(name, operands));
  }

  std::size_t pop() {
    if (stack_.empty()) refuse(origin_, "this is not a valid expression");
    const std::size_t top = stack_.back();
    stack_.pop_back();
    return top;
  }

  const double* first_variable_;
  std::string_view origin_;
  StepList list_;
  std::vector<std::size_t> stack_;
};

const std::map<std::string, double>& built_in_constants() {
  static const std::map<std::string, double> kConstants{{"pi", std::numbers::pi},
                                                        {"inf", std::numeric_limits<double>::infinity()},
                                                        {"nan", std::numeric_limits<double>::quiet_NaN()}};
  return kConstants;
}

double constant_named(const std::string& name, const Scope& scope, std::string_view origin) {
  for (const auto* constants : {&scope.constants, &built_in_constants()}) {
    if (const auto found = constants->find(name); found != constants->end()) return found->second;
  }
  if (find_operation(name) != nullptr) refuse(origin, name + " is a function; write " + name + "(...)");
  if (name == "e") refuse(origin, "unknown name 'e'; write exp(1), or exp(x) for e^x");
  std::vector<std::string> known(scope.variables.begin(), scope.variables.end());
  for (const auto& constant : scope.constants) known.push_back(constant.first);
  known.emplace_back("pi");
  constexpr std::size_t kLongestList = 8;
  refuse(origin, "unknown name " + quote(name) +
                     (known.size() <= kLongestList ? "; here an expression can use " + alternatives(known)
                                                   : "; the nearest known here is " + quote(nearest(name, known))));
}

Operation function_named(const std::string& name, const Scope& scope, std::string_view origin) {
  if (const Operation* function = find_operation(name)) return *function;
  if (name == "pi" || scope.constants.contains(name) || scope.variables.contains(name)) {
    refuse(origin, name + " is not a function; write " + name + " alone, or " + name + " * (...) for a product");
  }
  std::vector<std::string> known;
  for (const Operation& operation : operations()) {
    if (is_identifier(operation.name)) known.emplace_back(operation.name);
  }
  refuse(origin, "unknown function " + quote(name) + "; the nearest is " + quote(nearest(name, known)));
}

std::vector<Step> parse(const CheckedText& checked, const std::vector<std::string>& variables, const Scope& scope,
                        std::string_view origin) {
  mu::Parser parser;
  parser.EnableOptimizer(false);  // It folds 0.5 && 1 to 0, and reorders arithmetic.
  parser.ClearConst();
  parser.ClearFun();
  parser.ClearInfixOprt();
  parser.DefineInfixOprt("-", minus_mark);
  parser.DefineInfixOprt("+", plus_mark);
  parser.DefineInfixOprt("!", not_mark);

  std::vector<double> slots(variables.size());
  for (std::size_t i = 0; i < variables.size(); ++i) parser.DefineVar(variables[i], &slots[i]);
  for (const std::string& name : checked.names) {
    if (!scope.variables.contains(name)) parser.DefineConst(name, constant_named(name, scope, origin));
  }
  std::map<std::string, Operation> functions;
  for (const std::string& name : checked.functions) {
    parser.DefineFunUserData(name, function_mark, &(functions[name] = function_named(name, scope, origin)));
  }
  parser.SetExpr(checked.text);
  parser.Eval();  // Only this compiles the bytecode.
  return Translator(slots.data(), origin).translate(parser.GetByteCode());
}

std::string explain(const mu::ParserError& error) {
  switch (error.GetCode()) {
    case mu::ecUNEXPECTED_EOF:
    case mu::ecEMPTY_EXPRESSION:
      return "a number or a name is missing at its end";
    case mu::ecMISSING_ELSE_CLAUSE:
    case mu::ecMISPLACED_COLON:
      return "a choice is written 'test ? a : b'";
    case mu::ecTOO_FEW_PARAMS:
      return "a function lacks its argument";
    default:
      return error.GetToken().empty() ? "it is malformed" : quote(trim(error.GetToken())) + " is not valid there";
  }
}

}  // namespace

Expression::Expression(std::string_view text, const Scope& scope, std::string origin) : origin_(std::move(origin)) {
  if (text.size() > kMaxExpressionLength) {
    refuse(origin_, "an expression may have at most " + std::to_string(kMaxExpressionLength) +
                        " characters; split it over several sections, or draw the shape in a field");
  }
  const CheckedText checked = check_spelling(text, origin_);
  for (const std::string& name : checked.names) {
    if (!scope.variables.contains(name)) continue;
    if (scope.constants.contains(name)) {
      refuse(origin_, quote(name) + " is both a constant and a variable here; rename the constant");
    }
    variables_.push_back(name);
  }
  try {
    steps_ = parse(checked, variables_, scope, origin_);
  } catch (const mu::ParserError& error) {
    refuse(origin_, "cannot read the expression " + quote(text) + ": " + explain(error));
  }
}

std::optional<double> Expression::constant() const {
  return variables_.empty() ? std::optional(steps_.back().constant) : std::nullopt;
}

double Expression::operator()(const std::map<std::string, double>& values) const {
  std::vector<std::span<const double>> inputs;
  inputs.reserve(variables_.size());
  for (const std::string& name : variables_) inputs.emplace_back(&values.at(name), 1);
  double value = 0;
  RowEvaluator(*this).evaluate(inputs, {&value, 1});
  return value;
}

}  // namespace halotile::io
