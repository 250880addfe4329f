#include "src/layout/route.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "halotile/redistribute.hpp"
#include "tests/support/random.hpp"

namespace halotile {
namespace {

using Links = std::multiset<std::pair<int, int>>;

void check_route(const Route& route, int ranks) {
  std::vector<Links> links(route.rounds());
  for (int round = 0; round < route.rounds(); ++round) {
    Links expected_by_receivers;
    for (int rank = 0; rank < ranks; ++rank) {
      for (const int target : route.targets(round, rank)) links[round].emplace(rank, target);
      for (const int source : route.sources(round, rank)) expected_by_receivers.emplace(source, rank);
    }
    CHECK(links[round] == expected_by_receivers);
  }
  int astray = 0;
  for (int source = 0; source < ranks; ++source) {
    for (int destination = 0; destination < ranks; ++destination) {
      int at = source;
      for (int round = 0; round < route.rounds(); ++round) {
        const int from = std::exchange(at, route.next(round, at, destination));
        astray += at != from && links[round].count({from, at}) != 1;
      }
      astray += at != destination;
    }
  }
  CHECK(astray == 0);
}

TEST_CASE("routes join every pair of ranks, over links that both ends know") {
  const Context context(MPI_COMM_WORLD);
  if (context.ranks() > 1) return;  // no MPI is involved
  for (int ranks = 1; ranks <= 67; ++ranks) {
    CAPTURE(ranks);
    const Route mesh(AllToAll::kMesh, ranks);
    const Route hypercube(AllToAll::kHypercube, ranks);
    CHECK(mesh.rounds() <= 2);
    CHECK(hypercube.rounds() == std::bit_width(ranks - 1U));
    check_route(mesh, ranks);
    check_route(hypercube, ranks);
  }
}

TEST_CASE("the mesh is chosen only for many tiny messages") {
  CHECK(choose_route(1024, 1023, 1023 * 64) == AllToAll::kMesh);
  CHECK(choose_route(1024, 1023, Index{1023} << 16) == AllToAll::kDirect);
  CHECK(choose_route(1024, 6, 6 * 64) == AllToAll::kDirect);
  CHECK(choose_route(9, 8, 8) == AllToAll::kDirect);
}

TEST_CASE("every route redistributes between any two layouts") {
  const Context context(MPI_COMM_WORLD);
  testing::Random random(2);
  const auto code = [](const Point& p) { return 1 + dot(p, {1, 100, 10'000}); };
  for (int trial = 0; trial < 8; ++trial) {
    const Point shape = random.point(1, 12);
    Array<Index> from(context, random.layout(shape, context.ranks(), true));
    Array<Index> expected(context, random.layout(shape, context.ranks(), true));
    from.fill(context, code);
    expected.fill(context, code);
    for (const AllToAll route : {AllToAll::kDirect, AllToAll::kMesh, AllToAll::kHypercube}) {
      Array<Index> to(context, expected.layout());
      redistribute(context, from.cref(), to.ref(), route);
      CHECK(std::equal(to.data(), to.data() + to.box().volume(), expected.data()));
    }
  }
}

}  // namespace
}  // namespace halotile
