#pragma once

#include <memory>
#include <optional>

#include "halotile/array.hpp"
#include "solvers/laplace/operator/apply.hpp"
#include "solvers/laplace/operator/network.hpp"

namespace halotile::laplace {

/// Flexible conjugate gradients, preconditioned by multigrid. Every call is collective.
///
/// Only u need be double: the direction, the residual and the preconditioner can be floats, which halves their memory
/// traffic, as long as the caller sets the residual anew from u each time the steps have shrunk 10,000 times.
class ConjugateGradients {
 public:
  enum class Precision : std::uint8_t { kSingle, kDouble };

  struct Step {
    double largest_change = 0;
    Extremes values;  ///< of the unknown nodes, after it
  };

  /// The system and its stencil must outlive the result.
  [[nodiscard]] static std::unique_ptr<ConjugateGradients> make(const Context& context, const System& system,
                                                                const Stencil<double>& stencil, Precision precision,
                                                                HaloMode mode);
  virtual ~ConjugateGradients() = default;

  /// Computes b - A u and returns its 2-norm, for which `guess` is the size to expect. u's halo is filled.
  virtual double set_residual(const Array<double>& u, double guess) = 0;
  /// Makes the next step independent of the last.
  virtual void restart() = 0;
  /// Adds the next step to `u`. Without one, the precision cannot resolve the problem, and u is as it was.
  virtual std::optional<Step> step(Array<double>& u) = 0;
  /// Takes the last step out of the residual, and returns its 2-norm.
  virtual double update_residual() = 0;
};

}  // namespace halotile::laplace
