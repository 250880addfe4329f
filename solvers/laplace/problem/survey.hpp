#pragma once

// Finds the surfaces of regions. A function is many times faster on a block of points than on one, so questions
// about one region are asked together.

#include <array>
#include <map>
#include <vector>

#include "solvers/laplace/problem/scene.hpp"

namespace halotile::laplace {

/// Asks one region about `size()` items at once. `point(i, ...)` gives the i-th item's point, in cells.
class Survey {
 public:
  template <class T>
  using Answers = std::array<T, kBlock>;

  Survey(const Sampler& sampler, const Rule& region, std::size_t size)
      : sampler_(&sampler), region_(&region), size_(size) {}

  [[nodiscard]] const Rule& region() const { return *region_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  template <class PointOf>
  [[nodiscard]] Answers<bool> inside(const PointOf& point) const {
    Answers<Position> points;
    for (std::size_t i = 0; i < size_; ++i) points[i] = point(i);
    Answers<bool> answers{};
    sampler_->find_inside(*region_, std::span(points).first(size_), std::span(answers).first(size_));
    return answers;
  }

  /// By bisection, the t at which each path `point(i, t)` leaves the region, between `in` and `out`.
  template <class PointOf>
  [[nodiscard]] Answers<double> crossings(double in, double out, int steps, const PointOf& point) const {
    Answers<double> middle;
    middle.fill((in + out) / 2);
    double move = (out - in) / 4;
    for (int step = 0; step < steps; ++step, move /= 2) {
      const Answers<bool> within = inside([&](std::size_t i) { return point(i, middle[i]); });
      for (std::size_t i = 0; i < size_; ++i) middle[i] += move * (2 * static_cast<int>(within[i]) - 1);
    }
    return middle;
  }

 private:
  const Sampler* sampler_;
  const Rule* region_;
  std::size_t size_;
};

/// Calls `visit(survey, items)`, from several threads, for batches of the lists' items that have the same `region`.
/// It skips those whose region is 0.
template <class Item, class Visit>
void survey_items(const Scene& scene, RowLists<Item>& lists, const Visit& visit) {
  std::map<Label, std::vector<Item*>> by_region;
  for (auto& list : lists.distinct()) {
    for (Item& item : list) {
      if (item.region != 0) by_region[item.region].push_back(&item);
    }
  }
  for (const auto& entry : by_region) {
    const std::span<Item* const> items = entry.second;
    const auto visit_share = [&](Range share, int /*thread*/) {
      for (Index first = share.begin; first < share.end; first += kBlock) {
        const auto batch = items.subspan(first, std::min(kBlock, share.end - first));
        visit(Survey(scene.sampler, scene.model.rules[entry.first], batch.size()), batch);
      }
    };
    scene.context.parallel_for(std::ssize(items), visit_share, kBlock);
  }
}

}  // namespace halotile::laplace
