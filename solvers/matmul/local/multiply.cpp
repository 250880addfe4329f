#include "solvers/matmul/local/multiply.hpp"

#include <array>

#include "solvers/matmul/local/passes.hpp"
#include "solvers/matmul/local/strassen.hpp"

namespace halotile::matmul {
namespace {

template <class T>
Dimensions size_of(const LocalProduct<T>& product) {
  return {product.c.rows, product.c.columns, product.a.depth()};
}

// C = beta C + weight A B, for operands that are already in arithmetic K.
template <class T, class K>
void multiply_in(const Crew& crew, const LocalProduct<T>& product, const Factor<K>& a, const Factor<K>& b,
                 const Method& method, Room staging) {
  const Recursion recursion = method.strassen_for(*crew.machine, kTypeOf<T>, size_of(product));
  const Index chunk = (recursion.levels > 0 ? deepest_chunk : chunk_depth)(*crew.machine, sizeof(RealOf<K>));
  const Index depth = std::min(chunk, method.exact_depth_below(recursion.levels));
  const TiledProduct<T, K> whole{
      {{&a}},      {{&b}}, size_of(product), {{{{product.c, product.alpha, product.beta}}}}, round_down(depth, 2),
      product.half};
  if constexpr (!kIsComplex<K>) {
    if (recursion.levels > 0) return multiply_strassen(crew, whole, recursion, staging);
  }
  multiply_tiles(crew, whole);
}

template <class K, class T>
Factor<K> converted(const Crew& crew, const Factor<T>& factor, Part part, Room& room) {
  // One more entry, since 16-bit integers are read in pairs.
  const Strided<K> whole{room.take<K>(factor.extent() * factor.depth() + 1), factor.extent(), factor.depth(),
                         factor.by_rows() ? factor.depth() : factor.extent(), factor.by_rows()};
  const auto convert = product_kernels<T, K>().convert;
  Index position = 0;
  for (const Strided<const T>& strip : factor.strips()) {
    const Strided<const T> from = strip.lines();
    const Strided<K> to = whole.block(0, position, strip.rows, strip.columns).lines();
    crew.share(from.rows, from.columns * Index{sizeof(T)}, [&](Range lines) {
      for (Index l = lines.begin; l < lines.end; ++l) convert(from.at(l, 0), from.columns, part, to.at(l, 0));
    });
    position += strip.columns;
  }
  return Factor<K>(whole.as_const());
}

template <class K, class T>
void multiply_in_passes(const Crew& crew, LocalProduct<T> product, const Method& method, Room staging) {
  const T alpha = product.alpha;
  for (const Pass& pass : method.passes) {
    Room room = staging;
    const Factor<K> a = converted<K>(crew, product.a, pass.a, room);
    const Factor<K> b = converted<K>(crew, product.b, pass.b, room);
    if constexpr (kIsComplex<T>) {
      product.alpha = times(alpha, static_cast<T>(pass.weight));
    } else {
      product.alpha = times(alpha, static_cast<T>(pass.weight.real()));
    }
    multiply_in(crew, product, a, b, method, room);
    product.beta = 1;
  }
}

template <class T>
void gather(const Factor<T>& vector, Range positions, T* out) {
  while (!positions.empty()) {
    const Strided<const T> strip = vector.from(positions.begin).block(0, 0, 1, positions.size());
    const Index step = strip.by_rows ? 1 : strip.stride;
    for (Index p = 0; p < strip.columns; ++p) *out++ = strip.data[p * step];
    positions.begin += strip.columns;
  }
}

// Reads the matrix once, where it lies. Pieces of both vectors stay in the level-1 cache.
template <class T>
void multiply_by_vector(const Crew& crew, const LocalProduct<T>& product) {
  constexpr Index kPiece = 16384 / sizeof(T);
  constexpr Index kGranule = 32;  // whole vectors, so that an entry's arithmetic does not depend on the cuts
  const bool is_column = product.c.columns == 1;
  const Factor<T>& matrix = is_column ? product.a : product.b;
  const Factor<T>& vector = is_column ? product.b : product.a;
  const Strided<T> result = is_column ? product.c : product.c.transposed();
  const auto multiply = vector_kernels<T>().multiply;

  crew.share(ceil_div(result.rows, kGranule), kGranule * matrix.depth() * Index{sizeof(T)}, [&](Range granules) {
    alignas(kCacheLineBytes) std::array<T, kPiece> x;
    alignas(kCacheLineBytes) std::array<T, kPiece> y;
    const Index end = std::min(granules.end * kGranule, result.rows);
    for (Index row = granules.begin * kGranule; row < end; row += kPiece) {
      const Index rows = std::min(kPiece, end - row);
      std::fill_n(y.begin(), rows, T{});
      for (Index position = 0; position < matrix.depth();) {
        const Strided<const T> block = matrix.from(position).block(row, 0, rows, kPiece);
        gather(vector, {position, position + block.columns}, x.data());
        multiply(block, x.data(), y.data());
        position += block.columns;
      }
      for (Index i = 0; i < rows; ++i) {
        T& entry = *result.at(row + i, 0);
        entry = product.alpha * y[i] + (product.beta == 0 ? 0 : product.beta * entry);
      }
    }
  });
}

template <class T>
void multiply_as_is(const Crew& crew, const LocalProduct<T>& product, const Method& method, Room staging) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::min(product.c.rows, product.c.columns) == 1 && !product.b.packed) return multiply_by_vector(crew, product);
  }
  multiply_in(crew, product, product.a, product.b, method, staging);
}

