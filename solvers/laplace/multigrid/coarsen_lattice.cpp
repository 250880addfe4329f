// From one lattice to the next. Equal rows of blocks are worked out once, and so are equal blocks in a row.

#include <algorithm>
#include <atomic>

#include "solvers/laplace/multigrid/aggregator.hpp"
#include "solvers/laplace/multigrid/lattice.hpp"
#include "solvers/laplace/operator/row_exchange.hpp"

namespace halotile::laplace {
namespace {

// A lattice is so much faster than a graph that it pays to put up with poor aggregates, if they are few.
constexpr Aggregator::Limits kLatticeLimits{.worst_quality = 16, .most_nodes = 8};
constexpr double kMostUnevenShare = 0.1;

// What each block gives to the coarse level. A link's resistance is the sum of its two ends' shares.
enum Quantity : std::uint8_t {
  kLowShare = 0,
  kHighShare = kLowShare + kAxes,
  kGroundAlong = kHighShare + kAxes,
  kGround = kGroundAlong + kAxes,
  kQuantities,
};

template <class T>
std::array<T, kQuantities> quantities_of(const Block& block, const Aggregator& aggregator, double scale) {
  std::array<T, kQuantities> values{};
  if (block.nodes.empty()) return values;
  std::array<double, kNoDirection> stretched{};
  for (int i = 0; i < std::ssize(block.nodes); ++i) {
    for (const Block::Edge& edge : block.edges_of(i)) {
      if (edge.inner != Block::kOutside) continue;
      stretched[edge.heading] += edge.conductance / (0.5 + aggregator.stretches_of(i)[edge.heading]);
    }
  }
  const auto resistance = [&](Direction side) {
    return static_cast<T>(stretched[side] > 0 ? 1 / (scale * stretched[side]) : 0);
  };
  for (int a = 0; a < kAxes; ++a) {
    values[kLowShare + a] = resistance(direction_of(a, 0));
    values[kHighShare + a] = resistance(direction_of(a, 1));
    values[kGroundAlong + a] = static_cast<T>(scale * aggregator.aggregates()[0].ground[a]);
    values[kGround] += values[kGroundAlong + a];
  }
  return values;
}

// Works out one row of blocks after another. One for each thread.
template <class T>
class RowCoarsener {
 public:
  RowCoarsener(const LatticeBlocks<T>& fine, Index width) : fine_(&fine), unknown_(width) {
    for (std::vector<T>& row : values_) row.resize(width);
  }

  // How many of its blocks are uneven; nothing if one needs several aggregates.
  std::optional<Index> coarsen(const Point& first_block) {
    Index uneven = 0;
    const Index width = std::ssize(unknown_);
    const Index factor = fine_->blocking().size[0];
    fine_->mark_changes(fine_->sites_of(first_block), factor, changed_);
    // A block reads one site beyond each end, which `changed_` does not cover at the ends of the row.
    const auto repeats = [&](Index x) {
      if (x < 2 || x + 1 >= width) return false;
      const std::uint8_t* marks = &changed_[x * factor];
      return (marks[-1] | marks[0] | marks[1] | marks[factor]) == 0;
    };
    for (Index x = 0; x < width;) {
      fine_->load(fine_->sites_of({first_block[0] + x, first_block[1], first_block[2]}), {}, block_);
      aggregator_.aggregate(block_);
      const auto aggregates = aggregator_.aggregates();
      if (aggregates.size() > 1) return std::nullopt;
      const auto values = quantities_of<T>(block_, aggregator_, coarse_scale(fine_->blocking().size));
      Index end = x + 1;
      while (repeats(end)) ++end;
      for (int q = 0; q < kQuantities; ++q) std::fill(values_[q].begin() + x, values_[q].begin() + end, values[q]);
      std::fill(unknown_.begin() + x, unknown_.begin() + end, aggregates.size());
      if (!aggregator_.is_even()) uneven += end - x;
      x = end;
    }
    return uneven;
  }

  [[nodiscard]] std::span<const T> values(int quantity) const { return values_[quantity]; }
  [[nodiscard]] std::span<const std::uint8_t> unknown() const { return unknown_; }

