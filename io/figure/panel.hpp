// A page of SVG, and the framed plots on it.
#pragma once

#include <pugixml.hpp>
#include <span>
#include <string>

#include "io/figure/lines.hpp"
#include "io/figure/scale.hpp"

namespace halotile::io {

/// In pixels from the page's top left corner.
struct Frame {
  double left, top, width, height;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

/// Of the longest tick label, in pixels.
double label_width(const Axis& axis);

/// Starts a titled white page in `document` and returns its root.
pugi::xml_node start_page(pugi::xml_document& document, double width, double height, const std::string& title);

struct Stroke {
  const char* colour;
  double width;
  double opacity = 1;
};

enum class Pixels { kSmooth, kSharp };

/// One plot. Later calls draw over earlier ones.
class Panel {
 public:
  Panel(pugi::xml_node page, Frame frame, Axis x, Axis y);

  void image(const std::string& url, Pixels pixels);
  void lines(const char* name, std::span<const Line> segments, Stroke stroke);
  void dot(double x, double y, const char* colour);
  void grid();
  /// The frame, its ticks and labels, and a caption above.
  void axes(const std::string& caption);
  /// To the right of the frame, `height` pixels tall.
  void colour_bar(const Axis& values, double height);

 private:
  [[nodiscard]] double page_x(double x) const { return frame_.left + frame_.width * x_.interval.fraction(x); }
  [[nodiscard]] double page_y(double y) const { return frame_.bottom() - frame_.height * y_.interval.fraction(y); }

  pugi::xml_node group_;
  Frame frame_;
  Axis x_;
  Axis y_;
};

}  // namespace halotile::io
