// The multiply within a rank, and the passes over a rank's matrices that go with it.
#pragma once

#include "solvers/matmul/local/crew.hpp"
#include "solvers/matmul/local/half.hpp"
#include "solvers/matmul/local/method.hpp"

namespace halotile::matmul {

/// C = alpha A B + beta C, where C is stored by rows and nothing is empty.
template <class T>
struct LocalProduct {
  const Factor<T>& a;
  const Factor<T>& b;
  Strided<T> c;
  T alpha;
  T beta;
  const Half* half = nullptr;  ///< if given, the other entries of C may end up as anything
};

/// The crew and `staging` need the room that `local_space` gives.
template <class T>
void multiply_locally(const Crew& crew, const LocalProduct<T>& product, const Method& method, Room staging);

/// matrix = factor matrix. With 0 it is not read.
template <class T>
void scale(const Crew& crew, Strided<T> matrix, T factor);

/// to = from + beta to, however each is stored. With beta = 0, `to` is not read.
template <class T>
void add_to(const Crew& crew, Strided<const T> from, T beta, Strided<T> to);

/// The largest magnitude of any entry or part of one; infinite if any is NaN.
template <class T>
[[nodiscard]] Wrapping<RealOf<T>> largest_entry(const Context& context, Strided<const T> matrix);

}  // namespace halotile::matmul
