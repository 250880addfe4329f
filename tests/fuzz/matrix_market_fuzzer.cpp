// Reads any bytes as a Matrix Market file, whole and in two blocks. Both must give the same entries, inside the matrix.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "io/arrays/matrix_market_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using halotile::Index;
  namespace io = halotile::io;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  io::MarketHeader header;
  io::MarketEntries whole;
  try {
    header = io::parse_market_header(text);
    io::parse_market_entries(header, text, {header.bytes, std::ssize(text)}, whole);
  } catch (const io::MarketError& error) {
    if (error.offset < 0 || error.offset > std::ssize(text)) std::abort();
    return 0;
  }
  if (header.bytes < std::ssize(text) && io::market_header_bytes(text) != header.bytes) std::abort();

  io::MarketEntries first;
  io::MarketEntries second;
  const Index middle = (header.bytes + std::ssize(text)) / 2;
  io::parse_market_entries(header, text, {header.bytes, middle}, first);
  io::parse_market_entries(header, text, {middle, std::ssize(text)}, second);
  first.values.insert(first.values.end(), second.values.begin(), second.values.end());
  const auto matrix = halotile::Box::of_shape({header.columns, header.rows, 1});
  const bool inside = std::ranges::all_of(whole.points, [&](const auto& point) { return matrix.contains(point); });
  if (first.values != whole.values || !inside) std::abort();
  return 0;
}
