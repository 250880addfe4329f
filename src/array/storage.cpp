#include <cstddef>
#include <cstdlib>

#include "halotile/array.hpp"

namespace halotile {
namespace {

constexpr Index kPageBytes = 4096;

}  // namespace

Storage Storage::of(const Point& owned_shape, const Point& halo, Index entry_bytes) {
  if (halo == Point{} || product(owned_shape) == 0) return {dense_strides(owned_shape), 0, product(owned_shape)};

  const Index line = kCacheLineBytes / entry_bytes;
  // A stride of many lines times a power of two would put neighbouring rows or planes in the same few cache sets.
  const auto unaliased = [&](Index stride) { return stride % (8 * line) == 0 ? stride + line : stride; };
  Index row = unaliased(round_up(owned_shape[0] + 2 * halo[0], line));
  // Long rows of a plane also collide when they start near the same offset in a page. In 3-D the padding costs more.
  const auto collides = [&](Index entries) {
    const Index bytes = entries * entry_bytes;
    return bytes > kPageBytes / 2 &&
           std::abs(bytes - round_down(bytes + kPageBytes / 2, kPageBytes)) < 4 * kCacheLineBytes;
  };
  while (halo[2] == 0 && (collides(row) || collides(2 * row))) row += line;
  const Index plane = unaliased(row * (owned_shape[1] + 2 * halo[1]));
  const Index lead = round_up(halo[0], line) + line;
  return {{1, row, plane},
          lead + halo[1] * row + halo[2] * plane,
          lead + plane * (owned_shape[2] + 2 * halo[2]) + 2 * line};
}

void touch_pages(const Context& context, void* data, Index bytes) {
  constexpr Index kPagesWorthAThread = 512;
  auto* first = static_cast<std::byte*>(data);
  const auto touch = [&](Range pages, int /*thread*/) {
    for (Index page = pages.begin; page < pages.end; ++page) first[page * kPageBytes] = std::byte{0};
  };
  context.parallel_for(ceil_div(bytes, kPageBytes), touch, kPagesWorthAThread);
}

}  // namespace halotile
