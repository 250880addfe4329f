#include "solvers/laplace/problem/local_field.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/array/exchange.hpp"

namespace halotile::laplace {
namespace {

// Sites lie up to one cell beyond a rank's nodes, and a node field repeats a node round a periodic axis.
constexpr Index kFieldMargin = 3;
// The range of a longer extent is not looked up, as it would seldom settle anything.
constexpr Index kLongestRange = 24;

Box field_window(const Mesh& mesh, const Box& nodes, const Point& shape) {
  Box window = grow(nodes, {kFieldMargin, kFieldMargin, kFieldMargin});
  for (int a = 0; a < kAxes; ++a) {
    if (!mesh.periodic(a)) window[a] = intersect(window[a], {0, shape[a]});
  }
  return window;
}

// Where `window` holds the `count` indices from `first` on, of an axis that wraps after `period`.
Index in_window(Range window, Index period, Index first, Index count) {
  if (first < window.begin) return first + period;
  return first + count > window.end ? first - period : first;
}

}  // namespace

LocalField::LocalField(const Context& context, const Mesh& mesh, const Field& field, const Layout& nodes)
    : mesh_(&mesh), whole_(field.values), shape_(whole_.layout.shape()) {
  if (context.ranks() == 1 && whole_.strides[0] == 1) {
    values_ = whole_.owned();
    return;
  }
  const auto window_of = [&](int rank) { return field_window(mesh, nodes.box(rank), shape_); };
  const auto has = [&](int rank) { return footprint(whole_.layout, rank); };
  const auto wants = [&](int rank) {
    const Box window = window_of(rank);
    return footprint(window, window.origin(), shape_, mesh.grid().periodic);
  };
  const Box window = window_of(context.rank());
  context.collectively([&] { copy_ = Buffer<double>(window.volume()); });
  values_ = View<const double>::dense(copy_.data(), window);
  Exchange(context, plan_transfers(context.rank(), context.ranks(), has, wants), sizeof(double), HaloMode::kNonblocking)
      .run({whole_.data, whole_.strides}, {copy_.data(), values_.strides});
}

bool LocalField::stands_for(const Context& context, const Field& other) const {
  const ArrayRef<const double>& values = other.values;
  return values.layout == whole_.layout && !context.any(values.data != whole_.data || values.strides != whole_.strides);
}

const double* LocalField::sample(const Site& first, std::span<double> room) const {
  const bool between_nodes = shape_ != mesh_->cells();
  Point corner = first.cell;
  Point corners{1, 1, 1};
  for (int a = 0; a < kAxes; ++a) {
    if (between_nodes && first.within[a] == 1) ++corner[a];
    if (between_nodes && first.within[a] > 0 && first.within[a] < 1) corners[a] = 2;
    const Index count = corners[a] + (a == 0 ? std::ssize(room) - 1 : 0);
    corner[a] = in_window(values_.box[a], shape_[a], corner[a], count);
  }
  const double* lowest = &values_[corner];
  if (product(corners) == 1) return lowest;

  std::ranges::fill(room, 0.0);
  for_each_point(Box::of_shape(corners), [&](const Point& offset) {
    double weight = 1;
    for (int a = 0; a < kAxes; ++a) {
      if (corners[a] == 2) weight *= offset[a] == 1 ? first.within[a] : 1 - first.within[a];
    }
    const double* values = lowest + dot(offset, values_.strides);
    // As differences, so that a field that is constant over the cell gives exactly that constant.
    for (std::size_t i = 0; i < room.size(); ++i) room[i] += weight * (values[i] - lowest[i]);
  });
  for (std::size_t i = 0; i < room.size(); ++i) room[i] += lowest[i];
  return room.data();
}

Interval LocalField::range(const Extent& extent) const {
  // Within a cell the field is linear along each axis, so its extremes lie at the extent's ends, or else at nodes.
  Position first{};
  Position pitch{};
  Point counts{};
  for (int a = 0; a < kAxes; ++a) {
    const auto [low, high] = extent[a];
    const auto cells = static_cast<Index>(std::ceil(high) - std::floor(low));
    if (cells > kLongestRange) return {-kInfinity, kInfinity};
    first[a] = cells > 1 ? std::floor(low) : low;
    pitch[a] = cells > 1 ? 1 : high - low;
    counts[a] = pitch[a] == 0 ? 1 : cells + 1;
  }
  std::array<double, kLongestRange + 1> room;
  const auto row = std::span(room).first(pitch[0] == 1 ? std::exchange(counts[0], 1) : 1);
  Interval range{kInfinity, -kInfinity};
  for_each_point(Box::of_shape(counts), [&](const Point& number) {
    Position at{};
    for (int a = 0; a < kAxes; ++a) at[a] = first[a] + static_cast<double>(number[a]) * pitch[a];
    for (const double value : std::span(sample(site_at(at), row), row.size())) {
      range = {std::min(range.low, value), std::max(range.high, value)};
    }
  });
  return range;
}

bool LocalField::steps_at(const Point& lower, int axis) const {
  const auto at = [&](Index index) {
    double room = 0;
    return *sample({step(lower, axis, index - lower[axis])}, {&room, 1});
  };
  const Range links = intersect(Range{lower[axis] - 1, lower[axis] + 2}, {0, mesh_->cells()[axis]});
  Index level = 0;
  for (Index link = links.begin; link < links.end; ++link) {
    const double rise = at(link + 1) - at(link);
    if (std::isnan(rise)) return true;
    level += rise == 0 ? 1 : 0;
  }
  return 0 < level && level < links.size();
}

}  // namespace halotile::laplace
