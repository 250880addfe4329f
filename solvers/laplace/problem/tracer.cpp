#include "solvers/laplace/problem/tracer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace halotile::laplace {
namespace {

// A line is halved so many times, which finds a surface to within half of kTouching.
constexpr int kHalvings = 30;
// After so many, the half of a stretch that does not cross the surface is taken to have no part of it. Parts of a
// region within 1/64 of a cell may so be taken for one.
constexpr int kSeparatingHalvings = 6;
// Bounds that never decide, as those of x - x < 0, would double a line's doubtful stretches with each halving.
constexpr int kMostDoubtfulStretches = 8;

// The search for a place looks at so many boxes at a time, so many times, down to this size in cells.
constexpr std::size_t kSearchWidth = 8;
constexpr int kSearchRounds = 96;
constexpr double kSmallestBox = 1e-3;

template <class Item, class ExtentOf>
std::vector<Verdict> judge_each(const Sampler& sampler, const Rule& region, const std::vector<Item>& items,
                                const ExtentOf& extent_of, bool as_points = false) {
  std::vector<Extent> extents(items.size());
  std::ranges::transform(items, extents.begin(), extent_of);
  return sampler.judge(region, extents, as_points);
}

// Takes at most `count` items off the end.
template <class T>
std::vector<T> pop(std::vector<T>& stack, std::size_t count) {
  std::vector<T> top(stack.end() - static_cast<Index>(std::min(count, stack.size())), stack.end());
  stack.resize(stack.size() - top.size());
  return top;
}

template <class Size>
int longest_axis(const Size& size) {
  return std::max({0, 1, 2}, [&](int a, int b) { return size(a) < size(b); });
}

double middle(const Interval& interval) { return (interval.low + interval.high) / 2; }

}  // namespace

struct Tracer::Stretch {
  std::size_t line;
  Interval at;
  std::array<bool, 2> inside;  // at its ends
  bool isolated = false;       // whether it is the last look at one crossing

  [[nodiscard]] bool crosses() const { return inside[0] != inside[1]; }
};

Tracer::Tracer(const Scene& scene, const Rule& region)
    : scene_(scene),
      region_(region),
      points_(Box::of_shape(region.covers_cells() ? scene.mesh.cells() : scene.mesh.grid().node_shape())) {
  if (region.covers_cells()) offset_ = scene.mesh.centre({}).within;
}

Position Tracer::place(const Point& lower, int axis, double along) const {
  Position at{};
  for (int a = 0; a < kAxes; ++a) {
    const double index = static_cast<double>(lower[a]) + (a == axis ? along : 0);
    at[a] = offset_[a] + std::clamp(index, 0.0, static_cast<double>(points_[a].end - 1));
  }
  return at;
}

Point Tracer::point_below(Position place) const {
  for (int a = 0; a < kAxes; ++a) place[a] -= offset_[a];
  return site_at(place).cell;
}

Extent Tracer::extent(const Box& points) const {
  return extent_between(place(points.origin()), place({points[0].end - 1, points[1].end - 1, points[2].end - 1}));
}

std::vector<bool> Tracer::contains(std::size_t count, const std::function<Position(std::size_t)>& place) const {
  std::vector<bool> inside;
  std::array<Position, kBlock> places;
  std::array<bool, kBlock> answers;
  for (std::size_t first = 0; first < count; first += kBlock) {
    const std::size_t size = std::min<std::size_t>(kBlock, count - first);
    for (std::size_t i = 0; i < size; ++i) places[i] = place(first + i);
    scene_.sampler.find_inside(region_, std::span(places).first(size), std::span(answers).first(size));
    inside.insert(inside.end(), answers.data(), answers.data() + size);
  }
  return inside;
}

bool Tracer::contains(const Position& place) const {
  bool inside = false;
  scene_.sampler.find_inside(region_, {&place, 1}, {&inside, 1});
  return inside;
}

