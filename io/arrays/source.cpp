#include "io/arrays/source.hpp"

#include <algorithm>

#include "halotile/error.hpp"
#include "halotile/memory.hpp"
#include "halotile/redistribute.hpp"

namespace halotile::io {
namespace {

constexpr Index kMostEntries = Index{1} << 56;
constexpr Index kEntriesWorthAThread = 1 << 14;

/// As NumPy would index it: "[row, column]".
std::string place_in(const Extents& extents, const Box& box, Order order, Index index) {
  const Point strides = strides_of(box.shape(), order);
  std::string text;
  for (std::size_t position = 0; position < extents.size(); ++position) {
    const int a = axis_of(extents, position);
    text += (position == 0 ? "[" : ", ") +
            std::to_string(a < kAxes ? box[a].begin + index / strides[a] % box[a].size() : 0);
  }
  return text + "]";
}

}  // namespace

std::string describe(const Extents& extents) {
  std::string text;
  for (const Index extent : extents) text += (text.empty() ? "" : " x ") + std::to_string(extent);
  return text.empty() ? "a single number" : text;
}

bool suits(const Extents& extents, ArrayUse use) {
  const auto [least, most] = use == ArrayUse::kMatrix ? std::pair{1, 2} : std::pair{2, 3};
  const auto first_long = std::ranges::find_if(extents, [](Index extent) { return extent != 1; });
  return std::ssize(extents) >= least && extents.end() - first_long <= most;
}

int axis_of(const Extents& extents, std::size_t position) {
  return extents.size() == 1 ? 1 : static_cast<int>(extents.size() - 1 - position);
}

Point shape_of(const Extents& extents) {
  Point shape{1, 1, 1};
  for (std::size_t position = 0; position < extents.size(); ++position) {
    if (const int a = axis_of(extents, position); a < kAxes) shape[a] = extents[position];
  }
  return shape;
}

void check_size(const Extents& extents) {
  Index entries = 1;
  for (const Index extent : extents) {
    if (extent == 0) throw InputError("the array is empty: its shape is " + describe(extents));
    if (extent < 0 || extent > kMostEntries / entries) {
      throw InputError("the shape " + describe(extents) + " is past the limit of 2^56 entries");
    }
    entries *= extent;
  }
}

void ArraySource::read_part(const Context& context, const Point& first, Array<double>& into) const {
  Array<double> whole;
  context.collectively([&] {
    whole = Array<double>(context, Layout::blocks(shape_of(extents()), {1, context.ranks(), 1}));
  });
  read(context, whole.ref());
  redistribute(context, whole.cref().window(shifted(Box::of_shape(into.layout().shape()), first)), into.ref());
}

void DenseSource::read_part(const Context& context, const Point& first, Array<double>& into) const {
  constexpr Index kEntriesARead = 1 << 12;
  const Encoding code = encoding();
  const Point shape = shape_of(extents());
  const Point tile = tile_shape(shape, kEntriesARead, order(), granule(1));
  const Box wanted = shifted(into.box(), first);
  Box numbers;
  for (int a = 0; a < kAxes; ++a) numbers[a] = {wanted[a].begin / tile[a], ceil_div(wanted[a].end, tile[a])};
  context.collectively([&] {
    if (wanted.empty()) return;
    Buffer<std::byte> stored(product(tile) * code.stored.bytes);
    for_each_point(numbers, [&](const Point& number) {
      Box box;
      for (int a = 0; a < kAxes; ++a) box[a] = {number[a] * tile[a], std::min(shape[a], (number[a] + 1) * tile[a])};
      read_box(context, box, stored.data());
      const Point strides = strides_of(box.shape(), order());
      for_each_point(intersect(box, wanted), [&](const Point& at) {
        const Index i = dot(at, strides) - dot(box.origin(), strides);
        double& entry = into.owned()(at[0] - first[0], at[1] - first[1], at[2] - first[2]);
        convert(code, &stored[i * code.stored.bytes], 1, number_type_of<double>(), reinterpret_cast<std::byte*>(&entry),
                [&](Index /*only*/) { return place_in(extents(), box, order(), i); });
      });
    });
  });
}

void DenseSource::read(const Context& context, const AnyArray& into) const {
  std::visit(
      [&]<class T>(const ArrayRef<T>& array) { read_bands(context, UntypedArray<void>(array), number_type_of<T>()); },
      into);
}

void DenseSource::read_bands(const Context& context, const UntypedArray<void>& into, NumberType type) const {
  const Encoding code = encoding();
  const bool as_stored = code.is_plain() && code.stored == type;
  const Point shape = into.ref.layout.shape();
  const Index entries = band_bytes(product(shape) * type.bytes, context.ranks()) / type.bytes;
  const Point tile = tile_shape(shape, entries, order(), granule(context.ranks()));
  const Bands bands(Tiling(shape, tile, order()), context.ranks());

  Buffer<std::byte> stored;
  Buffer<std::byte> converted;
  const auto load = [&](const Box& box) {
    if (box.empty()) return;
    if (stored.size() == 0) {
      stored = Buffer<std::byte>(product(tile) * code.stored.bytes);
      converted = Buffer<std::byte>(as_stored ? 0 : product(tile) * type.bytes);
    }
    read_box(context, box, stored.data());
    const auto convert_share = [&](Range share, int /*thread*/) {
      convert(code, &stored[share.begin * code.stored.bytes], share.size(), type, &converted[share.begin * type.bytes],
              [&](Index i) { return place_in(extents(), box, order(), share.begin + i); });
    };
    if (!as_stored) context.parallel_for(box.volume(), convert_share, kEntriesWorthAThread);
  };
  for (Index round = 0; round < bands.rounds(); ++round) {
    const BoxOfRank band_of = bands.in_round(round);
    context.collectively([&] { load(band_of(context.rank())); });
    scatter_boxes(context, band_of, as_stored ? stored.data() : converted.data(), order(), into);
  }
}

}  // namespace halotile::io
