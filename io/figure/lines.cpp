#include "io/figure/lines.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace halotile::io {
namespace {

struct Corner {
  double x, y, value;
};

void add_crossings(const std::array<Corner, 4>& corners, double level, std::vector<Line>& segments) {
  std::array<Corner, 4> crossings{};
  std::size_t count = 0;
  for (std::size_t side = 0; side < 4; ++side) {
    const Corner& a = corners[side];
    const Corner& b = corners[(side + 1) % 4];
    if ((a.value < level) == (b.value < level)) continue;
    const double t = (level - a.value) / (b.value - a.value);
    crossings[count++] = {std::lerp(a.x, b.x, t), std::lerp(a.y, b.y, t), level};
  }
  for (std::size_t i = 0; i < count; i += 2) {
    segments.push_back({crossings[i].x, crossings[i].y, crossings[i + 1].x, crossings[i + 1].y});
  }
}

void add_or_extend(std::vector<Line>& segments, const Line& next) {
  if (segments.empty() || segments.back().x1 != next.x0 || segments.back().y1 != next.y0) {
    segments.push_back(next);
  } else {
    segments.back() = {segments.back().x0, segments.back().y0, next.x1, next.y1};
  }
}

/// Adds the edges along x, or the upright ones. Index i runs along them, and j across.
void add_outlines(const FieldPlane& plane, bool upright, std::vector<Line>& segments) {
  const std::vector<double>& along = upright ? plane.field.y : plane.field.x;
  const std::vector<double>& across = upright ? plane.field.x : plane.field.y;
  const std::size_t edges = along.size() - 1;
  const std::size_t width = plane.field.x.size();
  const auto at = [&](const std::vector<double>& values, std::size_t columns, std::size_t i, std::size_t j) {
    return values[upright ? i * columns + j : j * columns + i];
  };
  const auto holder_of_edge = [&](std::size_t i, std::size_t j) {
    const double electrode = at(plane.electrodes, width, i, j);
    return electrode == at(plane.electrodes, width, i + 1, j) ? electrode : 0;
  };
  const auto held_sides = [&](std::size_t i, std::size_t j) {
    return (holder_of_edge(i, j - 1) == holder_of_edge(i, j) ? 1 : 0) +
           (holder_of_edge(i, j + 1) == holder_of_edge(i, j) ? 1 : 0);
  };
  // One edge that sticks out of a round electrode is no strip.
  const auto is_strip = [&](std::size_t i, std::size_t j) {
    return i < edges && holder_of_edge(i, j) != 0 && held_sides(i, j) == 0;
  };
  const auto is_drawn = [&](std::size_t i, std::size_t j) {
    if (is_strip(i, j)) return (i > 0 && is_strip(i - 1, j)) || is_strip(i + 1, j);
    if (holder_of_edge(i, j) != 0) return held_sides(i, j) == 1;
    // An electrode also hides the cells that follow it, for which the next ones stand.
    if (at(plane.electrodes, width, i, j) != 0 && i + 1 < edges) ++i;
    return std::islessgreater(at(plane.regions, width - 1, i, j - 1), at(plane.regions, width - 1, i, j));
  };
  for (std::size_t j = 1; j + 1 < across.size(); ++j) {
    for (std::size_t i = 0; i < edges; ++i) {
      if (!is_drawn(i, j)) continue;
      add_or_extend(segments, upright ? Line{across[j], along[i], across[j], along[i + 1]}
                                      : Line{along[i], across[j], along[i + 1], across[j]});
    }
  }
}

}  // namespace

std::vector<Line> contours(const Raster& field, std::span<const double> levels) {
  std::vector<Line> segments;
  const auto corner = [&](std::size_t i, std::size_t j) { return Corner{field.x[i], field.y[j], field.at(i, j)}; };
  for (std::size_t j = 0; j + 1 < field.y.size(); ++j) {
    for (std::size_t i = 0; i + 1 < field.x.size(); ++i) {
      const std::array corners{corner(i, j), corner(i + 1, j), corner(i + 1, j + 1), corner(i, j + 1)};
      if (!std::isfinite(corners[0].value + corners[1].value + corners[2].value + corners[3].value)) continue;
      const auto [low, high] = std::minmax({corners[0].value, corners[1].value, corners[2].value, corners[3].value});
      for (auto level = std::ranges::upper_bound(levels, low); level != levels.end() && *level <= high; ++level) {
        add_crossings(corners, *level, segments);
      }
    }
  }
  return segments;
}

std::vector<Line> outlines(const FieldPlane& plane) {
  if (plane.regions.empty()) return {};
  std::vector<Line> segments;
  add_outlines(plane, false, segments);
  add_outlines(plane, true, segments);
  return segments;
}

}  // namespace halotile::io
