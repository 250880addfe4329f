#include "src/comm/sum.hpp"

#include <doctest/doctest.h>

#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "halotile/memory.hpp"
#include "tests/support/random.hpp"

namespace halotile {
namespace {

// Terms of very different sizes, so that any change of order changes the sum.
double term(Index rank, Index i) { return 1.0 / static_cast<double>(1 + (rank * 7919 + i * 31) % 1009); }

double sum_below(Index position, int root, int ranks, int arity, Index i) {
  double sum = term((root + position) % ranks, i);
  for (Index child = position * arity + 1; child <= position * arity + arity && child < ranks; ++child) {
    sum += sum_below(child, root, ranks, arity, i);
  }
  return sum;
}

TEST_CASE("the tree adds each share in its fixed order, over many segments") {
  const Context context(MPI_COMM_WORLD);
  const int ranks = context.ranks();
  testing::Random random(1);
  for (const int arity : {1, 2, 3, 100}) {
    const Index size = arity == 2 ? 150'000 : random.between(0, 40);
    const AxisSplit split = random.split(size, ranks, false);
    std::vector<Range> shares(ranks);
    for (int rank = 0; rank < ranks; ++rank) shares[rank] = split.range(rank);
    std::vector<double> values(size);
    for (Index i = 0; i < size; ++i) values[i] = term(context.rank(), i);

    const Index sent_before = context.profile().sent_bytes();
    reset_peak_memory();
    sum_shares<double>(context, context.comm(), values, shares, {ReduceMode::kTree, arity});

    const Range mine = shares[context.rank()];
    Index wrong = 0;
    for (Index i = mine.begin; i < mine.end; ++i) wrong += values[i] != sum_below(0, context.rank(), ranks, arity, i);
    CHECK(wrong == 0);
    CHECK(context.profile().sent_bytes() - sent_before == 8 * (size - mine.size()));
    CHECK(memory_use().peak_bytes == sum_scratch_bytes(ranks, 8 * context.max(mine.size())));
  }
}

template <class T>
void sum_to_root(const Context& context, std::vector<T>& values, int root, const ReduceOptions& options = {}) {
  std::vector<Range> shares(context.ranks());
  shares[root] = {0, std::ssize(values)};
  sum_shares<T>(context, context.comm(), values, shares, options);
}

TEST_CASE_TEMPLATE("both modes sum to any root", T, float, std::complex<double>, std::int64_t) {
  const Context context(MPI_COMM_WORLD);
  const int ranks = context.ranks();
  for (const ReduceMode mode : {ReduceMode::kMpi, ReduceMode::kTree}) {
    std::vector<T> values(70'001, static_cast<T>(context.rank() + 1));
    sum_to_root(context, values, ranks / 2, {mode});
    const int total = ranks * (ranks + 1) / 2;
    if (context.rank() == ranks / 2) CHECK(std::ranges::count(values, static_cast<T>(total)) == std::ssize(values));
  }
}

TEST_CASE("integer sums wrap round") {
  const Context context(MPI_COMM_WORLD);
  std::vector<std::int64_t> values{std::numeric_limits<std::int64_t>::max()};
  const std::uint64_t expected = static_cast<std::uint64_t>(values[0]) * context.ranks();
  sum_to_root(context, values, 0);
  if (context.rank() == 0) CHECK(static_cast<std::uint64_t>(values[0]) == expected);
}

}  // namespace
}  // namespace halotile
