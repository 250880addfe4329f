// The loops that run for every generated entry. They give the same bits on every instruction set.
#pragma once

#include <cstdint>
#include <span>

#include "halotile/box.hpp"

namespace halotile::app {

/// Any one number of the SplitMix64 sequence (Steele, Lea and Flood) that starts from `seed`.
constexpr std::uint64_t split_mix(std::uint64_t seed, Index position) {
  std::uint64_t bits = seed + (static_cast<std::uint64_t>(position) + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// That sequence from position `first` on, as numbers in [0, 1).
void fill_randomly(std::uint64_t seed, Index first, std::span<double> out);

/// Whether these are all whole numbers within 2^53, where a double has every one.
[[nodiscard]] bool are_exact_integers(std::span<const double> values);

}  // namespace halotile::app
