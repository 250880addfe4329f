#include "solvers/laplace/multigrid/graph_level.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "src/comm/denormals.hpp"
#include "src/comm/exact_sum.hpp"

namespace halotile::laplace {
namespace {

constexpr Index kNodesWorthAThread = 1024;

template <class Visit>
void for_each_index(const Context& context, Index count, Index grain, const Visit& visit) {
  const auto visit_share = [&](Range share, int thread) {
    const FlushDenormals flush;
    for (Index i = share.begin; i < share.end; ++i) visit(i, thread);
  };
  context.parallel_for(count, visit_share, grain);
}

// The best length of a step. Along a direction that is mostly a floating piece's constant it could be anything.
double step_length(double slope, double curvature) {
  constexpr double kLongest = 8;
  return curvature > 0 ? std::clamp(slope / curvature, -kLongest, kLongest) : 0;
}

}  // namespace

template <class T>
GraphLevel<T>::GraphLevel(const Context& context, const Graph& graph, std::vector<double> weights, bool k_cycle)
    : context_(&context),
      nodes_(graph.owned_nodes()),
      shared_(graph.grid().layout.ranks_needed() > 1),
      weights_(std::move(weights)),
      operator_(context, graph),
      ghosts_(context, graph.ghost_plan(), sizeof(T)),
      rhs_(round_up(graph.nodes_with_ghosts(), kSlice)),
      u_(rhs_.size()),
      spare_(rhs_.size()),
      k_cycle_(k_cycle),
      first_step_(k_cycle ? rhs_.size() : 0) {}

template <class T>
void GraphLevel<T>::attach(LevelPointer<T> coarser, Buffer<Parent> parents) {
  coarser_ = std::move(coarser);
  parents_ = std::move(parents);
  first_child_ = Buffer<Parent>(coarser_->rhs().box.volume() + 2);
  children_ = Buffer<Parent>{nodes_};
  // A counting sort keeps each aggregate's children in an order that does not depend on the layout.
  for (Index node = 0; node < nodes_; ++node) {
    if (parents_[node] != kNoParent) ++first_child_[parents_[node] + 2];
  }
  std::partial_sum(first_child_.begin(), first_child_.end(), first_child_.begin());
  for (Parent node = 0; node < nodes_; ++node) {
    if (parents_[node] != kNoParent) children_[first_child_[parents_[node] + 1]++] = node;
  }
}

// Calls `visit(slice, its first node, thread)`. The last slice may overwrite ghosts.
template <class T>
template <class Visit>
void GraphLevel<T>::for_each_slice(const Visit& visit) const {
  for_each_index(*context_, operator_.slices(), kNodesWorthAThread / kSlice,
                 [&](Index slice, int thread) { visit(slice, slice * kSlice, thread); });
}

template <class T>
void GraphLevel<T>::fill_ghosts(Buffer<T>& values) {
  ghosts_.run({values.data(), {1, 0, 0}}, {values.data(), {1, 0, 0}});
}

template <class T>
void GraphLevel<T>::sweep(double weight) {
  fill_ghosts(u_);
  for_each_slice([&, w = static_cast<T>(weight)](Index slice, Index first, int /*thread*/) {
    const auto applied = operator_.apply(slice, u_.data());
    const auto& inverse = operator_.inverse_diagonal(slice);
#pragma omp simd
    for (int i = 0; i < kSlice; ++i)
      spare_[first + i] = u_[first + i] + w * inverse[i] * (rhs_[first + i] - applied[i]);
  });
  std::swap(u_, spare_);
}

template <class T>
void GraphLevel<T>::restrict_residual() {
  fill_ghosts(u_);
  for_each_slice([&](Index slice, Index first, int /*thread*/) {
    const auto applied = operator_.apply(slice, u_.data());
    for (int i = 0; i < kSlice; ++i) spare_[first + i] = rhs_[first + i] - applied[i];
  });
  const View<T> coarse = coarser_->rhs();
  for_each_index(*context_, coarse.box.volume(), kNodesWorthAThread, [&](Index parent, int /*thread*/) {
    T sum = 0;
    for (Parent child = first_child_[parent]; child < first_child_[parent + 1]; ++child)
      sum += spare_[children_[child]];
    coarse.data[parent] = sum;
  });
}

template <class T>
void GraphLevel<T>::v_cycle() {
  for_each_slice([&, w = static_cast<T>(weights_.front())](Index slice, Index first, int /*thread*/) {
    for (int i = 0; i < kSlice; ++i) u_[first + i] = w * operator_.inverse_diagonal(slice)[i] * rhs_[first + i];
  });
  for (std::size_t i = 1; i < weights_.size(); ++i) sweep(weights_[i]);
  restrict_residual();
  const T* correction = coarser_->solve().data;
  for_each_index(*context_, nodes_, 4 * kNodesWorthAThread, [&](Index node, int /*thread*/) {
    if (parents_[node] != kNoParent) u_[node] += correction[parents_[node]];
  });
  for (const double weight : weights_) sweep(weight);
}

// u.rhs, u.Au and first_step.Au; Au is left in the spare buffer.
template <class T>
std::array<double, 3> GraphLevel<T>::products(bool with_first_step) {
  fill_ghosts(u_);
  ThreadSums<3> sums(*context_);
  for_each_slice([&](Index slice, Index first, int thread) {
    const auto applied = operator_.apply(slice, u_.data());
    std::copy(applied.begin(), applied.end(), &spare_[first]);
    for (Index node = first; node < std::min(first + kSlice, nodes_); ++node) {
      sums.of(thread)[0].add(double{u_[node]} * rhs_[node]);
      sums.of(thread)[1].add(double{u_[node]} * spare_[node]);
      if (with_first_step) sums.of(thread)[2].add(double{first_step_[node]} * spare_[node]);
    }
  });
  return sums.totals(shared_);
}

template <class T>
View<const T> GraphLevel<T>::solve() {
  v_cycle();
  if (k_cycle_) {
    const auto [slope, curvature, unused] = products(false);
    const double first = step_length(slope, curvature);
    for_each_index(*context_, nodes_, 4 * kNodesWorthAThread,
                   [&](Index node, int /*thread*/) { rhs_[node] -= static_cast<T>(first) * spare_[node]; });
    std::swap(u_, first_step_);

    v_cycle();
    const auto [next_slope, next_curvature, coupling] = products(true);
    const double overlap = step_length(coupling, curvature);
    const double second = step_length(next_slope, next_curvature - overlap * coupling);
    for_each_index(*context_, nodes_, 4 * kNodesWorthAThread, [&](Index node, int /*thread*/) {
      u_[node] = static_cast<T>((first - overlap * second) * first_step_[node] + second * u_[node]);
    });
  }
  return View<const T>::dense(u_.data(), line_of(nodes_));
}

template class GraphLevel<float>;
template class GraphLevel<double>;

}  // namespace halotile::laplace