 private:
  const LatticeBlocks<T>* fine_;
  Aggregator aggregator_{kLatticeLimits};
  Block block_;
  std::vector<std::uint8_t> changed_;
  std::array<std::vector<T>, kQuantities> values_;
  std::vector<std::uint8_t> unknown_;
};

template <class T>
RowTable<T> links_from_shares(const Context& context, const NodeGrid& grid, int axis, const RowTable<T>& own_low,
                              const RowTable<T>& high) {
  RowTable<T> link(high.owned());
  if (grid.layout.shape()[axis] == 1) return link;  // a periodic axis would link each node to itself
  Point ahead{};
  ahead[axis] = 1;
  const RowTable<T> low = with_halo(context, own_low, grid, ahead);
  const auto next_low = [&](Index y, Index z) { return low.row(y + ahead[1], z + ahead[2]) + ahead[0]; };
  const RowGroups groups(link.owned(), [&](Index y, Index z, auto& list) {
    list.assign({high.row(y, z), next_low(y, z)});
  });
  fill_rows(context, link, groups, [&](Index y, Index z, std::span<T> values) {
    const T* mine = high.row(y, z);
    const T* theirs = next_low(y, z);
    for (std::size_t x = 0; x < values.size(); ++x) values[x] = mine[x] > 0 ? 1 / (mine[x] + theirs[x]) : 0;
  });
  return link;
}

}  // namespace

template <class T>
std::optional<Lattice<T>> coarsen_to_lattice(const Context& context, const LatticeBlocks<T>& fine) {
  const Box owned = fine.blocking().coarse.layout.box(context.rank());
  const RowGroups groups(owned, [&](Index y, Index z, auto& list) {
    fine.list_rows(fine.sites_of({owned[0].begin, y, z}), list);
  });
  Lattice<T> coarse;
  coarse.grid = fine.blocking().coarse;
  coarse.unknown = RowTable<std::uint8_t>(owned);
  std::array<RowTable<T>, kQuantities> tables;
  for (RowTable<T>& table : tables) table = RowTable<T>(owned);

  std::vector<std::array<const void*, kQuantities + 1>> stored(groups.size());
  std::vector<Index> uneven(groups.size());
  std::atomic<bool> splits = false;
  const auto coarsen_share = [&](Range share, int /*thread*/) {
    RowCoarsener<T> row(fine, owned[0].size());
    for (Index group = share.begin; group < share.end && !splits; ++group) {
      const std::optional<Index> uneven_blocks = row.coarsen(groups.first(group));
      if (!uneven_blocks) splits = true;
      uneven[group] = uneven_blocks.value_or(0);
      for (int q = 0; q < kQuantities; ++q) stored[group][q] = tables[q].intern(row.values(q));
      stored[group][kQuantities] = coarse.unknown.intern(row.unknown());
    }
  };
  context.parallel_for(groups.size(), coarsen_share, rows_worth_a_thread(16 * owned[0].size()));
  Index all_uneven = 0;
  for_each_point(Box::of({0, owned.empty() ? 0 : 1}, owned[1], owned[2]),
                 [&](const Point& row) { all_uneven += uneven[groups.of(row[1], row[2])]; });
  const auto blocks = static_cast<double>(product(coarse.grid.layout.shape()));
  if (context.any(splits) || static_cast<double>(context.sum(all_uneven)) > kMostUnevenShare * blocks)
    return std::nullopt;

  for (int q = 0; q < kQuantities; ++q) groups.assign(tables[q], [&](Index group) { return stored[group][q]; });
  groups.assign(coarse.unknown, [&](Index group) { return stored[group][kQuantities]; });
  coarse.ground = tables[kGround];
  coarse.ground_along = {tables[kGroundAlong], tables[kGroundAlong + 1], tables[kGroundAlong + 2]};
  for (int a = 0; a < coarse.grid.dimensions; ++a) {
    coarse.link[a] = links_from_shares(context, coarse.grid, a, tables[kLowShare + a], tables[kHighShare + a]);
  }
  return coarse;
}

template std::optional<Lattice<float>> coarsen_to_lattice(const Context&, const LatticeBlocks<float>&);
template std::optional<Lattice<double>> coarsen_to_lattice(const Context&, const LatticeBlocks<double>&);

}  // namespace halotile::laplace
