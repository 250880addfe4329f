#pragma once

// The SIMD loops that apply the operator, each fused with what follows it. They work on boxes of owned nodes that are
// cut at multiples of kNodeGranule. They load aligned vectors beside those, and may write zeros up to a vector past the
// end of a row, so the views must be those of Arrays with a halo.

#include <array>
#include <limits>
#include <variant>

#include "halotile/view.hpp"
#include "solvers/laplace/operator/stencil.hpp"
#include "src/comm/exact_sum.hpp"

namespace halotile::laplace {

/// residual = scale * (rhs - A u), computed in double precision.
template <class T>
struct SetResidual {
  const Stencil<double>* stencil;
  const RowTable<double>* rhs;
  View<const double> u;
  double scale;
  View<T> residual;
  std::array<ExactSum, 1>* squares;  ///< of the residual
};

/// residual = scale * (residual - length * A p).
template <class T>
struct UpdateResidual {
  const Stencil<T>* stencil;
  double length;
  View<const T> p;
  double scale;
  View<T> residual;
  std::array<ExactSum, 1>* squares;  ///< of the residual
};

/// Sums rhs - A u over each coarse node's children: times `scale` over blocks of `factor` nodes or, if there are
/// `parents`, added to the entry of `coarse` that each node names (none, if it is negative).
template <class T>
struct RestrictResidual {
  const Stencil<T>* stencil;
  View<const T> rhs;
  View<const T> u;
  Point factor;
  T scale;
  View<const std::int32_t> parents;
  View<T> coarse;
};

/// Adds to z.r, z.Az, p.r and p.Az.
template <class T>
struct AddProducts {
  const Stencil<T>* stencil;
  View<const T> z;
  View<const T> r;
  View<const T> p;
  std::array<ExactSum, 4>* sums;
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

using Loop = std::variant<SetResidual<float>, SetResidual<double>, UpdateResidual<float>, UpdateResidual<double>,
                          RestrictResidual<float>, RestrictResidual<double>, AddProducts<float>, AddProducts<double>,
                          TakeStep<float>, TakeStep<double>>;

void run_loop(const Loop& loop, const Box& box);

/// Gives each thread boxes of owned nodes that suit `run_loop`, with denormals flushed.
void share_chunks(const Context& context, const Box& owned, const std::function<void(const Box&, int thread)>& work);

}  // namespace halotile::laplace
