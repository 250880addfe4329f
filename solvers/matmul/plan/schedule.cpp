#include "solvers/matmul/plan/schedule.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace halotile::matmul {
namespace {

using Move = Supply::Move;

// The ranks among which an operand travels.
struct Ring {
  int size;
  int me;
};

std::array<Ring, 2> rings_of(const Grid& grid, const Position& position) {
  return {{{grid.columns, position.column}, {grid.rows, position.row}}};
}

void append_merged(std::vector<Range>& ranges, Range next) {
  if (!ranges.empty() && ranges.back().end == next.begin) {
    ranges.back().end = next.end;
  } else if (!next.empty()) {
    ranges.push_back(next);
  }
}

// Cannon's algorithm on an r x c grid. The layer's share of k is cut into lcm(r, c) panels, so that a rank owns a whole
// number of A's and of B's. It gets as many by the skew, and passes each on, left or up, once it has used it.
// To keep the buffers small and in cache, this is repeated in rounds, each on a slice of every panel.
class Shifts final : public Schedule {
 public:
  Shifts(const Distribution& distribution, const Position& position, Index step_depth)
      : rings_(rings_of(distribution.grid, position)),
        depth_(distribution.layouts.a.columns()),
        layers_(distribution.grid.layers),
        layer_(position.layer),
        panels_(std::lcm<Index>(rings_[kA].size, rings_[kB].size)),
        first_panel_(rings_[kA].me * held(kA) + rings_[kB].me * held(kB)),
        step_depth_(step_depth),
        rounds_(ceil_div(ceil_div(depth_, panels_ * layers_), step_depth)) {}

  [[nodiscard]] Index steps() const override { return rounds_ * panels_; }
  [[nodiscard]] Step step(Index index) const override { return {supply(kA, index), supply(kB, index)}; }

 private:
  [[nodiscard]] Index held(Side side) const { return panels_ / rings_[side].size; }
  [[nodiscard]] Index panel_at(Index step) const { return (first_panel_ + step) % panels_; }
  [[nodiscard]] Index start_of(Index panel) const {
    return nested_cut(depth_, panels_ * layers_, layer_ * panels_ + panel);
  }

  // The slice of a panel that belongs to a step's round, numbered as the panel's owner stores it.
  [[nodiscard]] Range slice(Side side, Index panel, Index step) const {
    const Range share = even_share(start_of(panel + 1) - start_of(panel), rounds_, step / panels_);
    const Index offset = start_of(panel) - start_of(round_down(panel, held(side)));
    return {offset + share.begin, offset + share.end};
  }

  [[nodiscard]] Range slot(Index number, Range slice) const {
    return {number * step_depth_, number * step_depth_ + slice.size()};
  }
  [[nodiscard]] Range slot_at(Side side, Index step) const {
    return slot(step % (held(side) + 1), slice(side, panel_at(step), step));
  }

  [[nodiscard]] Supply supply(Side side, Index step) const {
    const auto [size, me] = rings_[side];
    const auto neighbour = [size = size, me = me](Index by) { return static_cast<int>(wrap(me + by, size)); };
    const Index panel = panel_at(step);
    if (size == 1) return {{}, {}, {}, {slice(side, panel, step)}};

    const Range used = slot_at(side, step);
    if (step % panels_ >= held(side)) {
      const Range done = slot_at(side, step - held(side));
      return {{}, {{Move::kReceive, neighbour(1), used}, {Move::kSend, neighbour(-1), done}}, {used}, {}};
    }
    const Index skew = panel / held(side) - me;
    const Range own = slice(side, me * held(side) + panel % held(side), step);
    if (skew == 0) return {{{{own}, used}}, {}, {used}, {}};
    const Range outgoing = slot(held(side) + 1, own);
    return {{{{own}, outgoing}},
            {{Move::kReceive, neighbour(skew), used}, {Move::kSend, neighbour(-skew), outgoing}},
            {used},
            {}};
  }

  std::array<Ring, 2> rings_;
  Index depth_;
  Index layers_;
  Index layer_;
  Index panels_;
  Index first_panel_;
  Index step_depth_;
  Index rounds_;
};

// SUMMA, for any split of k: the owner of each panel broadcasts it. A step takes as many panels as fit its depth, so
// with a depth that takes them all, this is the 3D algorithm, and on one grid column the 1D one.
class Broadcasts final : public Schedule {
 public:
  Broadcasts(const Distribution& distribution, const Position& position, Index step_depth)
      : rings_(rings_of(distribution.grid, position)), step_depth_(step_depth) {
    for (const Panel& whole : panels_by_owners(distribution, position.layer)) cut(whole);
    // The owners take turns, so that none has to pack for long while the others wait.
    std::ranges::stable_sort(panels_, {}, &Panel::turn);
    Index filled = step_depth;
    for (Index panel = 0; panel < std::ssize(panels_); ++panel) {
      if (filled + panels_[panel].depth > step_depth) {
        steps_.push_back({panel, panel});
        filled = 0;
      }
      filled += panels_[panel].depth;
      ++steps_.back().end;
    }
  }

