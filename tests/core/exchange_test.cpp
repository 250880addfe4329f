#include "src/array/exchange.hpp"

#include <doctest/doctest.h>

#include "halotile/redistribute.hpp"
#include "tests/support/random.hpp"

namespace halotile {
namespace {

Index label(const Point& p) { return 1 + p[0] + 1000 * p[1] + 1000000 * p[2]; }

}  // namespace

TEST_CASE("a halo of any depth holds its owners' values, in both modes") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  testing::Random random(2);
  for (int trial = 0; trial < 24; ++trial) {
    const Point shape = random.point(1, 7);
    const Point halo = random.point(0, 4);
    const AxisFlags periodic{random.flip(), random.flip(), random.flip()};
    Array<Index> array(context, random.layout(shape, context.ranks(), false), halo);
    Exchange exchange(context, plan_halo(context.rank(), array.layout(), halo, periodic), sizeof(Index),
                      trial % 4 == 0 ? HaloMode::kOneSided : HaloMode::kNonblocking);
    for (const Index round : {1, 2}) {
      array.fill(context, [&](const Point& p) { return round * label(p); });
      exchange.run(array);
      Index wrong = 0;
      for_each_point(array.with_halo().box, [&](const Point& p) {
        Point owner = p;
        for (int a = 0; a < kAxes; ++a) owner[a] = periodic[a] ? wrap(p[a], shape[a]) : p[a];
        const Index expected = Box::of_shape(shape).contains(owner) ? round * label(owner) : 0;
        if (array.with_halo()[p] != expected) ++wrong;
      });
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("a transposed window of any layout arrives in any other") {
  const Context context(MPI_COMM_WORLD, {.threads = 2});
  testing::Random random(3);
  for (int trial = 0; trial < 24; ++trial) {
    const Point shape = trial == 0 ? Point{300, 270, 1} : random.point(1, 12);
    Array<Index> source(context, random.layout(shape, context.ranks(), true));
    source.fill(context, label);
    Box window = Box::of_shape(shape);
    for (int a = 0; a < kAxes; ++a) window[a].begin = random.between(0, shape[a] / 2);
    const bool transpose = random.flip();
    const auto from = transpose ? source.cref().window(window).transposed() : source.cref().window(window);

    Array<Index> target(context, random.layout(from.layout.shape(), context.ranks(), true));
    redistribute(context, from, target.ref());
    Index wrong = 0;
    for_each_point(target.box(), [&](const Point& p) {
      Point entry = target.layout().global(context.rank(), p);
      if (transpose) std::swap(entry[0], entry[1]);
      if (target.owned()[p] != label(entry) + label(window.origin()) - 1) ++wrong;
    });
    CHECK(wrong == 0);
  }
}

}  // namespace halotile
