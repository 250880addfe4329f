#include "halotile/layout.hpp"

#include <algorithm>
#include <utility>

#include "halotile/error.hpp"

namespace halotile {

Layout::Layout(std::array<AxisSplit, kAxes> axes, std::vector<int> ranks) : axes_(std::move(axes)) {
  if (ranks.empty()) return;
  if (std::ssize(ranks) != positions() || *std::min_element(ranks.begin(), ranks.end()) < 0) {
    throw InputError("a layout needs one rank for each position of its process grid");
  }
  std::vector<int> position_of(*std::max_element(ranks.begin(), ranks.end()) + 1, -1);
  for (int position = 0; position < positions(); ++position) {
    if (std::exchange(position_of[ranks[position]], position) >= 0) throw InputError("a layout lists a rank twice");
  }
  // The plain order is never stored, so that equal layouts compare equal.
  if (std::ssize(position_of) == positions() && std::is_sorted(ranks.begin(), ranks.end())) return;
  ranks_ = std::move(ranks);
  positions_ = std::move(position_of);
}

Layout Layout::blocks(const Point& shape, const ProcessGrid& grid) {
  return Layout({AxisSplit::blocks(shape[0], grid[0]), AxisSplit::blocks(shape[1], grid[1]),
                 AxisSplit::blocks(shape[2], grid[2])});
}

Layout Layout::on_rank(const Point& shape, int rank) { return Layout(blocks(shape, {1, 1, 1}).axes_, {rank}); }

Layout Layout::matrix(AxisSplit rows, AxisSplit columns, std::vector<int> ranks) {
  return Layout({std::move(columns), std::move(rows), AxisSplit()}, std::move(ranks));
}

bool Layout::is_cyclic() const { return axes_[0].is_cyclic() || axes_[1].is_cyclic() || axes_[2].is_cyclic(); }

int Layout::ranks_needed() const { return ranks_.empty() ? positions() : static_cast<int>(positions_.size()); }

std::optional<ProcessGrid> Layout::position(int rank) const {
  if (rank >= ranks_needed()) return std::nullopt;
  const int linear = ranks_.empty() ? rank : positions_[rank];
  if (linear < 0) return std::nullopt;
  const ProcessGrid parts = grid();
  return ProcessGrid{linear % parts[0], linear / parts[0] % parts[1], linear / parts[0] / parts[1]};
}

int Layout::rank_at(const ProcessGrid& position) const {
  const int linear = (position[2] * axes_[1].parts() + position[1]) * axes_[0].parts() + position[0];
  return ranks_.empty() ? linear : ranks_[linear];
}

void Layout::require_within(int ranks) const {
  if (ranks_needed() > ranks) throw InputError("a layout uses more ranks than the communicator has");
}

Layout::Place Layout::locate(const Point& entry) const {
  ProcessGrid position{};
  Point local = entry;
  for (int a = 0; a < kAxes; ++a) {
    if (axes_[a].parts() == 1) continue;
    const AxisSplit::Place place = axes_[a].locate(entry[a]);
    position[a] = place.part;
    local[a] = place.local;
  }
  return {rank_at(position), local};
}

Point Layout::local_shape(int rank) const { return box(rank).shape(); }

Box Layout::box(int rank) const {
  Box owned;
  if (const auto at = position(rank)) {
    for (int a = 0; a < kAxes; ++a) {
      owned[a] = axes_[a].is_cyclic() ? Range{0, axes_[a].count((*at)[a])} : axes_[a].range((*at)[a]);
    }
  }
  return owned;
}

Point Layout::global(int rank, const Point& in_box) const {
  Point entry = in_box;
  if (const auto at = position(rank)) {
    for (int a = 0; a < kAxes; ++a) {
      if (axes_[a].is_cyclic()) entry[a] = axes_[a].global((*at)[a], in_box[a]);
    }
  }
  return entry;
}

Layout Layout::transposed() const {
  const ProcessGrid parts = grid();
  std::vector<int> ranks;
  ranks.reserve(positions());
  for (int z = 0; z < parts[2]; ++z) {
    for (int x = 0; x < parts[0]; ++x) {
      for (int y = 0; y < parts[1]; ++y) ranks.push_back(rank_at({x, y, z}));
    }
  }
  return Layout({axes_[1], axes_[0], axes_[2]}, std::move(ranks));
}

Layout Layout::window(const Box& window) const {
  return Layout({axes_[0].window(window[0]), axes_[1].window(window[1]), axes_[2].window(window[2])}, ranks_);
}

Point Layout::window_offset(int rank, const Box& window) const {
  Point offset{};
  if (const auto at = position(rank)) {
    for (int a = 0; a < kAxes; ++a) offset[a] = axes_[a].count_below((*at)[a], window[a].begin);
  }
  return offset;
}

}  // namespace halotile
