#pragma once

#include <cstdint>

namespace halotile::io {

/// The type of a file's entries, as NumPy would name it.
struct NumberType {
  enum class Kind : std::uint8_t { kBool, kSigned, kUnsigned, kReal, kComplex };

  Kind kind = Kind::kReal;
  int bytes = 8;  ///< of a whole entry: 16 for complex128

  [[nodiscard]] bool is_integer() const { return kind != Kind::kReal && kind != Kind::kComplex; }
  friend bool operator==(const NumberType&, const NumberType&) = default;
};

}  // namespace halotile::io
