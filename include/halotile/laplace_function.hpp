// Functions of position: conductivities, sources, boundary values and the tests that draw regions.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "halotile/array.hpp"

namespace halotile::laplace {

/// x, y, z. A 2-D grid ignores z.
using Position = std::array<double, kAxes>;

struct Interval {
  double low = 0;
  double high = 1;
};

/// Values on the grid, in any layout: one a cell (shape nx, ny, nz) or one a node (nx + 1, ny + 1, nz + 1), told apart
/// by the shape. A 2-D field has one layer in z. Node fields are interpolated multilinearly between the nodes.
/// The caller keeps the values, which are read whenever a Solver is made or given new sources or boundary values.
struct Field {
  ArrayRef<const double> values;
  /// Starts any error message about the field.
  std::string origin = "field";
};

/// The points at which a function is evaluated: mostly a row along x.
struct Points {
  std::array<std::span<const double>, kAxes> coordinates;
  /// fields[f][i] is the function's f-th field at the i-th point.
  std::span<const double* const> fields;

  /// The points' coordinates along an axis: one for each point, or one for all.
  [[nodiscard]] std::span<const double> along(int axis) const { return coordinates[axis]; }
  [[nodiscard]] double at(int axis, std::size_t i) const { return along(axis)[along(axis).size() == 1 ? 0 : i]; }
};

/// The boxes in which a test is judged.
struct Boxes {
  /// coordinates[axis][i] is the extent of the i-th box.
  std::array<std::span<const Interval>, kAxes> coordinates;
  /// fields[f][i] holds all values of the function's f-th field in the i-th box.
  std::span<const Interval* const> fields;
  /// The boxes are too small to tell from points. A test that holds on a surface through one may be judged true.
  bool as_points = false;
};

/// What a test is throughout a box. kUnknown is never wrong.
enum class Verdict : std::uint8_t { kFalse, kTrue, kUnknown };

/// A function of position, made from a constant, a callable (x, y, z), a Field, or a routine that fills many values at
/// once. It is called from several threads at once. As a test (`where`), it is true where it is not zero.
class Function {
 public:
  /// Writes one value for each of the points.
  using Rows = std::function<void(const Points& points, std::span<double> values)>;
  /// Writes one verdict for each of the boxes.
  using Judge = std::function<void(const Boxes& boxes, std::span<Verdict> verdicts)>;

  // NOLINTBEGIN(google-explicit-constructor): each of these is a function of position
  Function(double constant = 0);
  Function(Field field);
  Function(const Array<double>& values) : Function(Field{values.ref()}) {}
  Function(Array<double>&& values) = delete;
  /// `varies` says whether it reads x, y and z: rows that cannot differ are evaluated once.
  Function(Rows rows, AxisFlags varies, std::vector<Field> fields = {});

  template <std::regular_invocable<double, double, double> Callable>
  Function(Callable callable)
      : Function(
            [callable = std::move(callable)](const Points& points, std::span<double> values) {
              for (std::size_t i = 0; i < values.size(); ++i) {
                values[i] = static_cast<double>(callable(points.at(0, i), points.at(1, i), points.at(2, i)));
              }
            },
            {true, true, true}) {}
  // NOLINTEND(google-explicit-constructor)

  /// The same function, with the text that starts any error message about it, such as "job.ini:12: equation.source".
  [[nodiscard]] Function from(std::string origin) const;

  /// The same test, with a judge. Without one it is known only at the nodes or the cells' centres, and the parts of a
  /// region that pass between those are not seen.
  [[nodiscard]] Function judged_by(Judge judge) const;

  void operator()(const Points& points, std::span<double> values) const { (*rows_)(points, values); }
  [[nodiscard]] bool has_judge() const { return judge_ != nullptr; }
  void judge(const Boxes& boxes, std::span<Verdict> verdicts) const { (*judge_)(boxes, verdicts); }
  /// True along every axis if the function reads a field.
  [[nodiscard]] bool varies(int axis) const { return varies_[axis] || !fields_.empty(); }
  [[nodiscard]] bool is_constant() const { return !varies(0) && !varies(1) && !varies(2); }
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] const std::string& origin() const { return origin_; }

 private:
  std::shared_ptr<const Rows> rows_;
  std::shared_ptr<const Judge> judge_;
  AxisFlags varies_{};
  std::vector<Field> fields_;
  std::string origin_;
};

}  // namespace halotile::laplace
