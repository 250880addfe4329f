#include "src/array/copy.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

namespace halotile {
namespace {

constexpr Index kBytesWorthAThread = Index{128} << 10;

// In bytes.
struct Offsets {
  Index from;
  Index to;
};

std::vector<Offsets> offsets_along(int axis, const Transfer& transfer, Index entry_bytes, const Source& from,
                                   const Target& to) {
  std::vector<Offsets> offsets;
  offsets.reserve(transfer.shape()[axis]);
  for (const Stretch& stretch : transfer.stretches[axis]) {
    for (Index i = 0; i < stretch.length; ++i) {
      offsets.push_back(
          {(stretch.from + i) * from.strides[axis] * entry_bytes, (stretch.to + i) * to.strides[axis] * entry_bytes});
    }
  }
  return offsets;
}

// A fixed size lets the compiler turn each memcpy of one entry into a move; kBytes = 0 takes any.
template <Index kBytes>
void copy_contiguous_rows(std::span<const Stretch> stretches, std::span<const Offsets> rows, Index entry_bytes,
                          const std::byte* from, std::byte* to) {
  const Index bytes = kBytes > 0 ? kBytes : entry_bytes;
  for (const Offsets& row : rows) {
    for (const Stretch& stretch : stretches) {
      const std::byte* source = from + row.from + stretch.from * bytes;
      std::byte* target = to + row.to + stretch.to * bytes;
      if (stretch.length == 1) {
        std::memcpy(target, source, bytes);
      } else {
        std::memcpy(target, source, stretch.length * bytes);
      }
    }
  }
}

// In strips of a few columns, so that a transposing copy uses each cache line whole.
template <Index kBytes>
void copy_strided_rows(std::span<const Offsets> columns, std::span<const Offsets> rows, Index entry_bytes,
                       const std::byte* from, std::byte* to) {
  constexpr std::size_t kStrip = 8;
  const Index bytes = kBytes > 0 ? kBytes : entry_bytes;
  for (std::size_t first = 0; first < columns.size(); first += kStrip) {
    const auto strip = columns.subspan(first, std::min(kStrip, columns.size() - first));
    for (const Offsets row : rows) {
      for (const Offsets column : strip) std::memcpy(to + row.to + column.to, from + row.from + column.from, bytes);
    }
  }
}

template <Index kBytes>
void copy_sized(const Context& context, const Transfer& transfer, Index entry_bytes, const Source& from,
                const Target& to) {
  constexpr Index kRowsAtOnce = 64;
  const Point shape = transfer.shape();
  const bool contiguous = from.strides[0] == 1 && to.strides[0] == 1;
  const auto columns = contiguous ? std::vector<Offsets>{} : offsets_along(0, transfer, entry_bytes, from, to);
  const auto rows = offsets_along(1, transfer, entry_bytes, from, to);
  const auto planes = offsets_along(2, transfer, entry_bytes, from, to);

  const auto copy_share = [&](Range share, int /*thread*/) {
    for (Index next = share.begin; next < share.end;) {
      const Offsets& plane = planes[next / shape[1]];
      const Index row = next % shape[1];
      const Index count = std::min({kRowsAtOnce, shape[1] - row, share.end - next});
      const auto some_rows = std::span(rows).subspan(row, count);
      const std::byte* source = static_cast<const std::byte*>(from.data) + plane.from;
      std::byte* target = static_cast<std::byte*>(to.data) + plane.to;
      if (contiguous) {
        copy_contiguous_rows<kBytes>(transfer.stretches[0], some_rows, entry_bytes, source, target);
      } else {
        copy_strided_rows<kBytes>(columns, some_rows, entry_bytes, source, target);
      }
      next += count;
    }
  };
  context.parallel_for(shape[1] * shape[2], copy_share, ceil_div(kBytesWorthAThread, shape[0] * entry_bytes));
}

}  // namespace

void copy_entries(const Context& context, const Transfer& transfer, Index entry_bytes, const Source& from,
                  const Target& to) {
  if (transfer.entries() == 0) return;
  switch (entry_bytes) {
    case 4:
      return copy_sized<4>(context, transfer, entry_bytes, from, to);
    case 8:
      return copy_sized<8>(context, transfer, entry_bytes, from, to);
    case 16:
      return copy_sized<16>(context, transfer, entry_bytes, from, to);
    default:
      return copy_sized<0>(context, transfer, entry_bytes, from, to);
  }
}

}  // namespace halotile