  [[nodiscard]] Index steps() const override { return std::ssize(steps_); }
  [[nodiscard]] Step step(Index index) const override { return {supply(kA, index), supply(kB, index)}; }

 private:
  // Indices of k that one rank stores in a row for A, and one for B.
  struct Run {
    std::array<Index, 2> first;
    Index length;
  };
  struct Panel {
    std::array<int, 2> owner{};
    std::vector<Run> runs{};
    Index depth = 0;
    Index turn = 0;
  };
  struct Owned {
    Range range;
    int owner;
    Index local;
  };

  static std::vector<Owned> owned_in_layer(const AxisSplit& split, int layers, int layer) {
    const int owners = split.parts() / layers;
    std::vector<Owned> all;
    for (int owner = 0; owner < owners; ++owner) {
      Index local = 0;
      for (const Range range : split.ranges(layer * owners + owner)) {
        all.push_back({range, owner, std::exchange(local, local + range.size())});
      }
    }
    std::ranges::sort(all, {}, [](const Owned& owned) { return owned.range.begin; });
    return all;
  }

  static std::vector<Panel> panels_by_owners(const Distribution& distribution, int layer) {
    const std::vector<Owned> of_a = owned_in_layer(distribution.layouts.a.axis(0), distribution.grid.layers, layer);
    const std::vector<Owned> of_b = owned_in_layer(distribution.layouts.b.axis(1), distribution.grid.layers, layer);
    std::map<std::array<int, 2>, std::size_t> numbers;
    std::vector<Panel> panels;
    for (auto a = of_a.begin(), b = of_b.begin(); a != of_a.end() && b != of_b.end();) {
      const Range common = intersect(a->range, b->range);
      const auto [entry, is_new] = numbers.insert({{a->owner, b->owner}, panels.size()});
      if (is_new) panels.push_back({entry->first});
      Panel& panel = panels[entry->second];
      panel.runs.push_back(
          {{a->local + common.begin - a->range.begin, b->local + common.begin - b->range.begin}, common.size()});
      panel.depth += common.size();
      if (a->range.end == common.end) ++a;
      if (b->range.end == common.end) ++b;
    }
    return panels;
  }

  void cut(const Panel& whole) {
    const Index pieces = ceil_div(whole.depth, step_depth_);
    auto run = whole.runs.begin();
    Index taken = 0;
    for (Index turn = 0; turn < pieces; ++turn) {
      Panel piece{whole.owner, {}, even_share(whole.depth, pieces, turn).size(), turn};
      for (Index missing = piece.depth; missing > 0; missing -= piece.runs.back().length) {
        piece.runs.push_back(
            {{run->first[kA] + taken, run->first[kB] + taken}, std::min(missing, run->length - taken)});
        taken = (taken + piece.runs.back().length) % run->length;
        if (taken == 0) ++run;
      }
      panels_.push_back(std::move(piece));
    }
  }

  [[nodiscard]] Supply supply(Side side, Index step) const {
    Supply supply;
    Range slot{0, step % 2 * step_depth_};
    for (Index index = steps_[step].begin; index < steps_[step].end; ++index) {
      const Panel& panel = panels_[index];
      const auto list_runs = [&](std::vector<Range>& own) {
        for (const Run& run : panel.runs) append_merged(own, {run.first[side], run.first[side] + run.length});
      };
      if (rings_[side].size == 1) {
        list_runs(supply.in_place);
        continue;
      }
      slot = {slot.end, slot.end + panel.depth};
      if (panel.owner[side] == rings_[side].me) list_runs(supply.packings.emplace_back(Supply::Packing{{}, slot}).own);
      supply.moves.push_back({Move::kBroadcast, panel.owner[side], slot});
      supply.slots.push_back(slot);
    }
    return supply;
  }

  std::array<Ring, 2> rings_;
  Index step_depth_;
  std::vector<Panel> panels_;
  std::vector<Range> steps_;  // of panels
};

}  // namespace

std::unique_ptr<Schedule> make_schedule(Algorithm algorithm, const Distribution& distribution, const Position& position,
                                        Index step_depth) {
  if (shifts(algorithm)) return std::make_unique<Shifts>(distribution, position, step_depth);
  return std::make_unique<Broadcasts>(distribution, position, step_depth);
}

Index buffered_steps(Algorithm algorithm, const Grid& grid, Side side, bool one_step) {
  const auto [ring, across] = side == kA ? std::pair(grid.columns, grid.rows) : std::pair(grid.rows, grid.columns);
  if (ring == 1) return 0;
  if (!shifts(algorithm)) return one_step ? 1 : 2;
  // The panels held, one arriving, and one leaving in the skew.
  return across / std::gcd(ring, across) + (across > 1 ? 2 : 1);
}

}  // namespace halotile::matmul
