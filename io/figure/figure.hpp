// Figures of distributed arrays. Each rank reduces its own entries, and rank 0 draws what comes together.
#pragma once

#include <string>

#include "halotile/context.hpp"
#include "io/figure/picture.hpp"
#include "io/output/content.hpp"

namespace halotile::io {

/// Collective. The whole of a 2-D field or the three middle planes of a 3-D one, sampled at evenly spaced nodes.
[[nodiscard]] FieldPicture picture_of(const Context& context, const GridOutput& grid, const std::string& title);

/// Collective. Each block of entries shows its largest in magnitude, so that a lone diagonal or a NaN stays visible.
[[nodiscard]] MatrixPicture picture_of(const Context& context, const NamedMatrix& matrix, const std::string& title);

}  // namespace halotile::io
