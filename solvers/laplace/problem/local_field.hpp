#pragma once

#include <span>

#include "halotile/context.hpp"
#include "solvers/laplace/problem/mesh.hpp"

namespace halotile::laplace {

/// The part of a field round a rank's nodes. The mesh and the field's values must outlive it.
class LocalField {
 public:
  /// Collective.
  LocalField(const Context& context, const Mesh& mesh, const Field& field, const Layout& nodes);

  /// Collective. Whether `other` has the same values in the same storage.
  [[nodiscard]] bool stands_for(const Context& context, const Field& other) const;

  /// The values at `first` and in the cells that follow it along x, as many as `room` holds. They may be left there.
  [[nodiscard]] const double* sample(const Site& first, std::span<double> room) const;

  // Of a node field.
  /// Holds all its values in the extent.
  [[nodiscard]] Interval range(const Extent& extent) const;
  /// Whether it steps from a level to another at the link from `lower` or next to it, as labels do, or is missing.
  /// The values that it takes on the way then mean nothing.
  [[nodiscard]] bool steps_at(const Point& lower, int axis) const;

 private:
  const Mesh* mesh_;
  ArrayRef<const double> whole_;
  Point shape_;
  View<const double> values_;  // round a periodic axis, its box reaches beyond the field
  Buffer<double> copy_;
};

}  // namespace halotile::laplace
