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
  bool guessed = false;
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

/// The history and the hooks must outlive the rule.
[[nodiscard]] std::unique_ptr<StoppingRule> make_rule(const Options& options, const std::vector<Measurement>& history,
                                                      const Hooks& hooks);

/// How much of the largest change may be due to the rounding in so many sweeps. Undamped sweeps can stall in a cycle
/// whose change is far above the rounding of one.
[[nodiscard]] double rounding_over(Index sweeps, const Change& change);

}  // namespace halotile::laplace
