// The statement of a problem: -div(k grad u) = f on a 2-D or 3-D box. docs/scheme.md gives the rules in full.
// Every `origin` is optional text that starts the error messages about its part, such as "job.ini:7: [region.core]".
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "halotile/laplace_function.hpp"

namespace halotile::laplace {

/// Equal cells, with the unknowns on their corners (the nodes).
struct Grid {
  /// nx, ny for a 2-D grid; nx, ny, nz for a 3-D one.
  std::vector<Index> cells{};
  std::array<Interval, kAxes> extent{};
  AxisFlags periodic{};
  std::string origin = "grid";

  [[nodiscard]] int dimensions() const { return static_cast<int>(cells.size()); }
  /// The shape of a cell field and of a node field; 1 along z in 2-D.
  [[nodiscard]] Point cell_shape() const;
  [[nodiscard]] Point node_shape() const;
  /// The position of a node along an axis.
  [[nodiscard]] double coordinate(int axis, Index node) const;
};

/// u is given: a fixed boundary, or an electrode.
struct Fixed {
  Function value;
};

/// The inward flux k du/dn is given.
struct Flux {
  Function inward;
};

/// The inward flux is transfer * (ambient - u). A region of this kind is a fluid: a hole whose surface convects.
struct Convection {
  Function transfer;
  Function ambient;
};

/// Replaces the conductivity, the source or both. Conductivity 0 makes a hole.
struct Material {
  std::optional<Function> conductivity{};
  std::optional<Function> source{};
};

enum class Face : std::uint8_t { kXMin, kXMax, kYMin, kYMax, kZMin, kZMax };

/// A condition on faces of the box. A face that no boundary names is insulated.
struct Boundary {
  std::string name{};
  /// None means all that the grid has: a periodic axis has no faces.
  std::vector<Face> faces{};
  std::optional<Function> where{};
  std::variant<Fixed, Flux, Convection> condition{};
  std::string origin{};
};

/// The part of the grid that lies in `box` and passes `where`, whichever are given.
struct Region {
  std::string name{};
  /// One closed interval for each axis of the grid, or none.
  std::vector<Interval> box{};
  std::optional<Function> where{};
  std::variant<Fixed, Material, Convection> content{};
  std::string origin{};
};

using Section = std::variant<Boundary, Region>;

/// A point at which the results report u.
struct Probe {
  std::string name{};
  Position position{};
  std::string origin{};
};

struct Problem {
  Grid grid{};
  Function conductivity = 1.0;
  Function source = 0.0;
  /// The first guess.
  Function initial = 0.0;
  /// Where they overlap, a fixed value beats any other condition; otherwise the later section wins.
  std::vector<Section> sections{};
  std::vector<Probe> probes{};
};

}  // namespace halotile::laplace
