#include "solvers/laplace/problem/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "halotile/error.hpp"
#include "solvers/laplace/problem/shared_sums.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::laplace {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// In the discretisation's unit.
struct Flows {
  std::vector<double> by_label;
  double gross = 0;     // the sum of the sizes of all the flows at single nodes
  double rounding = 0;  // the same, if u were out by its own size
};

// Calls `visit(jump, lower node)` for the jumps of a row whose links this rank owns.
template <class Visit>
void for_each_owned_jump(const Solved& solved, Index y, Index z, const Visit& visit) {
  for (const Jump& jump : solved.discrete.jumps.row(y, z)) {
    if (solved.owned[0].contains(jump.x)) visit(jump, Point{jump.x, y, z});
  }
}

Flows flows_of(const Solved& solved) {
  const Discretisation& discrete = solved.discrete;
  const std::size_t rules = solved.model.rules.size();
  SharedSums shared(solved.context, rules + 2);
  for_each_row(solved.context, solved.owned, [&](Index y, Index z, int thread) {
    std::vector<ExactSum>& sums = shared.of(thread);
    const auto pass = [&](Label from, Label to, double flow, double size) {
      sums[from].add(flow);
      sums[to].add(-flow);
      sums[rules].add(std::abs(flow));
      sums[rules + 1].add(size);
    };
    for (const Contact& contact : discrete.fixed.contacts.row(y, z)) {
      if (!solved.owned[0].contains(contact.x)) continue;
      const Point lower{contact.x, y, z};
      const double link = discrete.system.link[contact.axis][lower];
      const double u = solved.u[lower];
      pass(contact.holders[0], contact.holders[1], link * (u - solved.u[step(lower, contact.axis)]),
           link * std::abs(u));
    }
    for_each_owned_jump(solved, y, z, [&](const Jump& jump, const Point& lower) {
      sums[discrete.fixed.holders[lower]].add(-jump.link * jump.rise);
      sums[discrete.fixed.holders[step(lower, jump.axis)]].add(jump.link * jump.rise);
    });
    for (const SurfaceTerm& term : discrete.surfaces.row(y, z)) {
      const double outflow = term.conductance * solved.u(term.x, y, z);
      pass(term.label, 0, term.inflow - outflow, std::abs(outflow));
    }
  });
  const std::vector<double> totals = shared.totals();
  Flows flows{std::vector<double>(rules), totals[rules], totals[rules + 1]};
  for (std::size_t label = 1; label < rules; ++label) flows.by_label[label] = totals[label] - discrete.sources[label];
  return flows;
}

