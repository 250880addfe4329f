#pragma once

#include <array>
#include <optional>
#include <vector>

#include "halotile/box.hpp"

namespace halotile {

/// How many parts each axis is dealt to, in x, y, z order.
using ProcessGrid = std::array<int, kAxes>;

/// How the indices of one axis are dealt to parts. A part stores its indices in rising order, and may have none.
class AxisSplit {
 public:
  struct Place {
    int part;
    Index local;
  };

  /// One index, in one part.
  AxisSplit() = default;
  /// Nearly equal blocks, cut at multiples of `granule`.
  [[nodiscard]] static AxisSplit blocks(Index extent, int parts, Index granule = 1);
  /// Part p has the indices from cuts[p] up to cuts[p + 1]. The cuts start at 0 and never fall.
  [[nodiscard]] static AxisSplit at(std::vector<Index> cuts);
  /// Blocks of `block` indices go round the parts, starting with `first_part`.
  [[nodiscard]] static AxisSplit cyclic(Index extent, int parts, Index block = 1, int first_part = 0);

  [[nodiscard]] Index extent() const { return extent_; }
  [[nodiscard]] int parts() const { return parts_; }
  [[nodiscard]] bool is_cyclic() const { return block_ > 0; }

  /// How many of the part's indices lie below `index`.
  [[nodiscard]] Index count_below(int part, Index index) const;
  [[nodiscard]] Index count(int part) const { return count_below(part, extent_); }
  /// The part's indices, as non-empty ranges.
  [[nodiscard]] std::vector<Range> ranges(int part) const;
  /// The part's one range. Not for cyclic splits.
  [[nodiscard]] Range range(int part) const;
  [[nodiscard]] Place locate(Index index) const;
  [[nodiscard]] Index global(int part, Index local) const;
  /// The indices in `window`, renumbered from 0, with the owners that they have now.
  [[nodiscard]] AxisSplit window(Range window) const;

  friend bool operator==(const AxisSplit&, const AxisSplit&) = default;

 private:
  Index extent_ = 1;
  int parts_ = 1;
  std::vector<Index> cuts_{0, 1};
  Index block_ = 0;
  Index phase_ = 0;  // index i lies in block (i + phase_) / block_, and block b belongs to part b % parts_
};

/// Which rank owns each entry of a distributed array. Ranks outside its process grid own nothing.
class Layout {
 public:
  struct Place {
    int rank;
    Point local;  ///< counted from the rank's first entry
  };

  Layout() = default;
  /// `ranks` lists the rank at each grid position, x fastest; without it, they are 0, 1, 2, ...
  explicit Layout(std::array<AxisSplit, kAxes> axes, std::vector<int> ranks = {});
  [[nodiscard]] static Layout blocks(const Point& shape, const ProcessGrid& grid);
  /// Everything on one rank: the source of a scatter, or the target of a gather.
  [[nodiscard]] static Layout on_rank(const Point& shape, int rank);
  /// A matrix; `ranks` lists the process grid row by row.
  [[nodiscard]] static Layout matrix(AxisSplit rows, AxisSplit columns, std::vector<int> ranks = {});

  [[nodiscard]] const AxisSplit& axis(int axis) const { return axes_[axis]; }
  [[nodiscard]] Point shape() const { return {axes_[0].extent(), axes_[1].extent(), axes_[2].extent()}; }
  [[nodiscard]] Index rows() const { return axes_[1].extent(); }
  [[nodiscard]] Index columns() const { return axes_[0].extent(); }
  [[nodiscard]] ProcessGrid grid() const { return {axes_[0].parts(), axes_[1].parts(), axes_[2].parts()}; }
  [[nodiscard]] bool is_cyclic() const;
  /// One more than the highest rank in the process grid.
  [[nodiscard]] int ranks_needed() const;

  [[nodiscard]] std::optional<ProcessGrid> position(int rank) const;
  [[nodiscard]] int rank_at(const ProcessGrid& position) const;
  /// Throws InputError if it needs more ranks than a communicator's.
  void require_within(int ranks) const;
  [[nodiscard]] Place locate(const Point& entry) const;
  [[nodiscard]] int owner(const Point& entry) const { return locate(entry).rank; }
  [[nodiscard]] Point local_shape(int rank) const;
  /// The entries that `rank` owns. A cyclic axis is numbered locally, from 0: see `global`.
  [[nodiscard]] Box box(int rank) const;
  /// The global index of a point of `box(rank)`.
  [[nodiscard]] Point global(int rank, const Point& in_box) const;

  /// With x and y swapped; every entry stays on its rank.
  [[nodiscard]] Layout transposed() const;
  /// The entries in `window`, renumbered from 0; every entry stays on its rank.
  [[nodiscard]] Layout window(const Box& window) const;
  /// Where the rank's share of `window` starts, counted from its first entry.
  [[nodiscard]] Point window_offset(int rank, const Box& window) const;

  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  [[nodiscard]] int positions() const { return axes_[0].parts() * axes_[1].parts() * axes_[2].parts(); }

  std::array<AxisSplit, kAxes> axes_{};
  std::vector<int> ranks_;      // by grid position; empty for 0, 1, 2, ...
  std::vector<int> positions_;  // by rank, -1 outside the grid; empty with ranks_
};

}  // namespace halotile
