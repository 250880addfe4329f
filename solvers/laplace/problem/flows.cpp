#include "solvers/laplace/problem/flows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/comm/exact_sum.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::laplace {
namespace {

constexpr double kRounding = 8 * std::numeric_limits<double>::epsilon();
constexpr double kBalance = 1e-6;

// Several flows, each as the three sums of a Flow.
class FlowSums {
 public:
  FlowSums(const Context& context, std::size_t flows) : sums_(context, 3 * flows) {}

  void add(int thread, std::size_t flow, double term, double sensitivity) {
    ExactSum* sums = &sums_.of(thread)[3 * flow];
    sums[0].add(term);
    sums[1].add(std::abs(term));
    sums[2].add(std::abs(sensitivity));
  }

  std::vector<Flow> totals() {
    const std::vector<double> sums = sums_.totals();
    std::vector<Flow> flows;
    for (std::size_t i = 0; i < sums.size(); i += 3) flows.push_back({sums[i], sums[i + 1], sums[i + 2]});
    return flows;
  }

 private:
  ThreadSums<> sums_;
};

struct GapEnd {
  Label holder;  // 0 for a free node
  double u;
};

// Calls `visit(from, to, conductance)` for each owned gap, both ways.
template <class Visit>
void for_each_gap_end(const Solved& solved, const Visit& visit) {
  const FixedNodes& fixed = solved.discrete.fixed;
  for (const Gap& gap : fixed.gaps) {
    if (!solved.owned.contains(gap.lower)) continue;
    const auto at = [&](int end) {
      return GapEnd{gap.electrodes[end] != 0 ? gap.electrodes[end] : fixed.holders[gap.node(end)],
                    gap.value(end, solved.u)};
    };
    for (const int end : {0, 1}) visit(at(end), at(1 - end), gap.conductance);
  }
}

// The flows where they enter: along the links of fixed nodes, into gaps, and through surfaces.
std::vector<Flow> flows_at_contacts(const Solved& solved) {
  const Discretisation& discrete = solved.discrete;
  FlowSums sums(solved.context, solved.model.rules.size());
  for_each_row(solved.context, solved.owned, [&](Index y, Index z, int thread) {
    const auto pass = [&](const Point& lower, int axis, double flow, double sensitivity) {
      const Label from = discrete.fixed.holders[lower];
      const Label to = discrete.fixed.holders[step(lower, axis)];
      if (from != 0) sums.add(thread, from, flow, sensitivity);
      if (to != 0) sums.add(thread, to, -flow, sensitivity);
    };
    for (const Contact& contact : discrete.fixed.contacts.row(y, z)) {
      const Point lower{contact.x, y, z};
      if (!solved.owned.contains(lower)) continue;
      const double link = discrete.system.link[contact.axis][lower];
      const double u = solved.u[lower];
      pass(lower, contact.axis, link * (u - solved.u[step(lower, contact.axis)]), link * u);
    }
    for (const Jump& jump : discrete.jumps.row(y, z)) {
      if (solved.owned[0].contains(jump.x)) pass({jump.x, y, z}, jump.axis, -jump.link * jump.rise, 0);
    }
    for (const SurfaceTerm& term : discrete.surfaces.row(y, z)) {
      const double outflow = term.conductance * solved.u(term.x, y, z);
      sums.add(thread, term.label, term.inflow - outflow, outflow);
    }
  });
  for_each_gap_end(solved, [&](const GapEnd& from, const GapEnd& to, double conductance) {
    if (from.holder != 0) sums.add(0, from.holder, conductance * (from.u - to.u), conductance * from.u);
  });
  std::vector<Flow> flows = sums.totals();
  for (std::size_t label = 1; label < flows.size(); ++label) flows[label].net -= discrete.sources[label];
  return flows;
}

// In a good conductor next to fixed nodes, u may differ from their value by little more than rounding. What leaves
// them also leaves any set of free nodes round them, so this measures it where u has moved away from `held`.
Flow flow_further_out(const Solved& solved, Label label, const Interval& held) {
  const Discretisation& discrete = solved.discrete;
  const RowTable<Label>& holders = discrete.fixed.holders;
  const double margin = 1e-4 * std::max(std::abs(held.low), std::abs(held.high));
  const auto inside = [&](Label holder, double u) {
    return holder == label || (holder == 0 && u >= held.low - margin && u <= held.high + margin);
  };
  const Range x = solved.owned[0];
  FlowSums sums(solved.context, 1);
  for_each_row(solved.context, solved.owned, [&](Index y, Index z, int thread) {
    const auto u = row_of(solved.u, y, z);
    const auto holder = row_of(holders, y, z);
    for (int axis = 0; axis < solved.model.mesh.dimensions(); ++axis) {
      const Point next = step({0, y, z}, axis);
      const auto next_u = row_of(solved.u, next[1], next[2]);
      const auto next_holder = row_of(holders, next[1], next[2]);
      const auto link = row_of(discrete.system.link[axis], y, z);
      for (Index i = x.begin; i < x.end; ++i) {
        const bool leaves = inside(holder[i], u[i]);
        if (leaves == inside(next_holder[i + next[0]], next_u[i + next[0]])) continue;
        sums.add(thread, 0, (leaves ? 1 : -1) * link[i] * (u[i] - next_u[i + next[0]]), link[i] * u[i]);
      }
    }
    for (const SurfaceTerm& term : discrete.surfaces.row(y, z)) {
      const double outflow = term.conductance * u[term.x];
      if (inside(0, u[term.x])) sums.add(thread, 0, outflow, outflow);
    }
    if (discrete.loads.is_zero(y, z)) return;
    const auto load = row_of(discrete.loads, y, z);
    for (Index i = x.begin; i < x.end; ++i) {
      if (inside(holder[i], u[i])) sums.add(thread, 0, -load[i], 0);
    }
  });
  for_each_gap_end(solved, [&](const GapEnd& from, const GapEnd& to, double conductance) {
    if (!inside(from.holder, from.u) || inside(to.holder, to.u)) return;
    sums.add(0, 0, conductance * (from.u - to.u), conductance * from.u);
  });
  return sums.totals()[0];
}

// Flows that cancel within a section, as they do if there is only one, still give a scale.
double size_of(std::span<const Flow> flows, double source) {
  constexpr double kShareOfGross = 1e-3;
  double size = std::abs(source);
  for (const Flow& flow : flows) size += std::max(std::abs(flow.net), kShareOfGross * flow.gross);
  return size;
}

double net_source(const Discretisation& discrete) { return discrete.sources[0] - discrete.removed_source; }

}  // namespace

