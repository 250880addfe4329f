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
  const std::vector<double>& x = plane.field.x;
  const std::vector<double>& y = plane.field.y;
  const auto region = [&](std::size_t i, std::size_t j) { return plane.regions[j * (x.size() - 1) + i]; };
  std::vector<Line> across;
  for (std::size_t j = 1; j + 1 < y.size(); ++j) {
    for (std::size_t i = 0; i + 1 < x.size(); ++i) {
      if (region(i, j - 1) != region(i, j)) add_or_extend(across, {x[i], y[j], x[i + 1], y[j]});
    }
  }
  std::vector<Line> upright;
  for (std::size_t i = 1; i + 1 < x.size(); ++i) {
    for (std::size_t j = 0; j + 1 < y.size(); ++j) {
      if (region(i - 1, j) != region(i, j)) add_or_extend(upright, {x[i], y[j], x[i], y[j + 1]});
    }
  }
  across.insert(across.end(), upright.begin(), upright.end());
  return across;
}

}  // namespace halotile::io