void Tracer::for_each_doubtful(const Box& items, const std::function<Box(const Box&)>& points_of,
                               const std::function<void(const Box& points)>& visit) const {
  std::vector<Box> stack(items.empty() ? 0 : 1, items);
  while (!stack.empty()) {
    const std::vector<Box> boxes = pop(stack, kBlock);
    const auto verdicts =
        judge_each(scene_.sampler, region_, boxes, [&](const Box& box) { return extent(points_of(box)); });
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      if (verdicts[i] != Verdict::kUnknown) continue;
      const int a = longest_axis([&](int axis) { return boxes[i][axis].size(); });
      const Range range = boxes[i][a];
      if (range.size() == 1) {
        visit(points_of(boxes[i]));
        continue;
      }
      stack.emplace_back(boxes[i])[a].end = range.begin + range.size() / 2;
      stack.emplace_back(boxes[i])[a].begin = range.begin + range.size() / 2;
    }
  }
}

bool Tracer::crosses_a_step(const Point& lower, int axis) const {
  if (!region_.where) return false;
  Point rows{};  // of nodes round the line
  for (int a = 0; a < kAxes; ++a) rows[a] = a != axis && offset_[a] > 0 ? 2 : 1;
  bool steps = false;
  for (const Field& field : region_.where->fields()) {
    for_each_point(Box::of_shape(rows), [&](const Point& row) {
      const Point node{lower[0] + row[0], lower[1] + row[1], lower[2] + row[2]};
      steps = steps || scene_.sampler.local(field).steps_at(node, axis);
    });
  }
  return steps;
}

void Tracer::for_each_doubtful_line(const Lines& lines,
                                    const std::function<void(std::span<const TracedLine>)>& visit) const {
  Point stride{lines.stride, lines.stride, lines.stride};
  stride[lines.axis] = 1;
  Box numbers;
  for (int a = 0; a < kAxes; ++a) {
    numbers[a] = {ceil_div(lines.lowers[a].begin, stride[a]), ceil_div(lines.lowers[a].end, stride[a])};
  }
  if (numbers.empty()) return;
  const auto ends_of = [&](Box box) {
    for (int a = 0; a < kAxes; ++a) box[a] = {box[a].begin * stride[a], (box[a].end - 1) * stride[a] + 1};
    ++box[lines.axis].end;
    return box;
  };
  const auto visit_batch = [&](std::vector<TracedLine> batch) {
    const std::vector<bool> ends = contains(
        2 * batch.size(), [&](std::size_t i) { return place(batch[i / 2].lower, lines.axis, i % 2 == 0 ? 0 : 1); });
    for (std::size_t i = 0; i < batch.size(); ++i) batch[i].ends_inside = {ends[2 * i], ends[2 * i + 1]};
    visit(batch);
  };
  const int last = scene_.mesh.dimensions() - 1;
  const Range layers = numbers[last];
  const auto visit_share = [&](Range share, int /*thread*/) {
    Box slab = numbers;
    slab[last] = {layers.begin + share.begin, layers.begin + share.end};
    std::vector<TracedLine> batch;
    for_each_doubtful(slab, ends_of, [&](const Box& ends) {
      if (!crosses_a_step(ends.origin(), lines.axis)) batch.push_back({ends.origin(), {}});
      if (std::ssize(batch) == kBlock) visit_batch(std::exchange(batch, {}));
    });
    visit_batch(batch);
  };
  scene_.context.parallel_for(layers.size(), visit_share, rows_worth_a_thread(numbers.volume() / layers.size()));
}

