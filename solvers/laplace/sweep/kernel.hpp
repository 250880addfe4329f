#pragma once

// One sweep on one box. T is float or double.

#include "halotile/array.hpp"
#include "halotile/view.hpp"
#include "solvers/laplace/operator/row_table.hpp"
#include "solvers/laplace/operator/stencil.hpp"

namespace halotile::laplace {

/// A right-hand side, in a table or in an array with a halo. Either must outlive this.
template <class T>
class RightHandSide {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it stands for either kind of argument
  RightHandSide(const RowTable<T>& table) : table_(&table) {}
  RightHandSide(const Array<T>& array) : array_(array.owned()) {}
  // NOLINTEND(google-explicit-constructor)

  /// The row's entry at the first owned x.
  [[nodiscard]] const T* row(Index y, Index z) const {
    return table_ != nullptr ? table_->row(y, z) : array_.at(array_.box[0].begin, y, z);
  }
  [[nodiscard]] bool known_zero(Index y, Index z) const { return table_ != nullptr && table_->is_zero(y, z); }

 private:
  const RowTable<T>* table_ = nullptr;
  View<const T> array_;
};

/// At each unknown node, to = (1 - weight) from + weight (rhs + the neighbours in `from`, times their links) /
/// diagonal.
template <class T>
struct Sweep {
  const Stencil<T>* stencil;
  const RightHandSide<T>* rhs;
  const T* from;  ///< the first owned entry, as is `to`; null for a sweep from zero
  T* to;
  Point strides;
  T weight;
};

/// The bits of a node's new value do not depend on the box. Any other node keeps its value, if both arrays agree on it.
void sweep_box(const Sweep<float>& sweep, const Box& box);
void sweep_box(const Sweep<double>& sweep, const Box& box);

/// How far a sweep moved the nodes.
struct Change {
  double largest = 0;        ///< infinite if a value is not finite
  double largest_value = 0;  ///< the size of the new values, which sets their rounding error

  void include(const Change& other) {
    largest = std::max(largest, other.largest);
    largest_value = std::max(largest_value, other.largest_value);
  }
};

/// For a box that `sweep_box` has just done, not from zero.
[[nodiscard]] Change measure_change(const Sweep<float>& sweep, const Box& box);
[[nodiscard]] Change measure_change(const Sweep<double>& sweep, const Box& box);

}  // namespace halotile::laplace
