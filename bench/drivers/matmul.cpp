// Times the product on operands in its plan's layouts.
// Words: fast; gram (B is A); genotypes (integers up to 2 instead of 99); an algorithm's name; avx2 (instead of the
// best instruction set); phases (lists the timers).

#include "halotile/matmul.hpp"

#include <cstdio>

#include "bench/matmul_work.hpp"

namespace {

using halotile::Array;
using halotile::Context;
using halotile::Point;
namespace matmul = halotile::matmul;

template <class T>
Array<T> operand(const Context& context, const halotile::Layout& layout, int integers) {
  Array<T> array(context, layout);
  array.fill(context, [&](const Point& p) {
    const std::uint64_t index = p[1] * layout.columns() + p[0];
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(bench::noise(index) * integers);
    } else {
      return bench::entry<T>(index);
    }
  });
  return array;
}

matmul::Options options_of(const bench::Work& work) {
  matmul::Options options{.fast = work.has("fast")};
  for (int number = 0; number <= static_cast<int>(matmul::Algorithm::k1d); ++number) {
    const auto algorithm = static_cast<matmul::Algorithm>(number);
    if (work.has(std::string(name_of(algorithm)))) options.algorithm = algorithm;
  }
  return options;
}

template <class T>
void time_product(const Context& context, const bench::Work& work) {
  const auto op = [](char letter) { return matmul::Op{letter != 'N', letter == 'C'}; };
  const matmul::Problem problem{work.m,          work.n,          work.k,          matmul::kTypeOf<T>,
                                op(work.ops[0]), op(work.ops[1]), work.has("gram")};
  matmul::Multiplier multiplier(context, options_of(work));
  const matmul::Plan plan = multiplier.plan(problem);
  const int integers = work.has("genotypes") ? 3 : 100;
  const Array<T> a = operand<T>(context, plan.a, integers);
  const Array<T> b = problem.b_is_a ? Array<T>() : operand<T>(context, plan.b, integers);
  Array<T> c(context, plan.c);
  const matmul::Product<T> product{a.ref(), b.ref(), c.ref(), 1, 0, problem.op_a, problem.op_b, problem.b_is_a};

  matmul::Report report;
  double total = 0;
  const auto call = [&] {
    report = multiplier.multiply(product);
    total += report.seconds;
  };
  const double seconds = work.seconds(call, [&] { context.barrier(); });
  const double waiting = context.max(context.profile().seconds("wait for messages") / total);
  const double moving = context.max(context.profile().seconds("move messages") / total);
  if (context.rank() != 0) return;
  std::printf("seconds=%.9f algorithm=%s grid=%dx%dx%d waiting=%.4f moving=%.4f\n", seconds,
              std::string(name_of(report.algorithm)).c_str(), report.grid.rows, report.grid.columns, report.grid.layers,
              waiting, moving);
  if (work.has("phases")) {
    for (const auto& phase : context.profile().phases()) {
      std::fprintf(stderr, "%5.1f%% %s\n", 100 * phase.seconds / total, std::string(phase.name).c_str());
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  {
    const bench::Work work(argc, argv);
    const Context context(MPI_COMM_WORLD, {.simd = work.has("avx2") ? "avx2" : ""});
    if (work.type == 's') time_product<float>(context, work);
    if (work.type == 'd') time_product<double>(context, work);
    if (work.type == 'c') time_product<std::complex<float>>(context, work);
    if (work.type == 'z') time_product<std::complex<double>>(context, work);
    if (work.type == 'i') time_product<std::int64_t>(context, work);
  }
  MPI_Finalize();
}
