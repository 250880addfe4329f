#pragma once

// Who sends what to whom. A halo exchange, a gather, a transpose and a change of layout all intersect what each rank
// has with what each rank wants. No MPI here.

#include <array>
#include <functional>
#include <vector>

#include "halotile/box.hpp"
#include "halotile/layout.hpp"

namespace halotile {

/// Global indices of one axis that a rank stores from its index `local` on.
struct Segment {
  Range global;
  Index local = 0;
};

/// The entries that a rank has or wants: the product of a list of segments on each axis.
using Footprint = std::array<std::vector<Segment>, kAxes>;
using FootprintOfRank = std::function<Footprint(int rank)>;

/// What the rank owns, stored from local index 0.
[[nodiscard]] Footprint footprint(const Layout& layout, int rank);

/// A window on an array of `shape`, with local indices counted from `origin`. What lies outside the array wraps round
/// a periodic axis, as often as it takes, and is left out on any other.
[[nodiscard]] Footprint footprint(const Box& window, const Point& origin, const Point& shape,
                                  const AxisFlags& periodic);

/// `length` indices of one axis, from the sender's local index `from` to the receiver's local index `to`.
struct Stretch {
  Index from = 0;
  Index to = 0;
  Index length = 0;
};

/// One message: the product of a list of stretches on each axis, packed with x fastest.
struct Transfer {
  int peer = 0;
  std::array<std::vector<Stretch>, kAxes> stretches;

  [[nodiscard]] Point shape() const;
  [[nodiscard]] Index entries() const { return product(shape()); }
  /// The same entries from the sender's array into the message, and from the message into the receiver's array.
  [[nodiscard]] Transfer into_message() const;
  [[nodiscard]] Transfer out_of_message() const;
};

/// One rank's part in a movement of data. It has at most one send and one receive for each other rank.
struct TransferPlan {
  std::vector<Transfer> sends;
  std::vector<Transfer> receives;
  std::vector<Transfer> copies;  ///< within the rank

  [[nodiscard]] Index entries_sent() const;
  [[nodiscard]] Index entries_received() const;
  /// The plan that carries every entry back.
  [[nodiscard]] TransferPlan reversed() const;
};

/// What one rank has and another wants. The segments that it has must rise and not overlap.
[[nodiscard]] Transfer overlap(int peer, const Footprint& has, const Footprint& wants);

[[nodiscard]] TransferPlan plan_transfers(int rank, int ranks, const FootprintOfRank& has,
                                          const FootprintOfRank& wants);

/// From one layout to another of the same shape.
[[nodiscard]] TransferPlan plan_redistribution(int rank, const Layout& from, const Layout& to);

/// From a layout to the boxes of a block layout of the same shape, each grown by `halo`.
[[nodiscard]] TransferPlan plan_with_halo(int rank, const Layout& from, const Layout& to, const Point& halo,
                                          const AxisFlags& periodic);

/// Fills a block layout's halo in place, edges and corners included. It may be deeper than a neighbour's box.
[[nodiscard]] TransferPlan plan_halo(int rank, const Layout& layout, const Point& halo, const AxisFlags& periodic);

}  // namespace halotile
