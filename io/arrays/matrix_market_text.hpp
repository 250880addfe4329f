// The text of a Matrix Market file. No files and no MPI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "halotile/box.hpp"
#include "halotile/error.hpp"
#include "halotile/memory.hpp"
#include "io/arrays/number_type.hpp"

namespace halotile::io {

constexpr Index kLongestMarketHeader = Index{16} << 20;
constexpr Index kLongestMarketLine = Index{16} << 10;  ///< after the header

struct MarketHeader {
  enum class Field : std::uint8_t { kReal, kInteger, kComplex, kPattern };
  enum class Symmetry : std::uint8_t { kGeneral, kSymmetric, kSkew, kHermitian };

  bool coordinate = false;
  Field field = Field::kReal;
  Symmetry symmetry = Symmetry::kGeneral;
  Index rows = 0;
  Index columns = 0;
  Index entries = 0;  ///< that the file lists
  Index bytes = 0;    ///< up to the end of the size line

  /// Of MarketEntries::values: double, Index or a complex double. A pattern's entries are the integer 1.
  [[nodiscard]] NumberType type() const;
};

/// A fault at a byte of the text that was given.
class MarketError : public InputError {
 public:
  MarketError(Index at, const std::string& cause) : InputError(cause), offset(at) {}

  Index offset;
};

struct MarketEntries {
  CountedVector<Point> points;          ///< {column, row, 0}, from 0; none in the array format
  CountedVector<std::uint64_t> values;  ///< the bits of each number
  Index count = 0;
  bool above_diagonal = false;
  bool below_diagonal = false;
};

[[nodiscard]] bool has_matrix_market_banner(std::string_view start);

/// Where the header ends within `start`, or 0 if it does not.
[[nodiscard]] Index market_header_bytes(std::string_view start);

// Both throw MarketError.
[[nodiscard]] MarketHeader parse_market_header(std::string_view text);
/// Replaces `entries` with those of the lines that begin in `starts`, which must not hold byte 0. The text must reach
/// the end of the file, or kLongestMarketLine past `starts`.
void parse_market_entries(const MarketHeader& header, std::string_view text, Range starts, MarketEntries& entries);

}  // namespace halotile::io
