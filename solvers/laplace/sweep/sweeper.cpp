#include "solvers/laplace/sweep/sweeper.hpp"

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "solvers/laplace/sweep/pair_kernel.hpp"
#include "solvers/laplace/sweep/schedule.hpp"
#include "src/layout/transfer_plan.hpp"

namespace halotile::laplace {
namespace {

enum class Step : std::uint8_t { kBefore, kSweepFromZero, kSweep, kMeasure, kAfter };

struct Stage {
  Step step;
  double weight = 0;

  [[nodiscard]] bool sweeps() const { return step == Step::kSweep || step == Step::kSweepFromZero; }
  /// How far from a node it reads what the stage before it wrote.
  [[nodiscard]] Index reach() const { return step == Step::kSweep || step == Step::kAfter ? 1 : 0; }
};

template <class T>
std::vector<Stage> stages_of(const Pass<T>& pass) {
  std::vector<Stage> stages;
  stages.reserve(pass.weights.size() + 3);
  if (pass.before) stages.push_back({Step::kBefore});
  for (const double weight : pass.weights) stages.push_back({Step::kSweep, weight});
  if (pass.from_zero) stages.front().step = Step::kSweepFromZero;
  if (pass.measure) stages.push_back({Step::kMeasure});
  if (pass.after) stages.push_back({Step::kAfter});
  return stages;
}

// The stages at the front that reach no further than `depth` together.
std::span<const Stage> front_within(std::span<const Stage> stages, Index depth) {
  std::size_t count = 0;
  for (; count < stages.size() && stages[count].reach() <= depth; ++count) depth -= stages[count].reach();
  return stages.first(count);
}

Arrivals sides_with_neighbours(const NodeGrid& grid, const Box& owned) {
  Arrivals sides{};
  for (int a = 0; a < std::min(grid.dimensions, kAxes); ++a) sides[a] = grid.has_neighbours(a, owned[a]);
  return sides;
}

// The owned nodes, and those of the grid up to `margin` beyond them.
Box region_around(const Box& owned, const NodeGrid& grid, Index margin) {
  Box region = owned;
  for (int a = 0; a < grid.dimensions && !owned.empty(); ++a) {
    region[a] = {owned[a].begin - margin, owned[a].end + margin};
    if (!grid.periodic[a]) region[a] = intersect(region[a], Range{0, grid.layout.axis(a).extent()});
  }
  return region;
}

// Each sweep also does the halo nodes that the later stages need.
std::vector<StageShape> shapes_of(std::span<const Stage> stages, const Box& owned, const NodeGrid& grid) {
  Index reach = 0;
  for (const Stage& stage : stages) reach += stage.reach();
  std::vector<StageShape> shapes;
  shapes.reserve(stages.size());
  Index lag = 0;
  for (const Stage& stage : stages) {
    lag += stage.reach();
    shapes.push_back({stage.sweeps() ? region_around(owned, grid, reach - lag) : owned, lag});
    if (stage.step == Step::kAfter) shapes.back().granule = {kChunk, 2, grid.dimensions == 3 ? 2 : 1};
  }
  return shapes;
}

// What each stage of a block reads and writes: the arrays take turns.
template <class T>
std::vector<Sweep<T>> sweeps_of(std::span<const Stage> stages, Sweep<T> sweep, T* other) {
  std::vector<Sweep<T>> sweeps;
  sweeps.reserve(stages.size());
  for (const Stage& stage : stages) {
    if (stage.sweeps()) {
      std::swap(sweep.to, other);
      sweep.from = stage.step == Step::kSweep ? other : nullptr;
      sweep.weight = static_cast<T>(stage.weight);
    }
    sweeps.push_back(sweep);
  }
  return sweeps;
}

// The two arrays, and the coefficients; those of rows that repeat stay in cache anyway.
template <class T>
Index bytes_a_node(const Stencil<T>& stencil) {
  const Index rows = stencil.box()[1].size() * stencil.box()[2].size();
  const Index coefficients = (stencil.grid().dimensions + 1) * Index{sizeof(T)};
  return 2 * Index{sizeof(T)} + coefficients * stencil.groups().size() / std::max<Index>(rows, 1);
}

template <class T>
Index longest_lag(const Context& context, const Stencil<T>& stencil, Index halo_depth) {
  const NodeGrid& grid = stencil.grid();
  if (grid.has_neighbours(0) || grid.has_neighbours(1) || grid.has_neighbours(2)) return std::min(halo_depth, kMostLag);
  // With coefficients to stream, a longer front of planes would leave the last cache.
  constexpr Index kLongestStreamingLag = 16;
  const bool streams = grid.dimensions == 3 && bytes_a_node(stencil) > 3 * Index{sizeof(T)};
  return longest_shared_lag(stencil.owned(), context.threads(), streams ? kLongestStreamingLag : kMostLag);
}

struct alignas(kCacheLineBytes) ChangeOfThread : Change {};

// What a block does to each tile.
template <class T>
struct TileSteps {
  const Pass<T>& pass;
  std::span<const Stage> stages;
  std::span<const Sweep<T>> sweeps;
  View<T> input;
  View<T> output;
  std::span<ChangeOfThread> changes;