// By label, the range of u where a rule acts.
std::vector<Interval> ranges_of(const Solved& solved) {
  const std::size_t rules = solved.model.rules.size();
  // The negated least value, then the largest, so that one reduction finds both.
  std::vector<std::vector<double>> by_thread(solved.context.threads(), std::vector<double>(2 * rules, -kInfinity));
  for_each_row(solved.context, solved.owned, [&](Index y, Index z, int thread) {
    const auto include = [&](Label label, Range x) {
      const auto [least, largest] = std::ranges::minmax(row_of(solved.u, y, z).span(x));
      double* extremes = &by_thread[thread][2 * std::size_t{label}];
      extremes[0] = std::max(extremes[0], -least);
      extremes[1] = std::max(extremes[1], largest);
    };
    for (const HeldRun& run : solved.discrete.fixed.runs.row(y, z)) include(run.holder, run.x);
    for (const SurfaceTerm& term : solved.discrete.surfaces.row(y, z)) include(term.label, {term.x, term.x + 1});
  });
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

void integrate(const Solved& solved, Results& results) {
  const Discretisation& discrete = solved.discrete;
  const Mesh& mesh = solved.model.mesh;
  SharedSums shared(solved.context, 2);
  for_each_row(solved.context, solved.owned, [&](Index y, Index z, int thread) {
    ExactSum& integral = shared.of(thread)[0];
    ExactSum& energy = shared.of(thread)[1];
    const auto shares = row_of(discrete.materials.shares, y, z);
    const auto u = row_of(solved.u, y, z);
    const auto north = row_of(solved.u, y + 1, z);
    const auto above = row_of(solved.u, y, z + mesh.diagonal()[2]);
    const auto links = [&](int axis) { return row_of(discrete.system.link[axis], y, z); };
    const std::array link{links(0), links(1), links(2)};
    for_each_chunk(solved.owned[0], [&](Range chunk) {
      std::array<double, kChunk> volume_terms;
      std::array<double, kChunk> energy_terms;
      for (Index i = 0; i < chunk.size(); ++i) {
        const Index x = chunk.begin + i;
        const std::array rise{u[x + 1] - u[x], north[x] - u[x], above[x] - u[x]};
        volume_terms[i] = shares[x] * u[x];
        energy_terms[i] =
            link[0][x] * rise[0] * rise[0] + link[1][x] * rise[1] * rise[1] + link[2][x] * rise[2] * rise[2];
      }
      integral.add(sum_over({0, chunk.size()}, [&](Index i) { return volume_terms[i]; }));
      energy.add(sum_over({0, chunk.size()}, [&](Index i) { return energy_terms[i]; }));
    });
    for_each_owned_jump(solved, y, z, [&](const Jump& jump, const Point& lower) {
      energy.add(jump.link * jump.rise * (jump.rise + 2 * (solved.u[step(lower, jump.axis)] - solved.u[lower])));
    });
  });
  const std::vector<double> totals = shared.totals();
  results.integral = totals[0] * (mesh.cell_volume() / kShares);
  results.energy = totals[1] * discrete.unit;
}

// What the owned corners of its cell add to the value at a probe.
void add_probe_share(const Solved& solved, const Probe& probe, ExactSum& value) {
  const Mesh& mesh = solved.model.mesh;
  Site site;
  for (int a = 0; a < mesh.dimensions(); ++a) {
    double at = mesh.in_cells(a, probe.position[a]);
    if (std::abs(at - std::round(at)) <= kTouching) at = std::round(at);
    site = moved(site, {a == 0 ? at : 0, a == 1 ? at : 0, a == 2 ? at : 0});
  }
  for_each_point(Box::of_shape({2, 2, 2}), [&](const Point& offset) {
    double weight = 1;
    Point node{};
    for (int a = 0; a < kAxes; ++a) {
      weight *= offset[a] == 1 ? site.within[a] : 1 - site.within[a];
      node[a] = mesh.wrapped(a, site.cell[a] + offset[a]);
    }
    if (weight == 0 || !solved.owned.contains(node)) return;
    const bool defined = solved.discrete.materials.shares[node] > 0 || solved.discrete.fixed.holders[node] != 0;
    value.add(defined ? weight * solved.u[node] : kNan);
  });
}

}  // namespace

const SectionResult& Results::section(std::string_view name) const {
  const auto found = std::ranges::find(sections, name, &SectionResult::name);
  if (found == sections.end()) throw InputError(fmt::format("no boundary, electrode or fluid is named '{}'", name));
  return *found;
}

double Results::probe(std::string_view name) const {
  const auto found = std::ranges::find_if(probes, [&](const auto& probe) { return probe.first == name; });
  if (found == probes.end()) throw InputError(fmt::format("no probe is named '{}'", name));
  return found->second;
}

Results results_of(const Solved& solved) {
  const Model& model = solved.model;
  const Discretisation& discrete = solved.discrete;
  Results results;
  integrate(solved, results);
  results.source = discrete.sources[0] * discrete.unit;
  results.removed_source = discrete.removed_source * discrete.unit;
  results.floating_pieces = discrete.floating.total();

  const Flows flows = flows_of(solved);
  const std::vector<Interval> ranges = ranges_of(solved);
  for (std::size_t label = 1; label < model.rules.size(); ++label) {
    const Rule& rule = model.rules[label];
    if (rule.role == Role::kMaterial) continue;
    results.sections.push_back(
        {rule.name, flows.by_label[label] * discrete.unit, ranges[label].low, ranges[label].high});
  }

  std::vector<ExactSum> probes(model.probes.size());
  for (std::size_t p = 0; p < probes.size(); ++p) add_probe_share(solved, model.probes[p], probes[p]);
  sum_over_ranks(solved.context, probes);
  for (std::size_t p = 0; p < probes.size(); ++p) results.probes.emplace_back(model.probes[p].name, probes[p].value());
  return results;
}

bool flows_balance(const Solved& solved) {
  constexpr double kBalance = 1e-6;
  // Flows that cancel within a section, as they do if there is only one, still give the scale.
  constexpr double kShareOfGross = 1e-3;
  constexpr double kRounding = 8 * std::numeric_limits<double>::epsilon();
  const Flows flows = flows_of(solved);
  double net = solved.discrete.sources[0] - solved.discrete.removed_source;
  double sizes = std::abs(net);
  for (const double flow : flows.by_label) {
    net += flow;
    sizes += std::abs(flow);
  }
  // Without fixed nodes and ground, the balance does not depend on u.
  if (flows.rounding == 0 && solved.discrete.floating.total() > 0) return true;
  return std::abs(net) <= kBalance * std::max(sizes, kShareOfGross * flows.gross) + kRounding * flows.rounding;
}

}  // namespace halotile::laplace
