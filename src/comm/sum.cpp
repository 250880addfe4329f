#include "src/comm/sum.hpp"

#include <algorithm>
#include <complex>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "halotile/error.hpp"
#include "halotile/memory.hpp"
#include "src/comm/messages.hpp"
#include "src/comm/mpi.hpp"
#include "src/layout/spanning_tree.hpp"

namespace halotile {
namespace {

// Shares travel in segments: long enough to hide a message's latency, short enough to be added while in cache.
constexpr Index kSegmentBytes = Index{256} << 10;
// Apart from the messages that the caller may have in flight on the same communicator.
constexpr int kSumTag = 7001;

// Signed overflow is undefined, so integers are added as unsigned ones.
template <class T>
using Summand = std::conditional_t<std::is_same_v<T, std::int64_t>, std::uint64_t, T>;

template <class T>
class SegmentedSum {
 public:
  SegmentedSum(const Context& context, MPI_Comm comm, std::span<T> values, std::span<const Range> shares)
      : context_(&context), comm_(comm), values_(values), shares_(shares), ranks_(static_cast<int>(shares.size())) {
    MPI_Comm_rank(comm, &rank_);
    for (const Range& share : shares) largest_share_ = std::max(largest_share_, share.size());
  }

  void by_mpi() const {
    for (Index index = 0; index < segments(); ++index) {
      for (int root = 0; root < ranks_; ++root) {
        const std::span<T> part = segment(root, index);
        if (part.empty()) continue;
        MPI_Reduce(root == rank_ ? MPI_IN_PLACE : part.data(), part.data(), static_cast<int>(part.size()),
                   mpi_type<T>(), MPI_SUM, root, comm_);
        if (root != rank_) context_->profile().count_sent(static_cast<Index>(part.size_bytes()));
      }
    }
  }

  // Each share has its own tree, turned so that its owner is the root. In every step each segment under way climbs one
  // level, so that all links of all trees are busy at once.
  void by_tree(const SpanningTree& tree) const {
    // Over all trees a rank takes each position once, and so has ranks - 1 children.
    Buffer<T> scratch((ranks_ - 1) * std::min(largest_share_, kSegment));
    Messages messages(*context_, comm_);
    const Index height = tree.height();
    for (Index step = 0; step < segments() + height - 1; ++step) {
      std::vector<std::span<T>> totals;
      T* room = scratch.data();
      for (int root = 0; root < ranks_; ++root) {
        const Index position = wrap(rank_ - root, ranks_);
        const Index rising = step - (height - tree.depth(position));
        const auto rank_at = [&](Index other) { return static_cast<int>((root + other) % ranks_); };
        const std::span<T> total = segment(root, rising + 1);
        for (Index child = tree.children(position).begin; child < tree.children(position).end; ++child) {
          messages.receive(rank_at(child), std::as_writable_bytes(std::span(room, total.size())), kSumTag);
          totals.push_back(total);
          room += total.size();
        }
        if (position > 0) messages.send(rank_at(tree.parent(position)), std::as_bytes(segment(root, rising)), kSumTag);
      }
      messages.wait();
      const T* term = scratch.data();
      for (const std::span<T> total : totals) {
        std::transform(total.begin(), total.end(), term, total.begin(), std::plus<>());
        term += total.size();
      }
    }
  }

 private:
  static constexpr Index kSegment = kSegmentBytes / sizeof(T);

  [[nodiscard]] Index segments() const { return ceil_div(largest_share_, kSegment); }

  // Empty before the share's first segment and after its last.
  [[nodiscard]] std::span<T> segment(int root, Index index) const {
    const Index begin = shares_[root].begin + index * kSegment;
    const Range range = intersect(shares_[root], {begin, begin + kSegment});
    return range.empty() ? std::span<T>() : values_.subspan(range.begin, range.size());
  }

  const Context* context_;
  MPI_Comm comm_;
  std::span<T> values_;
  std::span<const Range> shares_;
  int ranks_;
  int rank_ = 0;
  Index largest_share_ = 0;
};

}  // namespace

template <class T>
void sum_shares(const Context& context, MPI_Comm comm, std::span<T> values, std::span<const Range> shares,
                const ReduceOptions& options) {
  if (options.tree_arity < 1) throw InputError("a tree's arity must be at least 1");
  if (shares.size() == 1) return;
  const auto timer = context.time("sum", Activity::kCommunication);
  const SegmentedSum<Summand<T>> sum(context, comm, {reinterpret_cast<Summand<T>*>(values.data()), values.size()},
                                     shares);
  if (options.mode == ReduceMode::kMpi) {
    sum.by_mpi();
  } else {
    sum.by_tree({std::ssize(shares), options.tree_arity});
  }
}

Index sum_scratch_bytes(int ranks, Index largest_share_bytes, const ReduceOptions& options) {
  return options.mode == ReduceMode::kMpi ? 0 : (ranks - 1) * std::min(largest_share_bytes, kSegmentBytes);
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define HALOTILE_INSTANTIATE_SUMS(T) \
  template void sum_shares(const Context&, MPI_Comm, std::span<T>, std::span<const Range>, const ReduceOptions&);
// NOLINTEND(bugprone-macro-parentheses)
HALOTILE_INSTANTIATE_SUMS(float)
HALOTILE_INSTANTIATE_SUMS(double)
HALOTILE_INSTANTIATE_SUMS(std::complex<float>)
HALOTILE_INSTANTIATE_SUMS(std::complex<double>)
HALOTILE_INSTANTIATE_SUMS(std::int64_t)

}  // namespace halotile
