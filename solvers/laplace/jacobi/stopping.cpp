#include "solvers/laplace/jacobi/stopping.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace halotile::laplace {
namespace {

constexpr Index kClosestMarks = 64;
constexpr Index kMarksPerDoubling = 32;

// The history has its entries at marks, which thin out so that a run of millions of sweeps has a few hundred.
Index mark_after(Index sweep) {
  const auto power_of_two = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(sweep)));
  return round_up(sweep + 1, std::max(kClosestMarks, power_of_two / kMarksPerDoubling));
}

// How much rounding can add to the largest change in one sweep.
double rounding_of(const Change& change) { return 8 * std::numeric_limits<double>::epsilon() * change.largest_value; }

double decay_rate(const Measurement& earlier, const Measurement& later) {
  return std::log(earlier.measure / later.measure) / static_cast<double>(later.iteration - earlier.iteration);
}

// How many more sweeps bring a measure to `goal` if it falls at this rate; at most `most`.
Index sweeps_to_reach(double goal, double measure, double rate, Index most) {
  if (measure <= goal) return 0;
  const double sweeps = std::log(measure / goal) / rate;
  return rate > 0 && sweeps < static_cast<double>(most) ? static_cast<Index>(sweeps) : most;
}

// A test may always skip so many sweeps, if the tolerance is that far.
Index safe_skip(Index sweep) { return std::max(4 * kClosestMarks, sweep / 8); }

// A residual costs a few sweeps, so its test skips marks while the tolerance is far: up to half the way there.
Index next_residual_test(const std::vector<Measurement>& history, double tolerance) {
  if (history.size() < 2) return 0;
  const Measurement& latest = history.back();
  const Index most = 2 * safe_skip(latest.iteration);
  const double rate = decay_rate(history.end()[-2], latest);
  return mark_after(latest.iteration + sweeps_to_reach(tolerance, latest.measure, rate, most) / 2);
}

// An error costs hundreds, so its test skips all the way. The skip is bounded by the mean rate from an error of 1 at
// the start, which seldom promises the tolerance too late: a run slows down as it goes.
Index next_error_test(const std::vector<Measurement>& history, double tolerance) {
  if (history.empty()) return 0;
  const Measurement& latest = history.back();
  const double mean_rate = decay_rate({0, 1}, latest);
  const Index at_mean_rate = sweeps_to_reach(tolerance, latest.measure, mean_rate, 3 * latest.iteration);
  const Index most = std::max(at_mean_rate, safe_skip(latest.iteration));
  // Guesses may all be off by a large factor, so a rate comes from two entries of one kind.
  const auto later = std::adjacent_find(history.rbegin(), history.rend(),
                                        [](const auto& a, const auto& b) { return a.guessed == b.guessed; });
  const double rate = later == history.rend() ? mean_rate : decay_rate(later[1], *later);
  return mark_after(latest.iteration + sweeps_to_reach(tolerance, latest.measure, rate, most));
}

class CountRule final : public StoppingRule {
 public:
  Reading advance(Iterate& iterate, Index last) override {
    const Index goal = std::min(mark_after(iterate.sweeps()), last);
    if (iterate.sweeps() + iterate.block() < goal) {
      iterate.advance(iterate.block());
      return {};
    }
    const Change change = iterate.advance_and_measure(goal - iterate.sweeps());
    return {change, change.largest, true};
  }
};

// Only rounding makes the largest change grow, so a block that ends well above the tolerance was above it throughout.
// Blocks get shorter as the tolerance comes near, and one that ends too low is done again by single sweeps.
class ChangeRule final : public StoppingRule {
 public:
  explicit ChangeRule(double tolerance) : tolerance_(tolerance) {}

  Reading advance(Iterate& iterate, Index last) override {
    const Index start = iterate.sweeps();
    const Index mark = mark_after(start);
    const Index length = safe_length(start, std::min({iterate.block(), mark - start, last - start}));
    if (length > 1) iterate.keep_a_way_back();
    const Change change = iterate.advance_and_measure(length);
    if (length > 1 && change.largest <= tolerance_ + rounding_over(length, change)) {
      single_until_ = start + length;
      iterate.go_back_to(start);
      return {};
    }
    // The change of odd and even sweeps may fall in steps, so a rate needs readings that lie well apart.
    if (length == iterate.block() || earlier_.iteration == 0) earlier_ = latest_;
    latest_ = {iterate.sweeps(), change.largest};
    rounding_ = rounding_of(change);
    return {change, change.largest, iterate.sweeps() == mark};
  }

