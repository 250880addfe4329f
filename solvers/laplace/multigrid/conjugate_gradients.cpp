#include "solvers/laplace/multigrid/conjugate_gradients.hpp"

#include <cmath>
#include <type_traits>
#include <vector>

#include "solvers/laplace/multigrid/hierarchy.hpp"
#include "solvers/laplace/multigrid/knob.hpp"
#include "solvers/laplace/operator/residual.hpp"

namespace halotile::laplace {
namespace {

template <class T>
class InPrecision final : public ConjugateGradients {
 public:
  InPrecision(const Context& context, const System& system, const Stencil<double>& stencil, HaloMode mode)
      : context_(&context),
        system_(&system),
        stencil_(&stencil),
        finest_(build_levels<T>(context, system, mode)),
        residual_(context, system.grid.layout, system.grid.halo(1)),
        direction_(context, system.grid.layout, system.grid.halo(1)),
        halo_(context, plan_halo(context.rank(), system.grid.layout, system.grid.halo(1), system.grid.periodic),
              sizeof(T), mode) {}

  double set_residual(const Array<double>& u, double guess) override {
    constexpr double kNearEnough = 1e5;
    const double norm = subtract(&system_->rhs, 1, u, guess);
    const bool badly_scaled = norm > 0 && (norm * scale_ > kNearEnough || norm * scale_ < 1 / kNearEnough);
    return badly_scaled ? subtract(&system_->rhs, 1, u, norm) : norm;
  }

  void restart() override { curvature_ = 0; }

  std::optional<Step> step(Array<double>& u) override {
    const auto [z, slope, own_curvature, coupling] = precondition();
    // A good preconditioner makes these two nearly equal. Rounding noise on strong links inflates the second.
    const double least_agreement = std::is_same_v<T, float> ? knob("AGREE", 0.1) : 0;
    if (!(slope > least_agreement * own_curvature && own_curvature > 0 && std::isfinite(slope))) return std::nullopt;
    const double beta =
        curvature_ > 0 && coupling * coupling < 0.99 * curvature_ * own_curvature ? -coupling / curvature_ : 0;
    curvature_ = own_curvature + beta * coupling;
    length_ = slope / curvature_ / scale_;
    return advance(z, beta, u);
  }

  double update_residual() override {
    halo_.run(direction_);
    return subtract(nullptr, length_, direction_, norm_);
  }

 private:
  struct Preconditioned {
    View<const T> z;
    double z_r;
    double z_az;
    double p_az;
  };

  Preconditioned precondition() {
    const auto timer = context_->time("multigrid cycle");
    ThreadSums<3> sums(*context_);
    const View<const T> z = finest_->solve_then([&](const Box& box, const View<T>& values, int thread) {
      run_loop(AddProducts<T>{&finest_->stencil(), values, finest_->rhs(), direction_.owned(), &sums.of(thread)}, box);
    });
    const auto [z_r, z_az, p_az] = sums.totals();
    return {z, z_r, z_az, p_az};
  }

  Step advance(const View<const T>& z, double beta, Array<double>& u) {
    const auto timer = context_->time("step");
    std::vector<Extremes> of_direction(context_->threads());
    std::vector<Extremes> of_u(context_->threads());
    share_chunks(*context_, u.box(), [&](const Box& box, int thread) {
      Extremes direction;
      Extremes values;
      run_loop(TakeStep<T>{stencil_, z, beta, direction_.owned(), length_, u.owned(), &direction, &values}, box);
      of_direction[thread] = direction;
      of_u[thread] = values;
    });
    return {length_ * extremes_over_ranks(*context_, of_direction).size(), extremes_over_ranks(*context_, of_u)};
  }

  // The preconditioner gets the residual scaled to a norm near 1, so that nothing leaves the range of a float.
  template <class V>
  double subtract(const RowTable<double>* rhs, double factor, const Array<V>& v, double expected_norm) {
    const auto timer = context_->time("residual");
    scale_ = scale_for(expected_norm);
    ThreadSums<1> squares(*context_);
    share_chunks(*context_, v.box(), [&](const Box& box, int thread) {
      run_loop(UpdateResidual<V, T>{stencil_, rhs, factor, v.owned(), residual_.owned(), scale_, finest_->rhs(),
                                    squares.of(thread).data()},
               box);
    });
    return norm_ = std::sqrt(squares.totals()[0]) / scale_;
  }

  const Context* context_;
  const System* system_;
  const Stencil<double>* stencil_;
  std::unique_ptr<LatticeLevel<T>> finest_;
  Array<double> residual_;
  Array<T> direction_;
  Exchange halo_;
  double norm_ = 0;
  double scale_ = 1;
  double curvature_ = 0;  // p.Ap, or 0 before the first step
  double length_ = 0;     // of the last step
};

}  // namespace

std::unique_ptr<ConjugateGradients> ConjugateGradients::make(const Context& context, const System& system,
                                                             const Stencil<double>& stencil, Precision precision,
                                                             HaloMode mode) {
  const auto timer = context.time("multigrid set-up");
  if (precision == Precision::kSingle) return std::make_unique<InPrecision<float>>(context, system, stencil, mode);
  return std::make_unique<InPrecision<double>>(context, system, stencil, mode);
}

}  // namespace halotile::laplace
