// The error of the float64 product, classical or fast, on sampled entries, against sums in long double.
// usage: d NN M N K [fast] [scaled]; with "scaled", A's rows and B's columns are scaled from 1 down to 1e-6.

#include <cmath>
#include <cstdio>

#include "bench/matmul_work.hpp"
#include "halotile/matmul.hpp"

namespace {

using halotile::Array;
using halotile::Context;
using halotile::Index;
using halotile::Point;
namespace matmul = halotile::matmul;

void measure(const Context& context, const bench::Work& work) {
  const double decades = work.has("scaled") ? 6 : 0;
  const auto scales = [&](int count) {
    std::vector<double> factors(count);
    for (int i = 0; i < count; ++i) factors[i] = std::pow(10.0, -decades * i / count);
    return factors;
  };
  const std::vector<double> of_row = scales(work.m);
  const std::vector<double> of_column = scales(work.n);
  const auto a_at = [&](const Point& p) { return bench::entry<double>(2 * (p[1] * work.k + p[0])) * of_row[p[1]]; };
  const auto b_at = [&](const Point& p) {
    return bench::entry<double>(2 * (p[1] * work.n + p[0]) + 1) * of_column[p[0]];
  };

  matmul::Multiplier multiplier(context, {.fast = work.has("fast")});
  const matmul::Plan plan = multiplier.plan({work.m, work.n, work.k});
  Array<double> a(context, plan.a);
  Array<double> b(context, plan.b);
  Array<double> c(context, plan.c);
  a.fill(context, a_at);
  b.fill(context, b_at);
  const double seconds = context.max(multiplier.multiply(matmul::Product<double>{a.ref(), b.ref(), c.ref()}).seconds);

  double largest_error = 0;
  double largest_size = 0;
  double by_entry = 0;
  for (Index sample = 0; sample < 4000; ++sample) {
    const Point at{static_cast<Index>(bench::noise(2 * sample) * work.n),
                   static_cast<Index>(bench::noise(2 * sample + 1) * work.m), 0};
    if (!c.box().contains(at)) continue;
    long double sum = 0;
    double size = 0;  // the entry of |A| |B|
    for (Index p = 0; p < work.k; ++p) {
      const long double term = static_cast<long double>(a_at({p, at[1], 0})) * b_at({at[0], p, 0});
      sum += term;
      size += std::abs(static_cast<double>(term));
    }
    const double error = std::abs(static_cast<double>(c.owned()[at] - sum));
    largest_error = std::max(largest_error, error);
    largest_size = std::max(largest_size, size);
    by_entry = std::max(by_entry, error / size);
  }
  const double by_norm = context.max(largest_error) / context.max(largest_size);
  by_entry = context.max(by_entry);
  if (context.rank() == 0) std::printf("seconds=%.6f by_norm=%.2g by_entry=%.2g\n", seconds, by_norm, by_entry);
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  measure(Context(MPI_COMM_WORLD), bench::Work(argc, argv));
  MPI_Finalize();
}
