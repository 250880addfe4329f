#pragma once

// The nodes that boundaries and electrodes hold at a value, and the links that reach them.

#include <array>

#include "halotile/array.hpp"
#include "solvers/laplace/problem/gaps.hpp"

namespace halotile::laplace {

/// Neighbouring nodes of a row that one rule holds.
struct HeldRun {
  Range x;
  Label holder = 0;
};

/// A link whose ends are not both free, nor held by the same rule. It is listed in the row of its lower end.
struct Contact {
  std::int32_t x = 0;
  std::int32_t axis = 0;
  std::array<Label, 2> holders{};  ///< of the lower and the upper end; 0 for a free node
};

/// A link that ends on an electrode's surface before it reaches a node.
struct Cut {
  std::int32_t x = 0;
  std::int32_t axis = 0;
  /// For the lower and the upper end, the electrode that takes some of the link, or 0, and the fraction that it takes.
  std::array<Label, 2> electrodes{};
  std::array<double, 2> depths{};

  [[nodiscard]] double length() const { return 1 - depths[0] - depths[1]; }
  /// Where the link from `lower` now ends.
  [[nodiscard]] Site end(const Point& lower, int which) const;
};

struct FixedNodes {
  /// Collective.
  explicit FixedNodes(const Scene& scene);

  /// Sets the owned fixed nodes of u. Throws on this rank alone.
  void impose(const Scene& scene, View<double> u) const;

  /// The rule that holds each node, or 0; with one layer of halo.
  RowTable<Label> holders;
  RowLists<HeldRun> runs;
  /// The owned nodes and the layer before them: the lower ends of all links that touch an owned node.
  Box reach;
  // Of those links.
  RowLists<Contact> contacts;
  RowLists<Cut> cuts;  ///< void for a link that has gaps
  CountedVector<Gap> gaps;
};

/// Sets the unknown nodes of a u of zeros to the model's first guess. Throws on this rank alone.
void set_first_guess(const Scene& scene, const RowTable<std::uint8_t>& unknown, View<double> u);

}  // namespace halotile::laplace
