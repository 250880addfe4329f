// Files are read and written in bands: boxes of a few MiB that lie together in the file. In each round every rank
// handles one band, and an exchange carries the entries from or to their owners. So any layout gets large contiguous
// reads and writes, and no rank holds more than a band beyond its share.
#pragma once

#include <cstdint>
#include <functional>

#include "halotile/array.hpp"
#include "halotile/context.hpp"

namespace halotile::io {

/// Which axis varies fastest in a file: x as in C, or the last one as in Fortran and MATLAB.
enum class Order : std::uint8_t { kRowMajor, kColumnMajor };

[[nodiscard]] Point strides_of(const Point& shape, Order order);

/// The largest multiple of `granule` that has at most `entries` (but one granule at least), fastest axes filled first.
[[nodiscard]] Point tile_shape(const Point& shape, Index entries, Order order = Order::kRowMajor,
                               const Point& granule = {1, 1, 1});

/// The size of a band of an array with `total_bytes`: small beside a rank's share, large enough for the disk.
[[nodiscard]] Index band_bytes(Index total_bytes, int ranks);

[[nodiscard]] constexpr Box shifted(Box box, const Point& by) {
  for (int a = 0; a < kAxes; ++a) box[a] = {box[a].begin + by[a], box[a].end + by[a]};
  return box;
}

/// A shape cut into equal tiles, numbered in file order.
class Tiling {
 public:
  Tiling(const Point& shape, const Point& tile, Order order = Order::kRowMajor);

  [[nodiscard]] Index count() const { return product(counts_); }
  /// Those at the far edges are cut to the shape.
  [[nodiscard]] Box operator[](Index number) const;

 private:
  Point shape_;
  Point tile_;
  Point counts_{};
  Point steps_{};
};

/// An entry of a dense array that has `shape`.
template <class Byte>
struct Corner {
  Byte* entry;
  Point shape;
};

/// Copies a block between two dense arrays of one order, on the calling thread.
void copy_block(const Point& block, Index entry_bytes, Order order, Corner<const std::byte> from, Corner<std::byte> to);

/// An array of any entry type.
template <class Void>
struct UntypedArray {
  template <class T>
  explicit UntypedArray(const ArrayRef<T>& array)
      : ref{array.layout, array.rank, array.data, array.strides}, entry_bytes(sizeof(T)) {}

  ArrayRef<Void> ref;
  Index entry_bytes;
};

using BoxOfRank = std::function<Box(int rank)>;

/// Collective. Fills this rank's box, dense and row-major at `entries`, from the array.
void gather_boxes(const Context& context, const UntypedArray<const void>& array, const BoxOfRank& box_of,
                  void* entries);
/// Collective. Copies this rank's box, dense at `entries`, into the array.
void scatter_boxes(const Context& context, const BoxOfRank& box_of, const void* entries, Order order,
                   const UntypedArray<void>& array);

/// Each rank has one run of consecutive bands, which is mostly its own data if the array is split by rows or planes.
class Bands {
 public:
  Bands(const Tiling& tiles, int ranks) : tiles_(tiles), ranks_(ranks) {}

  [[nodiscard]] Index rounds() const { return ceil_div(tiles_.count(), ranks_); }
  /// Empty for a rank that has none left.
  [[nodiscard]] BoxOfRank in_round(Index round) const;

 private:
  Tiling tiles_;
  int ranks_;
};

}  // namespace halotile::io