// Each task sums one part of the depth for all of C. The parts are then added in order.
template <class T>
void multiply_in_parts(const Crew& crew, const LocalProduct<T>& product, Index parts, Room staging) {
  const Dimensions size = size_of(product);
  const Strided<T> sums = staging.take_matrix<T>(parts * size.m, size.n, true);
  const auto sum_of = [&](Index part) { return sums.block(part * size.m, 0, size.m, size.n); };
  Crew workers = crew;
  workers.threads = static_cast<int>(std::clamp<Index>(crew.threads_with_room(), 1, crew.threads));
  workers.run_tasks(parts, [&](Index part, int thread) {
    const Range depth = even_share(size.k, parts, part);
    const Factor<T> a = product.a.slice(depth.begin, depth.end);
    const Factor<T> b = product.b.slice(depth.begin, depth.end);
    multiply_as_is<T>(workers.alone(thread), {a, b, sum_of(part), product.alpha, 0, product.half}, {}, {});
  });
  for (Index part = 0; part < parts; ++part)
    add_to(crew, sum_of(part).as_const(), Target<T>{product.c, 1, part == 0 ? product.beta : T{1}});
}

}  // namespace

template <class T>
void multiply_locally(const Crew& crew, const LocalProduct<T>& product, const Method& method, Room staging) {
  if constexpr (std::is_integral_v<T>) {
    method.arithmetic == Arithmetic::kNarrow ? multiply_in_passes<std::int16_t>(crew, product, method, staging)
                                             : multiply_in_passes<double>(crew, product, method, staging);
  } else {
    if constexpr (kIsComplex<T>) {
      if (method.arithmetic == Arithmetic::kReal) return multiply_in_passes<RealOf<T>>(crew, product, method, staging);
    }
    const Dimensions size = size_of(product);
    const Index parts = std::min(depth_parts(size, sizeof(T)), staging.capacity<T>() / (size.m * size.n));
    if (parts > 1 && !product.b.packed && method.strassen_for(*crew.machine, kTypeOf<T>, size).levels == 0) {
      return multiply_in_parts(crew, product, parts, staging);
    }
    multiply_as_is(crew, product, method, staging);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define HALOTILE_INSTANTIATE_MULTIPLY(T) \
  template void multiply_locally(const Crew&, const LocalProduct<T>&, const Method&, Room);
// NOLINTEND(bugprone-macro-parentheses)
HALOTILE_FOR_EACH_ENTRY_TYPE(HALOTILE_INSTANTIATE_MULTIPLY)

}  // namespace halotile::matmul
