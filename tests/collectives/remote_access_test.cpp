#include "halotile/remote_access.hpp"

#include <doctest/doctest.h>

#include <complex>
#include <map>
#include <vector>

#include "halotile/error.hpp"
#include "tests/support/random.hpp"

namespace halotile {
namespace {

std::vector<Point> points_of(int rank, const Point& shape) {
  testing::Random random(100 + rank);
  std::vector<Point> points(600);
  for (Point& p : points) p = {random.between(0, shape[0] - 1), random.between(0, shape[1] - 1), 0};
  return points;
}

TEST_CASE("adds from all ranks at once lose nothing, in any layout and storage order") {
  using T = std::complex<float>;
  const Context context(MPI_COMM_WORLD);
  testing::Random random(3);
  // Crowded, so that ranks meet at the same entries; and sparse, so that a batch needs many runs and stages.
  for (const Point& shape : {Point{5, 7, 1}, Point{900, 700, 1}}) {
    const Layout layout = random.layout(shape, context.ranks(), true);
    const Point local = layout.local_shape(context.rank());
    std::vector<T> storage(local[0] * (local[1] + context.rank()));
    const auto array = ArrayRef<T>::column_major(context, layout, storage.data(), local[1] + context.rank());

    std::map<Point, T> expected;
    for (int rank = 0; rank < context.ranks(); ++rank) {
      for (const Point& p : points_of(rank, shape)) expected[p] += T(1, static_cast<float>(rank));
    }
    const std::vector<Point> points = points_of(context.rank(), shape);
    std::vector<T> values(points.size(), T(1, static_cast<float>(context.rank())));
    {
      RemoteAccess<T> access(context, array);
      access.add(points, values);
      context.barrier();
      access.get(points, values);
    }
    int wrong = 0;
    for (std::size_t i = 0; i < points.size(); ++i) wrong += values[i] != expected[points[i]];
    const View<T> owned = array.owned();
    for_each_point(owned.box, [&](const Point& p) {
      if (owned[p] != T(0)) wrong += owned[p] != expected[layout.global(context.rank(), p)];
    });
    CHECK(wrong == 0);
  }
}

TEST_CASE("a batch is applied in its order, or not at all") {
  const Context context(MPI_COMM_WORLD);
  const int ranks = context.ranks();
  Array<double> array(context, Layout::blocks({2, ranks, 1}, {1, ranks, 1}));
  {
    RemoteAccess<double> access(context, array.ref());
    const Point left{0, (context.rank() + 1) % ranks, 0};
    const Point right{1, left[1], 0};
    access.put(std::vector{right, left, right}, std::vector{5.0, 1e16, 6.0});
    access.add(std::vector{right, left, left, left}, std::vector{1.0, 1.0, -1e16, 0.5});
    CHECK_THROWS_WITH_AS(access.put(std::vector{left, Point{2, 0, 0}}, std::vector{9.0, 9.0}),
                         doctest::Contains("(2, 0, 0) lies outside"), InputError);
    CHECK_THROWS_AS(access.add(std::vector{left}, {}), InputError);
  }
  CHECK(array.data()[0] == 0.5);  // 1e16 swallows the 1
  CHECK(array.data()[1] == 7);
}

}  // namespace
}  // namespace halotile
