// Values as colours of the viridis map, which is perceptually uniform and survives printing in grey.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "io/figure/scale.hpp"

namespace halotile::io {

/// Evenly spaced 0xRRGGBB stops, from the lowest value to the highest.
inline constexpr std::array<std::uint32_t, 11> kColourStops = {
    0x440154, 0x482475, 0x414487, 0x355f8d, 0x2a788e, 0x21918c, 0x22a884, 0x44bf70, 0x7ad151, 0xbddf26, 0xfde725};

/// A PNG as a data URL, from rows of `width` values, top row first. What is not finite is grey.
std::string image_url(std::span<const double> values, int width, Interval range);

}  // namespace halotile::io
