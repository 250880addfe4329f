#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "solvers/laplace/problem/sampler.hpp"

namespace halotile::laplace {

/// One rank's share of a model, while it is being built.
struct Scene {
  /// Collective.
  Scene(const Context& ranks, const Model& what, const NodeGrid& nodes)
      : context(ranks),
        model(what),
        mesh(what.mesh),
        grid(nodes),
        owned(nodes.layout.box(ranks.rank())),
        sampler(ranks, what, nodes.layout) {}

  const Context& context;
  const Model& model;
  const Mesh& mesh;
  const NodeGrid& grid;
  Box owned;
  Sampler sampler;
};

/// Adds the axes along which the function, if there is one, varies.
void add_variation(AxisFlags& varies, const std::optional<Function>& function);

/// Remembers, from any thread, which rules have selected something.
class Selections {
 public:
  explicit Selections(const Model& model) : model_(&model), selected_(model.rules.size()) {}

  void note(Label label);
  /// Collective. Throws InputError if one of these rules has selected no `thing` on any rank.
  void require(const Context& context, std::span<const Label> labels, std::string_view thing);

 private:
  const Model* model_;
  std::vector<std::int32_t> selected_;
};

}  // namespace halotile::laplace