// Halves the lines down to stretches that are too short to tell from a point of the surface, or that lie in the region.
std::vector<Tracer::Stretch> Tracer::settle(int axis, std::span<const Point> lowers) const {
  const auto on_line = [&](std::size_t line, double along) { return place(lowers[line], axis, along); };
  const auto extent_of = [&](const Stretch& s) {
    return extent_between(on_line(s.line, s.at.low), on_line(s.line, s.at.high));
  };
  std::vector<Stretch> crossing;
  std::vector<Stretch> doubtful;
  std::vector<Stretch> settled;
  const auto settle_as_its_ends = [&](const Stretch& s) {
    if (s.inside[0]) settled.push_back(s);
  };
  const auto add = [&](const Stretch& s) {
    if (s.crosses()) return crossing.push_back(s);
    s.isolated ? settle_as_its_ends(s) : doubtful.push_back(s);
  };
  const std::vector<bool> ends =
      contains(2 * lowers.size(), [&](std::size_t i) { return on_line(i / 2, i % 2 == 0 ? 0 : 1); });
  for (std::size_t line = 0; line < lowers.size(); ++line) add({line, {0, 1}, {ends[2 * line], ends[2 * line + 1]}});

  for (int halving = 0; halving < kHalvings; ++halving) {
    std::vector<Stretch> halved = std::exchange(crossing, {});
    for (Stretch& s : halved) s.isolated = halving >= kSeparatingHalvings;
    const std::vector<Verdict> verdicts = judge_each(scene_.sampler, region_, doubtful, extent_of);
    std::vector<int> counts(lowers.size());
    for (std::size_t i = 0; i < doubtful.size(); ++i) counts[doubtful[i].line] += verdicts[i] == Verdict::kUnknown;
    for (std::size_t i = 0; i < doubtful.size(); ++i) {
      const bool goes_on = verdicts[i] == Verdict::kUnknown && counts[doubtful[i].line] <= kMostDoubtfulStretches;
      goes_on ? halved.push_back(doubtful[i]) : settle_as_its_ends(doubtful[i]);
    }
    doubtful.clear();
    if (halved.empty()) break;
    const std::vector<bool> middles =
        contains(halved.size(), [&](std::size_t i) { return on_line(halved[i].line, middle(halved[i].at)); });
    for (std::size_t i = 0; i < halved.size(); ++i) {
      const Stretch& s = halved[i];
      add({s.line, {s.at.low, middle(s.at)}, {s.inside[0], middles[i]}, s.isolated});
      add({s.line, {middle(s.at), s.at.high}, {middles[i], s.inside[1]}, s.isolated});
    }
  }
  for (Stretch& s : crossing) (s.inside[0] ? s.at.high : s.at.low) = middle(s.at);
  settled.insert(settled.end(), crossing.begin(), crossing.end());
  // What is still in doubt may hold a sheet of no thickness.
  const std::vector<Verdict> verdicts = judge_each(scene_.sampler, region_, doubtful, extent_of, true);
  for (std::size_t i = 0; i < doubtful.size(); ++i) {
    if (doubtful[i].inside[0] || verdicts[i] == Verdict::kTrue) settled.push_back(doubtful[i]);
  }
  return settled;
}

std::vector<Passage> Tracer::passages(int axis, std::span<const Point> lowers) const {
  std::vector<Stretch> inside = settle(axis, lowers);
  std::ranges::sort(inside, {}, [](const Stretch& s) { return std::pair(s.line, s.at.low); });
  std::vector<Passage> found;
  for (const Stretch& s : inside) {
    const bool goes_on = !found.empty() && found.back().lower == lowers[s.line] && found.back().at.high == s.at.low;
    if (!goes_on) found.push_back({lowers[s.line], s.at});
    found.back().at.high = s.at.high;
  }
  return found;
}

std::optional<Position> Tracer::find_place(const Box& points, bool inside) const {
  const auto centre = [&](const Extent& box) { return Position{middle(box[0]), middle(box[1]), middle(box[2])}; };
  const Verdict hopeless = inside ? Verdict::kFalse : Verdict::kTrue;
  // Depth first, which soon reaches the size of a wire.
  std::vector<Extent> stack{extent(points)};
  for (int round = 0; round < kSearchRounds && !stack.empty(); ++round) {
    const std::vector<Extent> boxes = pop(stack, kSearchWidth);
    const std::vector<Verdict> verdicts = scene_.sampler.judge(region_, boxes, false);
    const std::vector<bool> centres = contains(boxes.size(), [&](std::size_t i) { return centre(boxes[i]); });
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      const Extent& box = boxes[i];
      if (centres[i] == inside) return centre(box);
      const int a = longest_axis([&](int axis) { return box[axis].high - box[axis].low; });
      if (verdicts[i] == hopeless || box[a].high - box[a].low < kSmallestBox) continue;
      stack.emplace_back(box)[a].high = middle(box[a]);
      stack.emplace_back(box)[a].low = middle(box[a]);
    }
  }
  return std::nullopt;
}

void Tracer::refuse_lost(const Position& place, bool inside) const {
  refuse(region_.origin,
         fmt::format("{} at {} is thinner than a cell, and would be lost between the {}; refine the grid until it is "
                     "two cells thick, or draw it so",
                     inside ? "its part" : "the gap", scene_.mesh.describe(site_at(place)),
                     region_.covers_cells() ? "cells' centres" : "links"));
}

}  // namespace halotile::laplace
