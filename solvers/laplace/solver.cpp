// Ties a discrete problem to the iterative methods.

#include <cmath>
#include <optional>
#include <type_traits>

#include "halotile/error.hpp"
#include "halotile/laplace.hpp"
#include "halotile/redistribute.hpp"
#include "solvers/laplace/jacobi/jacobi.hpp"
#include "solvers/laplace/multigrid/multigrid.hpp"
#include "solvers/laplace/operator/residual.hpp"
#include "solvers/laplace/problem/decomposition.hpp"
#include "solvers/laplace/problem/floating.hpp"
#include "solvers/laplace/problem/flows.hpp"
#include "solvers/laplace/problem/results.hpp"

namespace halotile::laplace {

class Solver::State {
 public:
  State(const Context& context, Model model, Options options)
      : context_(context),
        model_(std::move(model)),
        options_(std::move(options)),
        grid_(decompose(model_.mesh, options_, context.ranks())),
        owned_(grid_.layout.box(context.rank())) {
    const Index depth = options_.method == Method::kJacobi ? jacobi_depth(grid_, options_) : 1;
    context.collectively([&] { u_ = Array<double>(context, grid_.layout, grid_.halo(depth)); });
    const Scene scene(context, model_, grid_);
    discrete_.emplace(scene);
    context.collectively([&] { set_first_guess(scene, discrete_->system.unknown, u_.owned()); });
    // A floating piece's offset is arbitrary, and must not count in the range of u.
    remove_means(context, discrete_->materials, discrete_->floating, u_.owned());
    load(scene);
    if (!options_.weight && discrete_->floating.total() > 0) options_.weight = kFloatingWeight;
  }

  Report solve(const Monitor& monitor) {
    const auto timer = context_.time("solve");
    make_finite();
    if (!loaded_) reload();
    Hooks hooks;
    hooks.flows_balance = [&] { return flows_balance(solved()); };
    if (monitor) hooks.monitor = [&](const Progress& progress) { return ask(monitor, progress); };
    const Ending ending = options_.method == Method::kJacobi
                              ? solve_by_jacobi(context_, discrete_->system, u_, options_, course_, hooks)
                              : multigrid().solve(u_, options_, course_, hooks);
    // An unfinished u stays as it is, so that the iteration can go on from it bit for bit.
    if (ending.outcome == Outcome::kConverged) {
      remove_means(context_, discrete_->materials, discrete_->floating, u_.owned());
    }
    return {ending.outcome, course_.iterations, ending.change, ending.residual, ending.error_estimate};
  }

  void complete(Report& report) {
    if (options_.method != Method::kJacobi) return;
    const System& system = discrete_->system;
    report = from_solution([&](const Solved&) {
      Report measured = report;
      if (std::isnan(report.residual)) {
        measured.residual = relative_residual(context_, Stencil<double>(context_, system, 1), system.rhs, u_);
      }
      if (std::isnan(report.error_estimate) && report.converged() && options_.stop != Stop::kCount) {
        measured.error_estimate = Multigrid(context_, system, options_.halo).error_of(u_);
      }
      return measured;
    });
  }

  void release_work_space() { multigrid_.reset(); }

  // `choose` names the rule.
  void set_drive(const std::function<Label(const Model&)>& choose, const Function& drive) {
    context_.collectively([&] { model_.set_drive(choose(model_), drive); });
    make_finite();
    course_ = {};
    reload();
  }

  // u's own storage serves: on a periodic axis, the halo holds the repeated nodes.
  ArrayRef<const double> solution() {
    if (!shows_holes_) set_holes(kNan);
    shows_holes_ = true;
    if (grid_.periodic != AxisFlags{}) fill_halo(context_, grid_, u_);
    return {resized(grid_.layout, model_.mesh.grid().node_shape()), context_.rank(), u_.data(), u_.strides()};
  }

  // Calls `derive(solved)`, and leaves what `solution` has shown as it was.
  template <class Derive>
  std::invoke_result_t<Derive&, Solved> from_solution(const Derive& derive) {
    const auto timer = context_.time("results");
    const bool showed_holes = shows_holes_;
    make_finite();
    if (!loaded_) reload();
    auto derived = derive(solved());
    if (showed_holes) solution();
    return derived;
  }

  void resume(const ArrayRef<const double>& u, Course course) {
    context_.collectively([&] {
      if (u.layout.shape() != model_.mesh.grid().node_shape()) throw InputError("the saved u is of another grid");
      if (course.iterations < 0) throw InputError("the saved count of iterations is negative");
    });
    Array<double> saved;
    context_.collectively([&] { saved = Array<double>(context_, grid_.layout); });
    redistribute(context_, u.window(Box::of_shape(model_.mesh.nodes())), saved.ref());
    context_.collectively([&] {
      for_each_unknown_run([&](Range x, Index y, Index z) {
        for (Index i = x.begin; i < x.end; ++i) {
          if (!std::isfinite(saved.owned()(i, y, z)))
            refuse("the saved u", "it is not finite at " + model_.mesh.describe({{i, y, z}}));
        }
      });
    });
    for_each_unknown_run([&](Range x, Index y, Index z) {
      std::copy_n(saved.owned().at(x.begin, y, z), x.size(), u_.owned().at(x.begin, y, z));
    });
    course_ = std::move(course);
  }

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Course& course() const { return course_; }
  [[nodiscard]] const NodeGrid& grid() const { return grid_; }

