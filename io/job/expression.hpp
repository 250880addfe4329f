// An expression from a job file, parsed by muparser and turned into a list of steps that run over rows of values.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/job/operations.hpp"

namespace halotile::io {

/// The names, in lower case, that an expression may use besides `pi`, `inf` and `nan`.
struct Scope {
  std::map<std::string, double> constants;
  std::set<std::string> variables;
};

class Expression {
 public:
  /// An operation on earlier steps, or else a variable, or else a constant.
  struct Step {
    const Operation* operation = nullptr;
    std::array<std::size_t, 3> operands{};
    std::optional<std::size_t> variable;  ///< An index into variables().
    double constant = 0;
  };

  /// Throws InputError, starting with `origin`, if the text is no expression over the scope.
  Expression(std::string_view text, const Scope& scope, std::string origin);

  /// The variables that it uses, in the order in which their values are given.
  [[nodiscard]] const std::vector<std::string>& variables() const { return variables_; }

  /// Its value, if it uses no variable.
  [[nodiscard]] std::optional<double> constant() const;

  /// Its value at one point. For many points, use a RowEvaluator.
  [[nodiscard]] double operator()(const std::map<std::string, double>& values) const;

  /// Constant parts are folded and repeated parts stand once. The last step is the value.
  [[nodiscard]] std::span<const Step> steps() const { return steps_; }

  [[nodiscard]] const std::string& origin() const { return origin_; }

 private:
  std::string origin_;
  std::vector<std::string> variables_;
  std::vector<Step> steps_;
};

}  // namespace halotile::io
