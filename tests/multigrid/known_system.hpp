#pragma once

// Systems whose exact discrete solution is known: their links are powers of two and the solution is made of integers,
// so the right-hand side that a plain loop computes from them has no rounding error.

#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "solvers/laplace/multigrid/multigrid.hpp"
#include "solvers/laplace/operator/residual.hpp"

namespace halotile::laplace {

/// Uniform in [0, 1), and fixed by the point.
inline double chance(const Point& p) {
  auto bits = static_cast<std::uint64_t>(dot(p, {1, 1 << 20, Index{1} << 40}) + 1);
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
  return std::ldexp(static_cast<double>(bits >> 11), -53);
}

class KnownSystem {
 public:
  struct Recipe {
    const char* name;
    Point nodes;
    std::function<double(const Point& cell)> conductivity = [](const Point&) { return 1.0; };
    std::function<bool(const Point& node)> fixed = [](const Point& node) { return node[0] == 0; };
    std::array<double, kAxes> spacing{1, 1, 1};
    AxisFlags periodic{};
    double ground = 0;  ///< at the nodes with y = 0
    Index terrace = 1;  ///< the solution is constant over so many nodes each way
  };

  KnownSystem(const Context& context, const Recipe& recipe, const ProcessGrid& grid)
      : context_(&context), recipe_(recipe), dimensions_(recipe.nodes[2] > 1 ? 3 : 2) {
    system_.grid = {node_layout(recipe.nodes, grid), dimensions_, recipe.periodic};
    system_.spacing = recipe.spacing;
    u_ = Array<double>(context, system_.grid.layout, system_.grid.halo(1));
    u_.fill(context, [&](const Point& p) { return recipe_.fixed(p) ? exact(p) : 0; });
    for (int a = 0; a < dimensions_; ++a) system_.link[a] = table<double>([&](const Point& p) { return link(p, a); });
    system_.ground = table<double>([&](const Point& p) { return ground(p); });
    system_.unknown = table<std::uint8_t>([&](const Point& p) { return unknown(p); });
    system_.rhs = table<double>([&](const Point& p) {
      double sum = ground(p) * exact(p);
      for_each_link(p, [&](double g, const Point& other) { sum += g * (exact(p) - exact(other)); });
      return sum;
    });
  }

  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] Array<double>& u() { return u_; }

  /// Collective. The largest error over the range of the solution. Floating pieces may be off by any constant, so
  /// where there are such, it is the error of the differences along links.
  [[nodiscard]] double error(bool floating) {
    fill_halo(*context_, system_.grid, u_);
    double worst = 0;
    const auto note = [&](double error) {
      worst = std::abs(error) <= worst || std::isnan(worst) ? worst : std::abs(error);
    };
    const auto error_at = [&](const Point& p) { return u_.with_halo()[p] - exact(p); };
    for_each_point(u_.box(), [&](const Point& p) {
      if (system_.unknown[p] == 0) return;
      if (!floating) return note(error_at(p));
      for_each_link(p, [&](double g, const Point& other) { note(g > 0 ? error_at(p) - error_at(other) : 0); });
    });
    return context_->max(worst) / kRange;
  }

  /// Collective. Of the bits of u, whatever its layout.
  [[nodiscard]] Index checksum() const {
    Index sum = 0;
    for_each_point(u_.box(), [&](const Point& p) {
      const auto bits = std::bit_cast<Index>(u_.owned()[p]);
      sum += static_cast<Index>(1e12 * chance({p[0] + bits % 999983, p[1], p[2]}));
    });
    return context_->sum(sum);
  }

 private:
  static constexpr double kRange = 8192;

  [[nodiscard]] Point wrapped(Point p) const {
    for (int a = 0; a < kAxes; ++a) p[a] = recipe_.periodic[a] ? wrap(p[a], recipe_.nodes[a]) : p[a];
    return p;
  }

  [[nodiscard]] double exact(const Point& node) const {
    const auto [x, y, z] = wrapped(node);
    const auto along = [&](Index i, int a) {
      return 5.0 * static_cast<double>(round_down(i, recipe_.terrace)) / static_cast<double>(recipe_.nodes[a]);
    };
    return std::round(kRange / 2 * std::sin(along(x, 0) + 1) * std::cos(along(y, 1) - along(z, 2)));
  }

  // The mean of the two cells beside the link, so that strong cells tie their corners together.
  [[nodiscard]] double link(const Point& node, int axis) const {
    const Point p = wrapped(node);
    if (p[axis] < 0 || (!recipe_.periodic[axis] && p[axis] + 1 >= recipe_.nodes[axis])) return 0;
    Point beside = p;
    --beside[(axis + 1) % dimensions_];
    return (recipe_.conductivity(p) + recipe_.conductivity(beside)) / 2 / std::pow(recipe_.spacing[axis], 2);
  }

  [[nodiscard]] double ground(const Point& p) const { return p[1] == 0 ? recipe_.ground : 0; }

  template <class Visit>
  void for_each_link(const Point& p, const Visit& visit) const {
    for (int a = 0; a < dimensions_; ++a) {
      Point below = p;
      Point above = p;
      --below[a];
      ++above[a];
      visit(link(below, a), below);
      visit(link(p, a), above);
    }
  }

  [[nodiscard]] bool unknown(const Point& p) const {
    double diagonal = ground(p);
    for_each_link(p, [&](double g, const Point& /*other*/) { diagonal += g; });
    return diagonal > 0 && !recipe_.fixed(p);
  }

  template <class T, class ValueAt>
  [[nodiscard]] RowTable<T> table(const ValueAt& value_at) const {
    const Box& box = u_.box();
    RowTable<T> rows(box);
    std::vector<T> values(box[0].size());
    for_each_point(box, [&](const Point& p) {
      values[p[0] - box[0].begin] = value_at(p);
      if (p[0] + 1 == box[0].end) rows.set_row(p[1], p[2], rows.intern(values));
    });
    return rows;
  }

  const Context* context_;
  Recipe recipe_;
  int dimensions_;
  System system_;
  Array<double> u_;
};

}  // namespace halotile::laplace