 private:
  [[nodiscard]] Index safe_length(Index start, Index length) const {
    if (start < single_until_) return 1;
    if (earlier_.iteration == 0) return length;
    const auto clears_rounding = [&](Index sweeps) {
      const double goal = tolerance_ + static_cast<double>(sweeps) * rounding_;
      return sweeps_to_reach(goal + rounding_, latest_.measure, decay_rate(earlier_, latest_), sweeps + 2) ==
             sweeps + 2;
    };
    while (length > 1 && !clears_rounding(length)) --length;
    return length;
  }

  double tolerance_;
  Index single_until_ = 0;
  Measurement earlier_;
  Measurement latest_;
  double rounding_ = 0;
};

class ResidualRule final : public StoppingRule {
 public:
  ResidualRule(double tolerance, const std::vector<Measurement>& history) : tolerance_(tolerance), history_(&history) {}

  Reading advance(Iterate& iterate, Index last) override {
    const Index due = std::max(next_residual_test(*history_, tolerance_), mark_after(iterate.sweeps()));
    const Index test = std::min(due, last);
    if (iterate.sweeps() + iterate.block() < test) {
      iterate.advance(iterate.block());
      return {};
    }
    const Change change = iterate.advance_and_measure(test - iterate.sweeps());
    return {change, iterate.residual(), test == due};
  }

 private:
  double tolerance_;
  const std::vector<Measurement>* history_;
};

// Only a multigrid solve measures the error. While the change alone proves the error too large, a guess stands in.
class ErrorRule final : public StoppingRule {
 public:
  ErrorRule(double tolerance, const std::vector<Measurement>& history, const Hooks& hooks)
      : tolerance_(tolerance), history_(&history), hooks_(&hooks) {}

  Reading advance(Iterate& iterate, Index last) override {
    const Index due = mark_after(iterate.sweeps());
    const Index test = std::min(due, last);
    const Index lead = test - kRateSweeps - iterate.sweeps();
    if (lead > iterate.block()) {
      iterate.advance(iterate.block());
      return {};
    }
    const double earlier = lead > 0 ? iterate.advance_and_measure(lead).largest : HUGE_VAL;
    const Change change = iterate.advance_and_measure(test - iterate.sweeps());
    if (!std::isfinite(change.largest)) return {change, change.largest, true};

    // A change is at most twice the error, and the range at most twice the largest value.
    const double least_error = change.largest / (4 * change.largest_value);
    const bool may_stall = change.largest <= kStallWarning * rounding_over(test, change);
    if (may_stall || least_error <= tolerance_) {
      const bool wanted =
          test == due && test >= next_error_test(*history_, tolerance_) && (may_stall || !awaits_flows());
      return wanted || test == last ? Reading{change, iterate.error(), wanted} : Reading{};
    }
    const double sweeps_to_decay = kRateSweeps * change.largest / std::max(earlier - change.largest, 0.0);
    return {change, std::min(least_error * std::max(4 * sweeps_to_decay, 1.0), 1 + tolerance_), test == due, true};
  }

 private:
  static constexpr Index kRateSweeps = kClosestMarks / 2;
  // Guesses end while the change is still so far above rounding, which would spoil their rate.
  static constexpr double kStallWarning = 256;

  // Once the error has been small enough, the flows, which cost less, tell when to measure it again.
  [[nodiscard]] bool awaits_flows() const {
    return !history_->empty() && history_->back().measure <= tolerance_ && !hooks_->flows_balance();
  }

  double tolerance_;
  const std::vector<Measurement>* history_;
  const Hooks* hooks_;
};

}  // namespace

double rounding_over(Index sweeps, const Change& change) { return static_cast<double>(sweeps) * rounding_of(change); }

std::unique_ptr<StoppingRule> make_rule(const Options& options, const std::vector<Measurement>& history,
                                        const Hooks& hooks) {
  const double tolerance = options.tolerance.value_or(kDefaultTolerance);
  switch (options.stop) {
    case Stop::kError:
      return std::make_unique<ErrorRule>(tolerance, history, hooks);
    case Stop::kResidual:
      return std::make_unique<ResidualRule>(tolerance, history);
    case Stop::kChange:
      return std::make_unique<ChangeRule>(tolerance);
    case Stop::kCount:
      break;
  }
  return std::make_unique<CountRule>();
}

}  // namespace halotile::laplace
