#pragma once

// The SIMD loops that apply the operator, each fused with what follows it. They work on boxes of owned nodes that start
// at a chunk, read one node beyond them, and may write zeros up to a vector past the end of a row.

#include <array>
#include <limits>
#include <variant>

#include "halotile/view.hpp"
#include "solvers/laplace/operator/stencil.hpp"
#include "src/comm/exact_sum.hpp"

namespace halotile::laplace {

/// residual = (rhs or, without one, residual) - factor * A v, in double precision; rounded = scale * residual.
template <class V, class T>
struct UpdateResidual {
  const Stencil<double>* stencil;
  const RowTable<double>* rhs;
  double factor;
  View<const V> v;
  View<double> residual;
  double scale;
  View<T> rounded;
  ExactSum* squares;  ///< of scale * residual
};

/// sums[i] = the sum over the box's rows of (rhs - A u) at its i-th x. `sums` has room for whole chunks.
template <class T>
struct SumResidualRows {
  const Stencil<T>* stencil;
  View<const T> rhs;
  View<const T> u;
  T* sums;
};

/// Adds to z.r, z.Az and p.Az.
template <class T>
struct AddProducts {
  const Stencil<T>* stencil;
  View<const T> z;
  View<const T> r;
  View<const T> p;
  std::array<ExactSum, 3>* sums;
};

/// The least and the greatest of some values.
struct Extremes {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(const Extremes& other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
  [[nodiscard]] double size() const { return std::max({-low, high, 0.0}); }
};

/// p = z + beta p; u += alpha p. The extremes are those of the unknown nodes.
template <class T>
struct TakeStep {
  const Stencil<double>* stencil;
  View<const T> z;
  double beta;
  View<T> p;
  double alpha;
  View<double> u;
  Extremes* of_p;
  Extremes* of_u;
};

using Loop = std::variant<UpdateResidual<double, double>, UpdateResidual<double, float>, UpdateResidual<float, float>,
                          SumResidualRows<float>, SumResidualRows<double>, AddProducts<float>, AddProducts<double>,
                          TakeStep<float>, TakeStep<double>>;

void run_loop(const Loop& loop, const Box& box);

/// Gives each thread boxes of owned nodes that suit `run_loop`, with denormals flushed.
void share_chunks(const Context& context, const Box& owned, const std::function<void(const Box&, int thread)>& work);

}  // namespace halotile::laplace
