#include "solvers/laplace/jacobi/iterate.hpp"

#include <algorithm>
#include <utility>

#include "solvers/laplace/jacobi/jacobi.hpp"
#include "solvers/laplace/operator/residual.hpp"
#include "solvers/laplace/operator/row_exchange.hpp"

namespace halotile::laplace {
namespace {

// A copy of u costs a few sweeps, and going back at most these.
constexpr Index kSweepsBetweenCopies = 512;

void copy_nodes(const Context& context, const View<const double>& from, const View<double>& to) {
  const Box& box = from.box;
  const auto copy_rows = [&](Range rows, int /*thread*/) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Point first{box[0].begin, box[1].begin + row % box[1].size(), box[2].begin + row / box[1].size()};
      std::copy_n(&from[first], box[0].size(), &to[first]);
    }
  };
  context.parallel_for(box.empty() ? 0 : box[1].size() * box[2].size(), copy_rows, rows_worth_a_thread(box[0].size()));
}

Array<double> allocate(const Context& context, const Layout& layout, const Point& halo) {
  Array<double> array;
  context.collectively([&] { array = Array<double>(context, layout, halo); });
  return array;
}

}  // namespace

Index best_block(const NodeGrid& grid) {
  if (grid.dimensions == 2) return 64;
  // A grid that stays in cache saves no traffic with a long block, and its threads trade more planes.
  constexpr Index kNodesInCache = Index{1} << 19;
  return product(grid.layout.shape()) <= kNodesInCache ? 8 : 32;
}

Iterate::Iterate(const Context& context, const System& system, const Options& options, Array<double>& u, Index& sweeps)
    : context_(&context),
      system_(&system),
      halo_mode_(options.halo),
      u_(&u),
      sweeps_(&sweeps),
      depth_(jacobi_depth(system.grid, options)),
      weights_(options.halo_depth > 0 ? depth_ : best_block(system.grid), options.weight.value_or(1)),
      stencil_(context, system, depth_),
      rhs_(with_halo(context, system.rhs, system.grid, system.grid.halo(depth_))),
      sweeper_(context, stencil_, depth_, options.halo) {
  const Point halo = system.grid.halo(depth_);
  if (u.halo() != halo) {
    Array<double> deeper = allocate(context, u.layout(), halo);
    copy_nodes(context, u.owned(), deeper.owned());
    u = std::move(deeper);
  }
  if (options.stop == Stop::kError) {
    fill_halo(context, system.grid, u);
    zero_if_unloaded(system, measure_load(context, stencil_, rhs_, u), u);
  }
  // No sweep writes a fixed value, so both arrays start with them all.
  spare_ = allocate(context, u.layout(), halo);
  sweeper_.exchange().run(u);
  copy_nodes(context, u.with_halo(), spare_.with_halo());
}

Change Iterate::run(Index sweeps, bool measure) {
  const auto timer = context_->time("sweeps");
  *sweeps_ += sweeps;
  Change change;
  for (Index left = sweeps; left > 0; left -= block()) {
    const Pass<double> pass{.weights = std::span(weights_).first(std::min(left, block())),
                            .measure = measure && left <= block()};
    change = sweeper_.run(pass, rhs_rows_, *u_, spare_);
  }
  return change;
}

Change Iterate::advance_and_measure(Index sweeps) {
  const Change mine = run(sweeps, true);
  return {context_->max(mine.largest), context_->max(mine.largest_value)};
}

void Iterate::keep_a_way_back() {
  if (kept_sweep_ && sweeps() - *kept_sweep_ < kSweepsBetweenCopies) return;
  if (!kept_sweep_) kept_ = allocate(*context_, u_->layout(), {});
  copy_nodes(*context_, u_->owned(), kept_.owned());
  kept_sweep_ = sweeps();
}

void Iterate::go_back_to(Index sweep) {
  copy_nodes(*context_, kept_.owned(), u_->owned());
  *sweeps_ = kept_sweep_.value();
  advance(sweep - sweeps());
}

double Iterate::residual() { return relative_residual(*context_, stencil_, rhs_, *u_); }

double Iterate::error() {
  if (!multigrid_) multigrid_.emplace(*context_, *system_, halo_mode_);
  return multigrid_->error_of(*u_);
}

}  // namespace halotile::laplace
