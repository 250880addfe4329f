// Quantities as people read them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "halotile/box.hpp"

namespace halotile::app {

std::string format_bytes(double bytes);                     ///< "1.50 GiB"
std::string format_duration(double seconds);                ///< "12.0 ms", "3.20 s", "41.0 min", "2.50 days"
std::string format_quantity(double quantity);               ///< "7.20 billion"
std::string format_shape(const std::vector<Index>& shape);  ///< "4 x 2"
std::string count_of(Index count, std::string_view noun);   ///< "1 rank", "2 ranks"

}  // namespace halotile::app
