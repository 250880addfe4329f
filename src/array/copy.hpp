#pragma once

#include <type_traits>

#include "halotile/box.hpp"
#include "halotile/context.hpp"
#include "src/layout/transfer_plan.hpp"

namespace halotile {

/// One end of a copy: the entry with local index 0, and strides in entries.
template <class Void>
struct Strided {
  Void* data = nullptr;
  Point strides{};
};
using Source = Strided<const void>;
using Target = Strided<void>;

/// Copies a transfer's entries within this rank, with threads if they are many. Any strides do, so it transposes too.
void copy_entries(const Context& context, const Transfer& transfer, Index entry_bytes, const Source& from,
                  const Target& to);

/// As `+=`, but an integer sum that overflows wraps round.
template <class T>
void add_wrapping(T& entry, T value) {
  if constexpr (std::is_integral_v<T>) {
    __builtin_add_overflow(entry, value, &entry);
  } else {
    entry += value;
  }
}

}  // namespace halotile
