#pragma once

// Jacobi's stopping rules. The sweeps at which they stop or add to the history follow from the problem alone, never
// from the layout, the halo or the sweep from which a run went on.

#include <memory>
#include <optional>
#include <vector>

#include "halotile/laplace_options.hpp"
#include "solvers/laplace/jacobi/iterate.hpp"

namespace halotile::laplace {

/// What a rule learned about the latest sweep.
struct Reading {
  std::optional<Change> change{};
  std::optional<double> measure{};  ///< to be held against the tolerance
  bool due = false;                 ///< whether a run without a last sweep would have recorded it
};

class StoppingRule {
 public:
  StoppingRule() = default;
  StoppingRule(const StoppingRule&) = delete;
  StoppingRule& operator=(const StoppingRule&) = delete;
  virtual ~StoppingRule() = default;

  /// Collective. Advances by a few blocks at most, and never past sweep `last` or the sweep that meets the rule.
  virtual Reading advance(Iterate& iterate, Index last) = 0;
};

/// The history must outlive the rule.
[[nodiscard]] std::unique_ptr<StoppingRule> make_rule(const Options& options, const std::vector<Measurement>& history);

/// How much rounding can add to the largest change in one sweep.
[[nodiscard]] double rounding_of(const Change& change);

}  // namespace halotile::laplace
