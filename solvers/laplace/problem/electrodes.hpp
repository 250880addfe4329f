#pragma once

#include "solvers/laplace/problem/fixed_nodes.hpp"

namespace halotile::laplace {

/// Where the surfaces of electrodes cross the links that reach fixed nodes. Its calls throw on this rank alone.
class ElectrodeSurfaces {
 public:
  /// Both must outlive it. The contacts lie on `reach`.
  ElectrodeSurfaces(const Scene& scene, const RowLists<Contact>& contacts, const Box& reach);

  /// The free nodes that lie on an electrode's surface, with that electrode: `x < 0.5`, or rounding, leaves such a node
  /// out, and its link would have no length.
  [[nodiscard]] std::vector<NodeEdit<Label>> nodes_on_them() const;

  [[nodiscard]] RowLists<Cut> cuts() const;

  /// How far an electrode reaches along a link, from one of its ends.
  struct Sounding {
    Position lower{};          ///< the link's lower node, in cells
    double depth = 0;          ///< as a fraction of the link
    std::int32_t contact = 0;  ///< its place in the row's list
    Label region = 0;
    std::uint8_t axis = 0;
    std::uint8_t end = 0;

    [[nodiscard]] Position at(double distance) const {
      Position point = lower;
      point[axis] += end == 0 ? distance : 1 - distance;
      return point;
    }
  };

 private:
  const Scene& scene_;
  const RowLists<Contact>& contacts_;
  Box reach_;
  RowLists<Sounding> soundings_;  // in the order of the contacts
};

}  // namespace halotile::laplace
