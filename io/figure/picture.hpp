// What a figure shows, reduced to a size that one rank can draw. No MPI.
#pragma once

#include <string>
#include <vector>

namespace halotile::io {

/// Values on a rectilinear grid, row by row from the lowest y.
struct Raster {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> values;

  [[nodiscard]] double at(std::size_t column, std::size_t row) const { return values[row * x.size() + column]; }
};

/// One plane of a field.
struct FieldPlane {
  std::string caption;
  std::string x_label;
  std::string y_label;
  Raster field;
  // Row by row; both may be empty.
  /// A region's number for each cell between the field's points; NaN where an electrode hides it.
  std::vector<double> regions;
  /// For each of the field's points, the number of the electrode that holds it, or 0.
  std::vector<double> electrodes;
};

struct Curve {
  std::string label;
  std::vector<double> x;
  std::vector<double> y;
};

struct FieldPicture {
  std::string title;
  std::string value_label;
  std::vector<FieldPlane> planes;
  Curve convergence;
};

struct MatrixPicture {
  std::string title;
  std::string caption;
  std::string value_label;
  double rows = 0;
  double columns = 0;
  int blocks_across = 0;
  /// One value for each block of entries, row by row from the top.
  std::vector<double> blocks;
};

/// Each returns a whole SVG document, under 1 MB.
std::string draw(const FieldPicture& picture);
std::string draw(const MatrixPicture& picture);

}  // namespace halotile::io
