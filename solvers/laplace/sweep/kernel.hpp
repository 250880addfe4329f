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
  RightHandSide(const RowTable<T>& table) : table_(&table) {
    all_zero_ = table.box().empty() || known_zero(table.box()[1], table.box()[2]);
  }
  RightHandSide(const Array<T>& array) : array_(array.owned()) {}
  // NOLINTEND(google-explicit-constructor)

  /// The row's entry at the first owned x.
  [[nodiscard]] const T* row(Index y, Index z) const {
    return table_ != nullptr ? table_->row(y, z) : array_.at(array_.box[0].begin, y, z);
  }
  /// Whether the rows are zero, as far as that shows without reading them.
  [[nodiscard]] bool known_zero(Range ys, Range zs) const {
    if (all_zero_ || table_ == nullptr) return all_zero_;
    for (Index z = zs.begin; z < zs.end; ++z) {
      for (Index y = ys.begin; y < ys.end; ++y) {
        if (!table_->is_zero(y, z)) return false;
      }
    }
    return true;
  }

 private:
  const RowTable<T>* table_ = nullptr;
  View<const T> array_;
  bool all_zero_ = false;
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

  /// From the first owned entry to the row's entry at the first owned x.
  [[nodiscard]] Index offset(Index y, Index z) const {
    return (y - stencil->owned()[1].begin) * strides[1] + (z - stencil->owned()[2].begin) * strides[2];
  }
  /// With x counted from the first owned node, as in a Run.
  [[nodiscard]] Box local(Box box) const {
    const Index first = stencil->owned()[0].begin;
    box[0] = {box[0].begin - first, box[0].end - first};
    return box;
  }
};

/// The bits of a node's new value do not depend on the box. Any other node keeps its value, if both arrays agree on it.
void sweep_box(const Sweep<float>& sweep, const Box& box);
void sweep_box(const Sweep<double>& sweep, const Box& box);

}  // namespace halotile::laplace
