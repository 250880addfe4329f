// From the numbers that a file stores to the type that the caller asked for.
#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "halotile/box.hpp"
#include "io/arrays/number_type.hpp"

namespace halotile::io {

template <class T>
constexpr bool kIsComplex = requires(T value) { value.imag(); };

template <class T>
constexpr NumberType number_type_of() {
  using Kind = NumberType::Kind;
  return {kIsComplex<T> ? Kind::kComplex : std::is_integral_v<T> ? Kind::kSigned : Kind::kReal, sizeof(T)};
}

/// How stored numbers, in this machine's byte order, stand for values.
struct Encoding {
  NumberType stored;
  // netCDF's packing: a value is stored * scale + offset, or NaN where a fill value is stored.
  double scale = 1;
  double offset = 0;
  std::vector<std::string> fills{};  ///< the bytes of each

  [[nodiscard]] bool is_scaled() const { return scale != 1 || offset != 0; }
  [[nodiscard]] bool is_plain() const { return !is_scaled() && fills.empty(); }
};

/// Whether `convert` takes it: integers of 1, 2, 4 and 8 bytes, half to long double, and complex float and double.
[[nodiscard]] bool is_convertible(NumberType stored);

/// Converts `count` entries to `type`: float, double, their complex forms or Index. For the first that `type` cannot
/// hold it throws an InputError, with `place_of(its index)`. Complex entries need a complex `type`.
void convert(const Encoding& encoding, const std::byte* stored, Index count, NumberType type, std::byte* values,
             const std::function<std::string(Index)>& place_of);

}  // namespace halotile::io
