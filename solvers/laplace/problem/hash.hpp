#pragma once

#include <bit>
#include <cstdint>

namespace halotile::laplace {

/// The hash with one more word in it.
[[nodiscard]] constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

/// Both zeros count as one.
[[nodiscard]] constexpr std::uint64_t mixed(std::uint64_t hash, double value) {
  return mixed(hash, std::bit_cast<std::uint64_t>(value + 0.0));
}

}  // namespace halotile::laplace
