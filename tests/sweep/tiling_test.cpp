#include "solvers/laplace/sweep/tiling.hpp"

#include <doctest/doctest.h>

#include <set>
#include <vector>

#include "halotile/view.hpp"
#include "tests/support/random.hpp"

namespace halotile::laplace {
namespace {

std::vector<std::set<int>> ancestors_of(const std::vector<Zone>& zones) {
  std::vector<std::set<int>> ancestors(zones.size());
  for (int z = 0; z < std::ssize(zones); ++z) {
    for (const int need : std::span(zones[z].needs).first(zones[z].need_count)) {
      REQUIRE(need < z);
      ancestors[z].insert(need);
      ancestors[z].insert(ancestors[need].begin(), ancestors[need].end());
    }
    ancestors[z].insert(z);
  }
  return ancestors;
}

}  // namespace

TEST_CASE("zones cover each stage once, and read only what they or the zones that they need wrote") {
  testing::Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    const Point origin = random.point(0, 9);
    const Box owned = Box::of({origin[0], origin[0] + random.between(1, 3000)},
                              {origin[1], origin[1] + random.between(1, 60)}, {origin[2], random.between(10, 60)});
    std::vector<StageShape> stages;
    for (Index lag = 1, last = random.between(1, 6); lag <= last; ++lag) stages.push_back({owned, lag});
    if (random.flip()) stages.back().granule = {32, 2, 2};
    Arrivals travelling{};
    for (auto& sides : travelling) sides = {random.flip(), random.flip()};
    const Zoning zoning = plan_zones(owned, stages.back(), static_cast<int>(random.between(1, 16)), travelling);
    const auto ancestors = ancestors_of(zoning.zones);

    Index faults = 0;
    for (std::size_t s = 0; s < stages.size(); ++s) {
      Index covered = 0;
      for (int z = 0; z < std::ssize(zoning.zones); ++z) {
        const Box box = zoning.zones[z].box(stages[s]);
        const Box read = grow(box, {1, 1, 1});
        covered += box.volume();
        for (int other = 0; other < std::ssize(zoning.zones); ++other) {
          if (other != z && !intersect(box, zoning.zones[other].box(stages[s])).empty()) ++faults;
          const bool reads_other = s > 0 && !intersect(read, zoning.zones[other].box(stages[s - 1])).empty();
          if (reads_other && !ancestors[z].contains(other)) ++faults;
        }
        for (int a = 0; a < kAxes && z < zoning.cores && zoning.cores_skip_halo && !box.empty(); ++a) {
          if (travelling[a][0] && read[a].begin < owned[a].begin) ++faults;
          if (travelling[a][1] && read[a].end > owned[a].end) ++faults;
        }
      }
      CHECK(covered == owned.volume());
    }
    CHECK(faults == 0);
  }
}

TEST_CASE("a large box has a core for every thread") {
  for (const Point& shape : {Point{400, 400, 400}, Point{8192, 8192, 1}, Point{1000000, 8, 1}}) {
    const Box owned = Box::of_shape(shape);
    for (const int threads : {2, 7, 64}) CHECK(plan_zones(owned, {owned, 16}, threads, {}).cores >= threads);
  }
}

}  // namespace halotile::laplace
