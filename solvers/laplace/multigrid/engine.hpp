#pragma once

#include <memory>
#include <optional>

#include "solvers/laplace/multigrid/conjugate_gradients.hpp"
#include "solvers/laplace/operator/stencil.hpp"

namespace halotile::laplace {

/// What lasts from one solve to the next: conjugate gradients, with floats in the preconditioner as long as they serve.
/// Every call is collective.
class Engine {
 public:
  /// The system must outlive it.
  Engine(const Context& context, const System& system, HaloMode mode);

  [[nodiscard]] const Context& context() const { return *context_; }
  [[nodiscard]] const System& system() const { return *system_; }
  [[nodiscard]] const Stencil<double>& stencil() const { return stencil_; }
  [[nodiscard]] ConjugateGradients& method() { return *method_; }

  /// Changes to doubles and forgets the residual; false if it has them already.
  bool widen();

 private:
  const Context* context_;
  const System* system_;
  HaloMode mode_;
  Stencil<double> stencil_;
  ConjugateGradients::Precision precision_;
  std::unique_ptr<ConjugateGradients> method_;
};

}  // namespace halotile::laplace
