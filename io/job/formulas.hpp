// The [result] and [expect] sections: compiled before the solve, so that a typo costs nothing, and applied after it.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "io/job/expression.hpp"

namespace halotile::io {

struct Source;

/// Named numbers, in the order in which they are reported.
using Results = std::vector<std::pair<std::string, double>>;

struct Verdict {
  std::string name;
  double actual;
  double expected;
  double tolerance;
  std::string origin;

  /// False for NaN.
  [[nodiscard]] bool passed() const;
};

class Formulas {
 public:
  /// `solver_results` are the names that the solver will report.
  Formulas(const Source& source, std::set<std::string> solver_results);

  /// Appends the [result] lines to the solver's results.
  void derive(Results& results) const;

  /// One verdict for each [expect] line.
  [[nodiscard]] std::vector<Verdict> check(const Results& results) const;

 private:
  struct Expectation {
    std::string name;
    Expression value;
    Expression tolerance;
  };

  std::vector<std::pair<std::string, Expression>> derived_;
  std::vector<Expectation> expectations_;
};

}  // namespace halotile::io
