// The operators and functions of expressions, each as a loop over a row of values.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

namespace halotile::io {

using Operands = std::array<const double*, 3>;

struct Operation {
  std::string_view name;  ///< A function's name, or an operator's sign.
  int arity;
  /// out[i] depends on the operands' entries i alone, and not on i or count, so any split of a row gives the same bits.
  void (*apply)(const Operands& in, double* out, std::size_t count);
  bool chains = false;  ///< Takes any number of arguments, two at a time.
};

std::span<const Operation> operations();

/// Null if there is none of that name.
const Operation* find_operation(std::string_view name);

}  // namespace halotile::io
