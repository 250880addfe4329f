#include "solvers/matmul/local/passes.hpp"

#include <span>
#include <vector>

namespace halotile::matmul {

template <class T>
void scale(const Crew& crew, Strided<T> matrix, T factor) {
  if (factor == T{1}) return;
  const Strided<T> lines = matrix.lines();
  crew.share(lines.rows, lines.columns * Index{sizeof(T)}, [&](Range part) {
    for (Index l = part.begin; l < part.end; ++l) {
      const std::span<T> line(lines.at(l, 0), lines.columns);
      if (factor == T{}) {
        std::ranges::fill(line, T{});
      } else {
        for (T& entry : line) entry = times(factor, entry);
      }
    }
  });
}

template <class From, class T>
void add_to(const Crew& crew, Strided<const From> from, Target<T> to) {
  if (!to.block.by_rows) return add_to<From, T>(crew, from.transposed(), {to.block.transposed(), to.weight, to.beta});
  crew.share(to.block.rows, to.block.columns * Index{sizeof(T)}, [&](Range rows) {
    const auto [c, weight, beta] = to;
    const Index step = from.by_rows ? 1 : from.stride;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const From* in = from.at(i, 0);
      T* out = c.at(i, 0);
      for (Index j = 0; j < c.columns; ++j) {
        const T term = weight == T{1} ? in[j * step] : times<T>(weight, in[j * step]);
        out[j] = beta == T{} ? term : plus(term, beta == T{1} ? out[j] : times(beta, out[j]));
      }
    }
  });
}

template <class T>
Wrapping<RealOf<T>> largest_entry(const Context& context, Strided<const T> matrix) {
  const auto largest = vector_kernels<RealOf<T>>().largest;
  const Strided<const T> lines = matrix.lines();
  const Index parts = lines.columns * (kIsComplex<T> ? 2 : 1);
  std::vector<Wrapping<RealOf<T>>> of_thread(context.threads());
  const auto scan = [&](Range part, int thread) {
    Wrapping<RealOf<T>> most = 0;
    for (Index l = part.begin; l < part.end; ++l) {
      most = std::max(most, largest(reinterpret_cast<const RealOf<T>*>(lines.at(l, 0)), parts));
    }
    of_thread[thread] = most;
  };
  if (parts > 0) context.parallel_for(lines.rows, scan, 8192 / parts);
  return std::ranges::max(of_thread);
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define HALOTILE_INSTANTIATE_PASSES(T)                            \
  template void scale(const Crew&, Strided<T>, T);                \
  template void add_to(const Crew&, Strided<const T>, Target<T>); \
  template Wrapping<RealOf<T>> largest_entry(const Context&, Strided<const T>);
// NOLINTEND(bugprone-macro-parentheses)
HALOTILE_FOR_EACH_ENTRY_TYPE(HALOTILE_INSTANTIATE_PASSES)
template void add_to(const Crew&, Strided<const float>, Target<std::complex<float>>);
template void add_to(const Crew&, Strided<const double>, Target<std::complex<double>>);

}  // namespace halotile::matmul
