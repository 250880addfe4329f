#include "io/job/formulas.hpp"

#include <cmath>

#include "io/job/settings.hpp"
#include "io/job/text.hpp"

namespace halotile::io {
namespace {

/// The value and the tolerance.
std::pair<Value, Value> split_expectation(const Value& line) {
  const std::string& text = line.text();
  for (const std::string_view mark : {"+/-", "\u00B1"}) {
    const std::size_t at = text.find(mark);
    if (at != std::string::npos) return {line.part(text.substr(0, at)), line.part(text.substr(at + mark.size()))};
  }
  refuse(line.origin(), "write the value and an absolute tolerance, as in 0.25 +/- 1e-6");
}

}  // namespace

bool Verdict::passed() const { return std::abs(actual - expected) <= tolerance; }

Formulas::Formulas(const Source& source, std::set<std::string> solver_results) {
  Scope scope{source.constants.constants, std::move(solver_results)};
  for (const Entry& entry : source.entries("result")) {
    require_label(entry.key, entry.origin);
    derived_.emplace_back(entry.key, Expression(entry.value, scope, entry.origin));
    if (!scope.variables.insert(entry.key).second) {
      refuse(entry.origin, "there is already a result " + quote(entry.key) + "; choose another name");
    }
  }
  const std::set<std::string> results = scope.variables;
  // In `n = n +/- 0`, the right side can only mean the constant.
  for (const auto& constant : scope.constants) scope.variables.erase(constant.first);
  for (const Entry& entry : source.entries("expect")) {
    if (!results.contains(entry.key)) {
      refuse(entry.origin, "the job has no such result; the nearest is " +
                               quote(nearest(entry.key, {results.begin(), results.end()})));
    }
    const auto [value, tolerance] = split_expectation(Value(entry, source.constants));
    expectations_.push_back({entry.key, value.expression(scope), tolerance.expression(scope)});
    if (expectations_.back().tolerance.constant().value_or(0) < 0) refuse(entry.origin, "the tolerance is negative");
  }
}

void Formulas::derive(Results& results) const {
  std::map<std::string, double> values(results.begin(), results.end());
  for (const auto& [name, expression] : derived_) {
    results.emplace_back(name, expression(values));
    values.insert(results.back());
  }
}

std::vector<Verdict> Formulas::check(const Results& results) const {
  const std::map<std::string, double> values(results.begin(), results.end());
  std::vector<Verdict> verdicts;
  verdicts.reserve(expectations_.size());
  for (const auto& [name, value, tolerance] : expectations_) {
    verdicts.push_back({name, values.at(name), value(values), tolerance(values), value.origin()});
  }
  return verdicts;
}

}  // namespace halotile::io
