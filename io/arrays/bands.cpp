#include "io/arrays/bands.hpp"

#include <algorithm>
#include <cstring>

#include "src/array/exchange.hpp"
#include "src/layout/transfer_plan.hpp"

namespace halotile::io {
namespace {

std::array<int, kAxes> fastest_first(Order order) {
  return order == Order::kRowMajor ? std::array{0, 1, 2} : std::array{2, 1, 0};
}

TransferPlan plan_gather(const Context& context, const Layout& layout, const BoxOfRank& box_of) {
  const auto owned = [&](int rank) { return footprint(layout, rank); };
  const auto boxed = [&](int rank) {
    const Box box = box_of(rank);
    return footprint(box, box.origin(), layout.shape(), {});
  };
  return plan_transfers(context.rank(), context.ranks(), owned, boxed);
}

}  // namespace

Point strides_of(const Point& shape, Order order) {
  return order == Order::kRowMajor ? dense_strides(shape) : Point{shape[1] * shape[2], shape[2], 1};
}

Point tile_shape(const Point& shape, Index entries, Order order, const Point& granule) {
  Point tile{};
  for (int a = 0; a < kAxes; ++a) tile[a] = std::min(granule[a], shape[a]);
  for (const int a : fastest_first(order)) {
    tile[a] = std::min(shape[a], tile[a] * std::max<Index>(entries / product(tile), 1));
  }
  return tile;
}

Index band_bytes(Index total_bytes, int ranks) {
  return std::clamp(total_bytes / ranks / 32, Index{256} << 10, Index{4} << 20);
}

Tiling::Tiling(const Point& shape, const Point& tile, Order order) : shape_(shape), tile_(tile) {
  for (int a = 0; a < kAxes; ++a) counts_[a] = ceil_div(shape[a], tile[a]);
  steps_ = strides_of(counts_, order);
}

Box Tiling::operator[](Index number) const {
  Box box;
  for (int a = 0; a < kAxes; ++a) {
    const Index begin = number / steps_[a] % counts_[a] * tile_[a];
    box[a] = {begin, std::min(begin + tile_[a], shape_[a])};
  }
  return box;
}

void copy_block(const Point& block, Index entry_bytes, Order order, Corner<const std::byte> from,
                Corner<std::byte> to) {
  const std::array<int, kAxes> axes = fastest_first(order);
  // A column-major matrix has its columns along the second of these axes.
  const int along = from.shape[axes[0]] == 1 && to.shape[axes[0]] == 1 ? axes[1] : axes[0];
  const Point from_strides = strides_of(from.shape, order);
  const Point to_strides = strides_of(to.shape, order);
  Box starts = Box::of_shape(block);
  starts[along] = {0, 1};
  for_each_point(starts, [&](const Point& start) {
    std::memcpy(to.entry + dot(start, to_strides) * entry_bytes, from.entry + dot(start, from_strides) * entry_bytes,
                block[along] * entry_bytes);
  });
}

void gather_boxes(const Context& context, const UntypedArray<const void>& array, const BoxOfRank& box_of,
                  void* entries) {
  Exchange(context, plan_gather(context, array.ref.layout, box_of), array.entry_bytes, HaloMode::kNonblocking)
      .run({array.ref.data, array.ref.strides}, {entries, dense_strides(box_of(context.rank()).shape())});
}

void scatter_boxes(const Context& context, const BoxOfRank& box_of, const void* entries, Order order,
                   const UntypedArray<void>& array) {
  Exchange(context, plan_gather(context, array.ref.layout, box_of).reversed(), array.entry_bytes,
           HaloMode::kNonblocking)
      .run({entries, strides_of(box_of(context.rank()).shape(), order)}, {array.ref.data, array.ref.strides});
}

BoxOfRank Bands::in_round(Index round) const {
  return [this, round](int rank) {
    const Range run = even_share(tiles_.count(), ranks_, rank);
    return round < run.size() ? tiles_[run.begin + round] : Box{};
  };
}

}  // namespace halotile::io
