// Any text is an expression or is refused with an InputError, and a row of values equals the same points one by one.

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "halotile/error.hpp"
#include "io/job/row_evaluator.hpp"

namespace halotile::io {
namespace {

void compare_row_with_points(const Expression& expression) {
  const std::vector x{-1.5, 0.0, 1.0, 2.0, 1e300};
  RowEvaluator evaluator(expression);
  for (const double y : {0.5, 0.5, -2.0}) {
    std::vector<std::span<const double>> inputs;
    for (const std::string& name : expression.variables()) inputs.push_back(name == "x" ? x : std::span(&y, 1));
    std::vector<double> row(x.size());
    evaluator.evaluate(inputs, row);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double point = expression({{"x", x[i]}, {"y", y}});
      if (row[i] != point && !(std::isnan(row[i]) && std::isnan(point))) std::abort();
    }
  }
}

void try_expression(std::string_view text) {
  try {
    compare_row_with_points({text, {{{"n", 3}}, {"x", "y"}}, "fuzz"});
  } catch (const InputError&) {
    return;
  }
}

}  // namespace
}  // namespace halotile::io

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  halotile::io::try_expression({reinterpret_cast<const char*>(data), size});
  return 0;
}
