#include "halotile/layout.hpp"

#include <doctest/doctest.h>

#include "halotile/error.hpp"
#include "src/layout/transfer_plan.hpp"
#include "tests/support/random.hpp"

namespace halotile {

TEST_CASE("a window on a cyclic split deals indices as counting them out does") {
  testing::Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const Index extent = random.between(0, 40);
    const Index block = random.between(1, 5);
    const auto parts = static_cast<int>(random.between(1, 5));
    const auto first = static_cast<int>(random.between(0, parts - 1));
    const Index skipped = random.between(0, extent);
    const AxisSplit split = AxisSplit::cyclic(extent, parts, block, first).window({skipped, extent});

    std::vector<Index> dealt(parts);
    for (Index i = 0; i < extent - skipped; ++i) {
      const auto part = static_cast<int>(((i + skipped) / block + first) % parts);
      CHECK(split.locate(i).part == part);
      CHECK(split.locate(i).local == dealt[part]);
      CHECK(split.global(part, dealt[part]++) == i);
    }
    for (int part = 0; part < parts; ++part) CHECK(split.count(part) == dealt[part]);
  }
}

TEST_CASE("blocks are cut at multiples of the granule, and may be empty") {
  CHECK(AxisSplit::blocks(70, 2, 32) == AxisSplit::at({0, 64, 70}));
  CHECK(AxisSplit::blocks(2, 3) == AxisSplit::at({0, 1, 2, 2}));
  CHECK(AxisSplit::blocks(Index{3} << 40, 3).range(2) == Range{Index{2} << 40, Index{3} << 40});
}

TEST_CASE("impossible layouts are refused") {
  CHECK_THROWS_AS((void)AxisSplit::at({0, 3, 2}), InputError);
  CHECK_THROWS_AS((void)AxisSplit::cyclic(5, 2, 0), InputError);
  CHECK_THROWS_AS((void)Layout::matrix(AxisSplit::blocks(4, 2), AxisSplit::blocks(4, 1), {1, 1}), InputError);
}

TEST_CASE("among 4096 ranks, each trades its halo with 26 neighbours") {
  const Layout layout = Layout::blocks({160, 160, 160}, {16, 16, 16});
  const TransferPlan plan = plan_halo(4095, layout, {2, 2, 2}, {true, true, true});
  CHECK(plan.sends.size() == 26);
  CHECK(plan.receives.size() == 26);
  CHECK(plan.copies.empty());
  CHECK(plan.entries_received() == 14 * 14 * 14 - 10 * 10 * 10);
}

}  // namespace halotile
