// Single passes over a rank's matrices.
#pragma once

#include "solvers/matmul/local/crew.hpp"
#include "solvers/matmul/local/kernels.hpp"

namespace halotile::matmul {

/// matrix = factor matrix. With 0 it is not read.
template <class T>
void scale(const Crew& crew, Strided<T> matrix, T factor);

/// Adds a matrix of T, or of its real part's type, to a target. Each may be stored either way.
template <class From, class T>
void add_to(const Crew& crew, Strided<const From> from, Target<T> to);

/// The largest magnitude of any entry or part of one; infinite if any is NaN.
template <class T>
[[nodiscard]] Wrapping<RealOf<T>> largest_entry(const Context& context, Strided<const T> matrix);

}  // namespace halotile::matmul
