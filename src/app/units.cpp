#include "src/app/units.hpp"

#include <fmt/format.h>

#include <initializer_list>

namespace halotile::app {
namespace {

struct Unit {
  double size;
  std::string_view name;
};

/// To three digits, in the largest of the rising units that the value reaches.
std::string in_units(double value, std::initializer_list<Unit> units) {
  Unit chosen = *units.begin();
  for (const Unit& unit : units) {
    if (value >= unit.size) chosen = unit;
  }
  const double scaled = value / chosen.size;
  const int decimals = static_cast<int>(scaled < 99.95) + static_cast<int>(scaled < 9.995);
  return fmt::format("{:.{}f}{}", scaled, decimals, chosen.name);
}

}  // namespace

std::string format_bytes(double bytes) {
  if (bytes < 0x1p10) return fmt::format("{:.0f} B", bytes);
  return in_units(bytes, {{0x1p10, " KiB"}, {0x1p20, " MiB"}, {0x1p30, " GiB"}, {0x1p40, " TiB"}, {0x1p50, " PiB"}});
}

std::string format_duration(double seconds) {
  return in_units(seconds, {{1e-3, " ms"}, {1, " s"}, {60, " min"}, {3600, " h"}, {86400, " days"}});
}

std::string format_quantity(double quantity) {
  return in_units(quantity, {{1, ""}, {1e3, " thousand"}, {1e6, " million"}, {1e9, " billion"}, {1e12, " trillion"}});
}

std::string format_shape(const std::vector<Index>& shape) {
  std::string text;
  for (const Index size : shape) text += fmt::format("{}{}", text.empty() ? "" : " x ", size);
  return text;
}

std::string count_of(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace halotile::app
