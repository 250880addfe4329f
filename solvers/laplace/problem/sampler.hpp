#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "halotile/context.hpp"
#include "solvers/laplace/problem/local_field.hpp"
#include "solvers/laplace/problem/model.hpp"
#include "solvers/laplace/problem/rows.hpp"

namespace halotile::laplace {

/// Points are evaluated in blocks that stay in the first cache.
constexpr Index kBlock = 256;

/// Evaluates a model's functions in the cells round a rank's nodes, from any thread. While it lives, it holds that
/// part of every field, and the model must not change.
class Sampler {
 public:
  /// Collective.
  Sampler(const Context& context, const Model& model, const Layout& nodes);

  /// The values at `first` and at the same place in the cells that follow it along x. A function that reads cell
  /// fields can be asked only in cells that exist.
  void evaluate(const Function& function, const Site& first, std::span<double> values) const;
  /// The value at one site. Throws InputError unless it is finite.
  [[nodiscard]] double finite_at(const Function& function, const Site& site) const;
  /// Whether the function is the constant 0.
  [[nodiscard]] bool is_zero(const Function& function) const;
  /// Throws InputError, with the place, unless the values from `first` on are finite.
  void require_finite(const Function& function, const Site& first, std::span<const double> values) const;
  /// Throws InputError: the function has this value at the site, but it `must` be something else.
  [[noreturn]] void refuse_value(const Function& function, const Site& site, double value, std::string_view must) const;

  /// Calls `visit(range)` for each stretch of `x` where the rule's `where`, asked at `site` but for its x, is true.
  void for_each_passing(const Rule& rule, Site site, Range x, const std::function<void(Range)>& visit) const;
  /// Sets each of `inside` to whether a region, not drawn by cells, contains that one of at most kBlock points. They
  /// are given in cells, and may lie a little beyond the ends of a periodic axis.
  void find_inside(const Rule& region, std::span<const Position> points, std::span<bool> inside) const;
  /// Whether such a region fills each of the extents, which lie in the grid. See Boxes for `as_points`.
  [[nodiscard]] std::vector<Verdict> judge(const Rule& region, std::span<const Extent> extents, bool as_points) const;

  /// One of the fields of a model's function, by reference.
  [[nodiscard]] const LocalField& local(const Field& field) const { return *local_.at(&field); }

 private:
  void fetch(const Context& context, const Function& function, const Layout& nodes);
  // Room for each of the function's fields; `fill(field, room)` says where its values are.
  template <class Fill>
  [[nodiscard]] std::span<const double* const> sample_fields(const Function& function, std::size_t count,
                                                             const Fill& fill) const;
  void evaluate_block(const Function& function, const Site& first, std::span<double> values) const;
  void judge_test(const Function& test, std::span<const Extent> extents, bool as_points,
                  std::span<Verdict> verdicts) const;

  const Mesh* mesh_;
  std::deque<LocalField> fields_;
  std::unordered_map<const Field*, const LocalField*> local_;
};

}  // namespace halotile::laplace
