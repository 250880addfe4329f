#include "io/figure/panel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "io/figure/colour.hpp"
#include "io/figure/xml.hpp"

namespace halotile::io {
namespace {

constexpr const char* kInk = "#222";
constexpr double kTickLength = 4;
constexpr double kDigitWidth = 7;

pugi::xml_node add_text(pugi::xml_node parent, double x, double y, const char* anchor, const std::string& text) {
  pugi::xml_node element = add_element(parent, "text", {{"x", x}, {"y", y}, {"text-anchor", anchor}});
  element.text() = printable(text).c_str();
  return element;
}

void add_upright_text(pugi::xml_node parent, double x, double y, const std::string& text) {
  add_text(parent, x, y, "middle", text).append_attribute("transform") =
      fmt::format("rotate(-90 {:.1f} {:.1f})", x, y).c_str();
}

void add_tick(pugi::xml_node parent, double x0, double y0, double x1, double y1) {
  add_element(parent, "line", {{"x1", x0}, {"y1", y0}, {"x2", x1}, {"y2", y1}, {"stroke", kInk}});
}

void add_box(pugi::xml_node parent, const Frame& box, const char* fill) {
  add_element(parent, "rect",
              {{"x", box.left},
               {"y", box.top},
               {"width", box.width},
               {"height", box.height},
               {"fill", fill},
               {"stroke", kInk}});
}

}  // namespace

double label_width(const Axis& axis) {
  std::size_t longest = 1;
  for (const Tick& tick : axis.ticks) longest = std::max(longest, tick.label.size());
  return kDigitWidth * static_cast<double>(longest);
}

pugi::xml_node start_page(pugi::xml_document& document, double width, double height, const std::string& title) {
  const pugi::xml_node page = add_element(document.root(), "svg",
                                          {{"xmlns", "http://www.w3.org/2000/svg"},
                                           {"xmlns:xlink", "http://www.w3.org/1999/xlink"},
                                           {"width", width},
                                           {"height", height},
                                           {"viewBox", fmt::format("0 0 {:.5g} {:.5g}", width, height)},
                                           {"font-family", "Helvetica, Arial, sans-serif"},
                                           {"font-size", 12},
                                           {"fill", kInk}});
  add_element(page, "title").text() = printable(title).c_str();
  const pugi::xml_node gradient = add_element(add_element(page, "defs"), "linearGradient",
                                              {{"id", "colours"}, {"x1", 0.0}, {"y1", 1}, {"x2", 0.0}, {"y2", 0.0}});
  for (std::size_t i = 0; i < kColourStops.size(); ++i) {
    add_element(gradient, "stop",
                {{"offset", static_cast<double>(i) / (kColourStops.size() - 1)},
                 {"stop-color", fmt::format("#{:06x}", kColourStops[i])}});
  }
  add_element(page, "rect", {{"width", width}, {"height", height}, {"fill", "white"}});
  add_text(add_element(page, "g", {{"font-size", 16}, {"font-weight", "bold"}}), width / 2, 26, "middle", title);
  return page;
}

Panel::Panel(pugi::xml_node page, Frame frame, Axis x, Axis y)
    : group_(add_element(page, "g")), frame_(frame), x_(std::move(x)), y_(std::move(y)) {}

void Panel::image(const std::string& url, Pixels pixels) {
  pugi::xml_node element = add_element(group_, "image",
                                       {{"x", frame_.left},
                                        {"y", frame_.top},
                                        {"width", frame_.width},
                                        {"height", frame_.height},
                                        {"preserveAspectRatio", "none"},
                                        {"xlink:href", url}});
  if (pixels == Pixels::kSharp) {
    element.append_attribute("image-rendering") = "optimizeSpeed";  // SVG 1.1's spelling of "pixelated".
    element.append_attribute("style") = "image-rendering:pixelated";
  }
}

void Panel::lines(const char* name, std::span<const Line> segments, Stroke stroke) {
  if (segments.empty()) return;
  // Whole tenths of a pixel are shorter and far quicker to print than decimals.
  const auto tenths = [](double pixels) { return std::lround(10 * pixels); };
  std::string path;
  for (const Line& segment : segments) {
    const long x = tenths(page_x(segment.x0));
    const long y = tenths(page_y(segment.y0));
    fmt::format_to(std::back_inserter(path), "M{} {}l{} {}", x, y, tenths(page_x(segment.x1)) - x,
                   tenths(page_y(segment.y1)) - y);
  }
  add_element(group_, "path",
              {{"class", name},
               {"transform", "scale(0.1)"},
               {"fill", "none"},
               {"stroke", stroke.colour},
               {"stroke-width", 10 * stroke.width},
               {"stroke-linecap", "round"},
               {"opacity", stroke.opacity},
               {"d", std::move(path)}});
}

void Panel::dot(double x, double y, const char* colour) {
  add_element(group_, "circle", {{"cx", page_x(x)}, {"cy", page_y(y)}, {"r", 2.5}, {"fill", colour}});
}

void Panel::grid() {
  std::vector<Line> rules;
  rules.reserve(x_.ticks.size() + y_.ticks.size());
  for (const Tick& tick : x_.ticks) rules.push_back({tick.value, y_.interval.from, tick.value, y_.interval.to});
  for (const Tick& tick : y_.ticks) rules.push_back({x_.interval.from, tick.value, x_.interval.to, tick.value});
  lines("grid", rules, {"#e4e4e4", 1});
}

void Panel::axes(const std::string& caption) {
  add_box(group_, frame_, "none");
  for (const Tick& tick : x_.ticks) {
    const double x = page_x(tick.value);
    add_tick(group_, x, frame_.bottom(), x, frame_.bottom() + kTickLength);
    add_text(group_, x, frame_.bottom() + 18, "middle", tick.label);
  }
  for (const Tick& tick : y_.ticks) {
    const double y = page_y(tick.value);
    add_tick(group_, frame_.left - kTickLength, y, frame_.left, y);
    add_text(group_, frame_.left - 7, y + 4, "end", tick.label);
  }
  const pugi::xml_node labels = add_element(group_, "g", {{"font-size", 13}});
  const double centre = frame_.left + frame_.width / 2;
  add_text(labels, centre, frame_.bottom() + 38, "middle", x_.label);
  add_upright_text(labels, frame_.left - label_width(y_) - 17, frame_.top + frame_.height / 2, y_.label);
  if (!caption.empty()) add_text(labels, centre, frame_.top - 10, "middle", caption);
}

void Panel::colour_bar(const Axis& values, double height) {
  const Frame bar{frame_.right() + 18, frame_.top + (frame_.height - height) / 2, 14, height};
  add_box(group_, bar, "url(#colours)");
  for (const Tick& tick : values.ticks) {
    const double y = bar.bottom() - height * values.interval.fraction(tick.value);
    add_tick(group_, bar.right(), y, bar.right() + kTickLength, y);
    add_text(group_, bar.right() + 7, y + 4, "start", tick.label);
  }
  add_upright_text(add_element(group_, "g", {{"font-size", 13}}), bar.right() + label_width(values) + 24,
                   bar.top + height / 2, values.label);
}

}  // namespace halotile::io
