#include "io/figure/picture.hpp"

#include <algorithm>
#include <cmath>

#include "io/figure/colour.hpp"
#include "io/figure/lines.hpp"
#include "io/figure/panel.hpp"
#include "io/figure/xml.hpp"

namespace halotile::io {
namespace {

// The page's measures, in pixels.
constexpr double kTopMargin = 66;
constexpr double kLeftMargin = 84;
constexpr double kBottomMargin = 56;
constexpr double kRowGap = 84;
constexpr double kBarRoom = 76;  // without its tick labels
constexpr double kCurveWidth = 300;
constexpr double kLeastHeight = 220;
constexpr double kMostStretch = 4;  // A longer box is not drawn to scale.

// What keeps a figure under 1 MB. Lines past the limit would hide the field anyway.
constexpr double kMostImagePixels = 100'000;
constexpr std::size_t kMostSegments = 24'000;
constexpr std::size_t kMostCurvePoints = 500;

constexpr const char* kCurveColour = "#31688e";

/// The largest frame inside `room` with the given width over height, centred in it.
Frame fit(Frame room, double aspect) {
  const double shown = std::clamp(aspect, 1 / kMostStretch, kMostStretch);
  const double width = std::min(room.width, room.height * shown);
  const double height = width / shown;
  return {room.left + (room.width - width) / 2, room.top + (room.height - height) / 2, width, height};
}

double aspect_of(const Raster& raster) {
  return (raster.x.back() - raster.x.front()) / (raster.y.back() - raster.y.front());
}

Axis vertical_axis(Interval interval, double pixels, const std::string& label, double least_step = 0) {
  return {interval, round_ticks(interval, std::clamp(static_cast<int>(pixels / 28), 2, 8), least_step), label};
}

/// With as many ticks as have room for their labels side by side.
Axis horizontal_axis(Interval interval, double pixels, const std::string& label, double least_step = 0) {
  constexpr double kGap = 14;
  Axis axis{interval, {}, label};
  for (int steps = 8; steps > 0; --steps) {
    axis.ticks = round_ticks(interval, steps, least_step);
    if (axis.ticks.size() < 2) break;
    const double spacing = pixels * (interval.fraction(axis.ticks[1].value) - interval.fraction(axis.ticks[0].value));
    if (spacing >= label_width(axis) + kGap) break;
  }
  return axis;
}

/// For each of `pixels` even steps along `points`: the point before its centre, and how far past that point it is.
std::vector<std::pair<std::size_t, double>> locate_pixels(const std::vector<double>& points, int pixels) {
  std::vector<std::pair<std::size_t, double>> places;
  std::size_t i = 0;
  for (int pixel = 0; pixel < pixels; ++pixel) {
    const double centre = Interval{points.front(), points.back()}.at((pixel + 0.5) / pixels);
    while (i + 2 < points.size() && points[i + 1] < centre) ++i;
    places.emplace_back(i, Interval{points[i], points[i + 1]}.fraction(centre));
  }
  return places;
}

std::string field_image(const Raster& field, const Frame& frame, Interval range) {
  const double zoom = std::min(1.0, std::sqrt(kMostImagePixels / (frame.width * frame.height)));
  const auto pixels = [&](double length, std::size_t points) {
    return static_cast<int>(std::min(zoom * length, 48 + 4 * static_cast<double>(points)));
  };
  const auto columns = locate_pixels(field.x, pixels(frame.width, field.x.size()));
  auto rows = locate_pixels(field.y, pixels(frame.height, field.y.size()));
  std::ranges::reverse(rows);  // An image starts at the top.
  std::vector<double> values;
  values.reserve(columns.size() * rows.size());
  for (const auto& [j, up] : rows) {
    for (const auto& [i, along] : columns) {
      const double below = Interval{field.at(i, j), field.at(i + 1, j)}.at(along);
      const double above = Interval{field.at(i, j + 1), field.at(i + 1, j + 1)}.at(along);
      values.push_back(Interval{below, above}.at(up));
    }
  }
  return image_url(values, static_cast<int>(columns.size()), range);
}

/// Round levels, leaving out those at the extremes: a plateau there would give a contour of rounding noise.
std::vector<double> contour_levels(Interval range) {
  std::vector<double> levels;
  for (const Tick& tick : round_ticks(range, 16)) {
    if (std::abs(range.fraction(tick.value) - 0.5) < 0.499) levels.push_back(tick.value);
  }
  return levels;
}

void draw_plane(pugi::xml_node page, Frame room, const FieldPlane& plane, const Axis& colours, std::size_t segments) {
  const Raster& field = plane.field;
  const Frame frame = fit(room, aspect_of(field));
  Panel panel(page, frame, horizontal_axis({field.x.front(), field.x.back()}, frame.width, plane.x_label),
              vertical_axis({field.y.front(), field.y.back()}, frame.height, plane.y_label));
  panel.image(field_image(field, frame, colours.interval), Pixels::kSmooth);
  std::vector<Line> edges = outlines(plane);
  if (edges.size() > segments / 2) edges.clear();
  const std::vector<Line> levels = contours(field, contour_levels(colours.interval));
  if (levels.size() + edges.size() <= segments) panel.lines("contours", levels, {"white", 0.7, 0.75});
  panel.lines("regions", edges, {"#e8402a", 1.2});
  const bool stretched = std::max(aspect_of(field), 1 / aspect_of(field)) > 1.01 * kMostStretch;
  panel.axes(plane.caption + (stretched ? " (not to scale)" : ""));
  panel.colour_bar(colours, std::max(frame.height, kLeastHeight));
}

/// The curve's drawable points, with y as its logarithm, thinned evenly but keeping the last.
Curve logarithmic(const Curve& curve) {
  Curve result{curve.label, {}, {}};
  const std::size_t stride = curve.x.size() / kMostCurvePoints + 1;
  for (std::size_t i = 0; i < curve.x.size(); ++i) {
    const double exponent = std::log10(curve.y[i]);
    if (!std::isfinite(exponent) || (i % stride != 0 && i + 1 != curve.x.size())) continue;
    result.x.push_back(curve.x[i]);
    result.y.push_back(exponent);
  }
  return result;
}

void draw_convergence(pugi::xml_node page, Frame frame, const Curve& curve) {
  const auto [lowest, highest] = std::ranges::minmax(curve.y);
  Panel panel(page, frame, horizontal_axis({0, std::max(1.0, 1.03 * curve.x.back())}, frame.width, "iteration", 1),
              decade_axis({lowest, highest}, curve.label));
  panel.grid();
  std::vector<Line> steps;
  for (std::size_t i = 1; i < curve.x.size(); ++i)
    steps.push_back({curve.x[i - 1], curve.y[i - 1], curve.x[i], curve.y[i]});
  panel.lines("convergence", steps, {kCurveColour, 1.8});
  if (curve.x.size() <= 40) {
    for (std::size_t i = 0; i < curve.x.size(); ++i) panel.dot(curve.x[i], curve.y[i], kCurveColour);
  }
  panel.axes("Convergence");
}

Interval shared_range(const std::vector<FieldPlane>& planes) {
  std::vector<double> values;
  for (const FieldPlane& plane : planes)
    values.insert(values.end(), plane.field.values.begin(), plane.field.values.end());
  return finite_range(values);
}

}  // namespace

std::string draw(const FieldPicture& picture) {
  const std::size_t planes = picture.planes.size();
  const Curve curve = logarithmic(picture.convergence);
  // The plots fill a table of two columns: one plane and the curve, or three planes and the curve.
  Frame room = planes == 1 ? fit({0, 0, 520, 340}, aspect_of(picture.planes[0].field)) : Frame{0, 0, kCurveWidth, 260};
  room.height = std::max(room.height, kLeastHeight);
  const Axis colours = vertical_axis(shared_range(picture.planes), room.height, picture.value_label);
  const double bar_room = kBarRoom + label_width(colours);
  const auto cell = [&](std::size_t index) {
    const std::size_t row = index / 2;
    return Frame{kLeftMargin + static_cast<double>(index % 2) * (room.width + bar_room + kLeftMargin),
                 kTopMargin + static_cast<double>(row) * (room.height + kRowGap), room.width, room.height};
  };
  Frame curve_frame = cell(planes);
  curve_frame.width = kCurveWidth;
  const double width = planes > 1        ? cell(1).right() + bar_room
                       : curve.x.empty() ? cell(0).right() + bar_room
                                         : curve_frame.right() + 28;

  pugi::xml_document document;
  const pugi::xml_node page = start_page(document, width, curve_frame.bottom() + kBottomMargin, picture.title);

  for (std::size_t i = 0; i < planes; ++i)
    draw_plane(page, cell(i), picture.planes[i], colours, kMostSegments / planes);
  if (!curve.x.empty()) draw_convergence(page, curve_frame, curve);
  return xml_text(document);
}

std::string draw(const MatrixPicture& picture) {
  const Frame frame = fit({kLeftMargin, kTopMargin, 440, 440}, picture.columns / picture.rows);
  const double bar_height = std::max(frame.height, kLeastHeight);
  const Axis colours = vertical_axis(finite_range(picture.blocks), bar_height, picture.value_label);
  const Frame placed{frame.left, kTopMargin + (bar_height - frame.height) / 2, frame.width, frame.height};

  pugi::xml_document document;
  const pugi::xml_node page = start_page(document, kLeftMargin + 440 + kBarRoom + label_width(colours),
                                         kTopMargin + bar_height + kBottomMargin, picture.title);
  // An entry is centred on its index, and row 0 is at the top.
  Panel panel(page, placed, horizontal_axis({-0.5, picture.columns - 0.5}, placed.width, "column", 1),
              vertical_axis({picture.rows - 0.5, -0.5}, placed.height, "row", 1));

  panel.image(image_url(picture.blocks, picture.blocks_across, colours.interval), Pixels::kSharp);
  panel.axes(picture.caption);
  panel.colour_bar(colours, bar_height);
  return xml_text(document);
}

}  // namespace halotile::io