 private:
  void load(const Scene& scene) {
    context_.collectively([&] { discrete_->fixed.impose(scene, u_.owned()); });
    fill_halo(context_, grid_, u_);
    discrete_->load(scene, u_.with_halo());
    loaded_ = true;
  }

  void reload() {
    const auto timer = context_.time("build");
    loaded_ = false;
    const Scene scene(context_, model_, grid_);
    discrete_->renew_surfaces(scene);
    load(scene);
  }

  Multigrid& multigrid() {
    if (!multigrid_) multigrid_.emplace(context_, discrete_->system, options_.halo);
    return *multigrid_;
  }

  Next ask(const Monitor& monitor, const Progress& progress) {
    const bool stop = monitor(progress) == Next::kStop;
    make_finite();
    return context_.any(stop) ? Next::kStop : Next::kContinue;
  }

  Solved solved() {
    fill_halo(context_, grid_, u_);
    return {context_, model_, *discrete_, owned_, u_.with_halo()};
  }

  template <class Visit>
  void for_each_unknown_run(const Visit& visit) const {
    for_each_row(context_, owned_, [&](Index y, Index z, int /*thread*/) {
      for_each_run(row_of(discrete_->system.unknown, y, z).span(owned_[0]), owned_[0].begin,
                   [&](Range x) { visit(x, y, z); });
    });
  }

  // Sets the nodes that are neither fixed nor touch a conducting cell.
  void set_holes(double value) {
    if (!discrete_->materials.has_holes) return;
    for_each_row(context_, owned_, [&](Index y, Index z, int /*thread*/) {
      const auto unknown = row_of(discrete_->system.unknown, y, z);
      const auto holders = row_of(discrete_->fixed.holders, y, z);
      const auto u = row_of(u_.owned(), y, z);
      for (Index x = owned_[0].begin; x < owned_[0].end; ++x) u[x] = (unknown[x] | holders[x]) == 0 ? value : u[x];
    });
  }

  void make_finite() {
    if (!std::exchange(shows_holes_, false) || !discrete_->materials.has_holes) return;
    set_holes(0);
    fill_halo(context_, grid_, u_);
  }

  const Context& context_;
  Model model_;
  Options options_;
  NodeGrid grid_;
  Box owned_;
  Array<double> u_;
  bool shows_holes_ = false;  // whether u has NaN in its holes, as the caller sees it; the methods need zeros
  std::optional<Discretisation> discrete_;
  bool loaded_ = false;  // false while the latest sources and values are ones that were refused
  std::optional<Multigrid> multigrid_;
  Course course_;
};

Solver::Solver(const Context& context, const Problem& problem, Options options) {
  const auto timer = context.time("build");
  std::optional<Model> model;
  context.collectively([&] { check_options(options, model.emplace(problem).mesh, context.ranks()); });
  state_ = std::make_unique<State>(context, std::move(*model), std::move(options));
}

Solver::Solver(Solver&& other) noexcept = default;
Solver& Solver::operator=(Solver&& other) noexcept = default;
Solver::~Solver() = default;

Report Solver::solve(const Monitor& monitor) { return state_->solve(monitor); }

void Solver::complete(Report& report) { state_->complete(report); }

void Solver::release_work_space() { state_->release_work_space(); }

void Solver::set_source(const Function& source) {
  state_->set_drive([](const Model&) { return Label{0}; }, source);
}

void Solver::set_value(std::string_view section, const Function& value) {
  state_->set_drive([&](const Model& model) { return model.label_of(section); }, value);
}

ArrayRef<const double> Solver::solution() { return state_->solution(); }
Results Solver::results() { return state_->from_solution(results_of); }

Array<double> Solver::flux(int axis) {
  state_->context().collectively([&] {
    if (axis < 0 || axis >= state_->grid().dimensions)
      throw InputError("the flux was asked along an axis that the grid lacks");
  });
  return state_->from_solution([&](const Solved& solved) { return flux_array(solved, axis); });
}

Array<double> Solver::conductivity() const { return state_->from_solution(conductivity_array); }
Array<double> Solver::regions() const { return state_->from_solution(region_array); }
Index Solver::iterations() const { return state_->course().iterations; }
const std::vector<Measurement>& Solver::history() const { return state_->course().history; }
std::uint64_t Solver::fingerprint() const { return state_->from_solution(fingerprint_of); }

void Solver::resume(const ArrayRef<const double>& u, Index iterations, std::vector<Measurement> history) {
  state_->resume(u, {iterations, std::move(history)});
}

ProcessGrid Solver::process_grid() const { return state_->grid().layout.grid(); }

}  // namespace halotile::laplace
