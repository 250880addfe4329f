// Contours and region outlines of a raster, as line segments in its coordinates.
#pragma once

#include <span>
#include <vector>

#include "io/figure/picture.hpp"

namespace halotile::io {

struct Line {
  double x0, y0, x1, y1;
};

/// Marching squares for each of the ascending `levels`. Cells with a corner that is not finite get none.
std::vector<Line> contours(const Raster& field, std::span<const double> levels);

/// The cell edges that part two regions, or join the outermost points of an electrode; straight runs are joined.
std::vector<Line> outlines(const FieldPlane& plane);

}  // namespace halotile::io
