#pragma once

#include "solvers/laplace/problem/materials.hpp"

namespace halotile::laplace {

/// A side between a conducting cell and a fluid, listed at its lowest corner.
struct WetSide {
  std::int32_t x = 0;
  Label fluid = 0;
  float area = 1;  ///< the part of it that counts

  // If an expression draws the surface: that region, the centre (in cells) of the one of the two cells that lies in
  // it, and the direction to the other.
  Label region = 0;
  std::int8_t outward = 0;
  Position inner{};
};

/// The owned wet sides that face along an axis. Throws on this rank alone.
[[nodiscard]] RowLists<WetSide> wet_sides(const Scene& scene, const Materials& materials, int axis);

}  // namespace halotile::laplace
