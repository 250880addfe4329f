#include "solvers/laplace/problem/scene.hpp"

#include <fmt/format.h>

#include <atomic>

#include "src/comm/mpi.hpp"

namespace halotile::laplace {

void add_variation(AxisFlags& varies, const std::optional<Function>& function) {
  for (int a = 0; a < kAxes; ++a) varies[a] = varies[a] || (function && function->varies(a));
}

void Selections::note(Label label) {
  const std::atomic_ref selected(selected_[label]);
  if (selected.load(std::memory_order_relaxed) == 0) selected.store(1, std::memory_order_relaxed);
}

void Selections::require(const Context& context, std::span<const Label> labels, std::string_view thing) {
  all_reduce(context, std::span(selected_), MPI_MAX);
  context.collectively([&] {
    for (const Label label : labels) {
      if (selected_[label] != 0) continue;
      refuse(model_->rules[label].origin,
             fmt::format("it selects nothing: no {} lies in it; check its place, and that it is a cell wide", thing));
    }
  });
}

}  // namespace halotile::laplace