  void operator()(std::span<const Box> boxes, int thread) const {
    for (std::size_t s = 0; s < boxes.size(); ++s) {
      if (boxes[s].empty()) continue;
      if (did_pair(s, boxes)) {
        ++s;
      } else if (stages[s].sweeps()) {
        sweep_box(sweeps[s], boxes[s]);
      } else if (is(s, Step::kBefore)) {
        pass.before(boxes[s], input, thread);
      } else if (is(s, Step::kAfter)) {
        pass.after(boxes[s], output, thread);
      } else if constexpr (std::is_same_v<T, double>) {
        changes[thread].include(measure_change(sweeps[s], boxes[s]));
      }
    }
  }

  [[nodiscard]] bool is(std::size_t s, Step step) const { return s < stages.size() && stages[s].step == step; }

  // A pair keeps most of its first sweep's values to itself, so its second cannot be measured.
  [[nodiscard]] bool did_pair(std::size_t s, std::span<const Box> boxes) const {
    return is(s, Step::kSweep) && is(s + 1, Step::kSweep) && !is(s + 2, Step::kMeasure) &&
           sweeps[s].stencil->grid().dimensions == 2 && sweep_pair(sweeps[s], boxes[s], sweeps[s + 1], boxes[s + 1]);
  }
};

}  // namespace

template <class T>
Sweeper<T>::Sweeper(const Context& context, const Stencil<T>& stencil, Index depth, HaloMode mode)
    : context_(&context),
      stencil_(&stencil),
      depth_(longest_lag(context, stencil, depth)),
      exchange_(context,
                plan_halo(context.rank(), stencil.grid().layout, stencil.grid().halo(depth), stencil.grid().periodic),
                sizeof(T), mode) {}

template <class T>
Change Sweeper<T>::run(const Pass<T>& pass, const RightHandSide<T>& rhs, Array<T>& u, Array<T>& spare) {
  const NodeGrid& grid = stencil_->grid();
  const std::vector<Stage> all_stages = stages_of(pass);
  std::vector<ChangeOfThread> changes(pass.measure ? context_->threads() : 0);

  for (std::span<const Stage> rest = all_stages; !rest.empty();) {
    const std::span<const Stage> stages = front_within(rest, depth_);
    rest = rest.subspan(stages.size());
    const std::vector<StageShape> shapes = shapes_of(stages, u.box(), grid);
    const std::vector<Sweep<T>> sweeps =
        sweeps_of<T>(stages, {stencil_, &rhs, nullptr, u.data(), u.strides(), 0}, spare.data());
    StageBlock block{
        u.box(), grid.dimensions, shapes, bytes_a_node(*stencil_), nullptr, sides_with_neighbours(grid, u.box())};
    if (stages.front().step != Step::kSweepFromZero) {
      exchange_.start(u);
      block.exchange = &exchange_;
    }

    const View<T> input = u.with_halo();
    if (sweeps.back().to != u.data()) std::swap(u, spare);
    const TileSteps<T> steps{pass, stages, sweeps, input, u.with_halo(), changes};
    run_block(*context_, block, std::cref(steps));
  }

  Change change;
  for (const Change& of_thread : changes) change.include(of_thread);
  return change;
}

template class Sweeper<float>;
template class Sweeper<double>;

}  // namespace halotile::laplace