std::vector<Interval> ranges_of(const Solved& solved) {
  const std::size_t rules = solved.model.rules.size();
  // The negated least value, then the largest, so that one reduction finds both.
  std::vector<std::vector<double>> by_thread(solved.context.threads(), std::vector<double>(2 * rules, -kInfinity));
  const auto include = [&](int thread, Label label, std::span<const double> values) {
    const auto [least, largest] = std::ranges::minmax(values);
    double* extremes = &by_thread[thread][2 * std::size_t{label}];
    extremes[0] = std::max(extremes[0], -least);
    extremes[1] = std::max(extremes[1], largest);
  };
  const Discretisation& discrete = solved.discrete;
  for_each_row(solved.context, solved.owned, [&](Index y, Index z, int thread) {
    const auto u = row_of(solved.u, y, z);
    for (const HeldRun& run : discrete.fixed.runs.row(y, z)) include(thread, run.holder, u.span(run.x));
    for (const SurfaceTerm& term : discrete.surfaces.row(y, z)) include(thread, term.label, {&u[term.x], 1});
  });
  for (const Gap& gap : discrete.fixed.gaps) {
    for (const int end : {0, 1}) include(0, gap.electrodes[end], {&gap.values[end], 1});
  }
  std::vector<double>& extremes = by_thread[0];
  for (const std::vector<double>& more : by_thread) {
    std::ranges::transform(extremes, more, extremes.begin(), std::ranges::max);
  }
  all_reduce(solved.context, std::span(extremes), MPI_MAX);
  std::vector<Interval> ranges(rules, {kNan, kNan});
  for (std::size_t label = 0; label < rules; ++label) {
    // Adding zero gives both zeros one sign, whichever was met first.
    if (extremes[2 * label] > -kInfinity) ranges[label] = {0.0 - extremes[2 * label], extremes[2 * label + 1] + 0.0};
  }
  return ranges;
}

std::vector<Flow> flows_of(const Solved& solved) {
  std::vector<Flow> flows = flows_at_contacts(solved);
  const double resolved = 0.1 * kBalance * size_of(flows, net_source(solved.discrete));
  std::vector<Interval> ranges;
  for (const Label label : solved.model.labels(&Rule::fixes)) {
    if (kRounding * flows[label].sensitivity <= resolved) continue;
    if (ranges.empty()) ranges = ranges_of(solved);
    const Flow further = flow_further_out(solved, label, ranges[label]);
    if (further.sensitivity < flows[label].sensitivity) flows[label] = further;
  }
  return flows;
}

bool flows_balance(const Solved& solved) {
  const std::vector<Flow> flows = flows_of(solved);
  const double source = net_source(solved.discrete);
  Flow all{source};
  for (const Flow& flow : flows) all = {all.net + flow.net, all.gross + flow.gross, all.sensitivity + flow.sensitivity};
  // Where u is constant, the flows are nothing but its error, which Jacobi cannot bring down to epsilon.
  constexpr double kNoise = 1e-12;
  if (all.gross <= kNoise * all.sensitivity) return true;
  // With only floating pieces, the balance does not depend on u.
  if (all.sensitivity == 0 && solved.discrete.floating.total() > 0) return true;
  return std::abs(all.net) <= kBalance * size_of(flows, source) + kRounding * all.sensitivity;
}

}  // namespace halotile::laplace
