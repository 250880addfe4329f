#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "halotile/context.hpp"
#include "halotile/error.hpp"
#include "halotile/memory.hpp"
#include "src/comm/exact_sum.hpp"
#include "tests/support/random.hpp"

namespace halotile {

TEST_CASE("an error on one rank, in one thread, is thrown on all") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  const auto fail_last = [&](Range share, int /*thread*/) {
    if (context.rank() == context.ranks() - 1 && share.contains(9)) throw InputError("the last one");
  };
  CHECK_THROWS_WITH_AS(context.collectively([&] { context.parallel_for(10, fail_last); }), "the last one", InputError);
  CHECK_THROWS_AS(Context(MPI_COMM_WORLD, {.simd = "abacus"}), InputError);
}

TEST_CASE("a NaN on any rank is the largest and the smallest value") {
  const Context context(MPI_COMM_WORLD);
  CHECK(context.max(1.0 * context.rank()) == context.ranks() - 1);
  CHECK(context.min(Index{5} - context.rank()) == 6 - context.ranks());
  CHECK(std::isnan(context.min(context.rank() == context.ranks() / 2 ? std::nan("") : 1.0)));
}

TEST_CASE("an exact sum keeps a small term among huge ones that cancel on other ranks") {
  const Context context(MPI_COMM_WORLD);
  testing::Random random(4);
  for (const double small : {0.1, -3e-300, 5e-324, 0.0, -std::numeric_limits<double>::infinity()}) {
    ExactSum sum;
    for (int i = 0; i < 200; ++i) {
      const double term = std::ldexp(random.real(-1, 1), static_cast<int>(random.between(-1060, 1023)));
      if (i % context.ranks() == context.rank()) sum.add(term);
      if ((i + 1) % context.ranks() == context.rank()) sum.add(-term);
    }
    if (context.rank() == 0) sum.add(small);
    CHECK(total_over_ranks(context, sum) == small);
  }
}

TEST_CASE("buffers are zeroed and counted") {
  const Index before = memory_use().current_bytes;
  for (const Index size : {100, 1'000'000}) {
    const Buffer<double> buffer(size);
    CHECK(buffer[size - 1] == 0);
    CHECK(memory_use().current_bytes == before + 8 * size);
  }
  CHECK(memory_use().current_bytes == before);

  const MemoryLimit limit(before + 800);
  const Buffer<double> fits(100);
  CHECK_THROWS_AS(Buffer<double>(1), RunError);
}

}  // namespace halotile
