#include "solvers/laplace/multigrid/conjugate_gradients.hpp"

#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include "solvers/laplace/multigrid/hierarchy.hpp"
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
        direction_(context, system.grid.layout, system.grid.halo(1)),
        halo_(context, plan_halo(context.rank(), system.grid.layout, system.grid.halo(1), system.grid.periodic),
              sizeof(T), mode) {}

  double set_residual(const Array<double>& u, double guess) override {
    const auto set = [&](double expected_norm) {
      scale_ = scale_for(expected_norm);
      return norm_after(SetResidual<T>{stencil_, &system_->rhs, u.owned(), scale_, finest_->rhs(), nullptr});
    };
    constexpr double kNearEnough = 1e5;
    const double norm = set(guess);
    const bool badly_scaled = norm > 0 && (norm * scale_ > kNearEnough || norm * scale_ < 1 / kNearEnough);
    return badly_scaled ? set(norm) : norm;
  }

  void restart() override { curvature_ = 0; }

  std::optional<Step> step(Array<double>& u) override {
    const auto [z, products] = precondition();
    const auto [z_r, z_az, p_r, p_az] = products;
    // A good preconditioner makes these two nearly equal. Rounding noise on strong links inflates the second.
    constexpr double kLeastAgreement = std::is_same_v<T, float> ? 0.1 : 0;
    if (!(z_r > kLeastAgreement * z_az && z_az > 0 && std::isfinite(z_r))) return std::nullopt;

    // The best step in the plane of z and the last direction p. In exact arithmetic p.r would be zero.
    const double determinant = z_az * curvature_ - p_az * p_az;
    const double along_z = z_r * curvature_ - p_r * p_az;
    const bool in_plane = determinant > 0.01 * z_az * curvature_ && along_z > 0.1 * z_r * curvature_;
    const double beta = in_plane ? (p_r * z_az - z_r * p_az) / along_z : 0;
    curvature_ = z_az + beta * (2 * p_az + beta * curvature_);
    length_ = (z_r + beta * p_r) / curvature_;
    return advance(z, beta, u);
  }

  double update_residual() override {
    halo_.run(direction_);
    const double rescale = scale_for(norm_) / scale_;
    scale_ *= rescale;
    return norm_after(
        UpdateResidual<T>{&finest_->stencil(), length_, direction_.owned(), rescale, finest_->rhs(), nullptr});
  }

 private:
  // z and its products, as AddProducts lists them.
  std::pair<View<const T>, std::array<double, 4>> precondition() {
    const auto timer = context_->time("multigrid cycle");
    ThreadSums<4> sums(*context_);
    const View<const T> z = finest_->solve_then([&](const Box& box, const View<T>& values, int thread) {
      run_loop(AddProducts<T>{&finest_->stencil(), values, finest_->rhs(), direction_.owned(), &sums.of(thread)}, box);
    });
    return {z, sums.totals()};
  }

  Step advance(const View<const T>& z, double beta, Array<double>& u) {
    const auto timer = context_->time("step");
    const double alpha = length_ / scale_;
    std::vector<Extremes> of_direction(context_->threads());
    std::vector<Extremes> of_u(context_->threads());
    share_chunks(*context_, u.box(), [&](const Box& box, int thread) {
      Extremes direction;
      Extremes values;
      run_loop(TakeStep<T>{stencil_, z, beta, direction_.owned(), alpha, u.owned(), &direction, &values}, box);
      of_direction[thread] = direction;
      of_u[thread] = values;
    });
    return {alpha * extremes_over_ranks(*context_, of_direction).size(), extremes_over_ranks(*context_, of_u)};
  }

  template <class ResidualLoop>
  double norm_after(const ResidualLoop& loop) {
    const auto timer = context_->time("residual");
    ThreadSums<1> squares(*context_);
    share_chunks(*context_, direction_.box(), [&](const Box& box, int thread) {
      ResidualLoop own = loop;
      own.squares = &squares.of(thread);
      run_loop(own, box);
    });
    return norm_ = std::sqrt(squares.totals()[0]) / scale_;
  }

  const Context* context_;
  const System* system_;
  const Stencil<double>* stencil_;
  std::unique_ptr<LatticeLevel<T>> finest_;
  Array<T> direction_;
  Exchange halo_;
  double norm_ = 0;
  double scale_ = 1;      // of the stored residual: it keeps its norm near 1, and so within the range of a float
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
