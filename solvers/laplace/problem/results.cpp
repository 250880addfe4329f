#include "solvers/laplace/problem/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "halotile/error.hpp"
#include "solvers/laplace/problem/flows.hpp"
#include "src/comm/exact_sum.hpp"

namespace halotile::laplace {
namespace {

void integrate(const Solved& solved, Results& results) {
  const Discretisation& discrete = solved.discrete;
  const Mesh& mesh = solved.model.mesh;
  ThreadSums<> shared(solved.context, 2);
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
    for (const Jump& jump : discrete.jumps.row(y, z)) {
      const Point lower{jump.x, y, z};
      if (!solved.owned.contains(lower)) continue;
      energy.add(jump.link * jump.rise * (jump.rise + 2 * (solved.u[step(lower, jump.axis)] - solved.u[lower])));
    }
  });
  for (const Gap& gap : discrete.fixed.gaps) {
    if (!solved.owned.contains(gap.lower)) continue;
    const double rise = gap.value(1, solved.u) - gap.value(0, solved.u);
    shared.of(0)[1].add(gap.conductance * rise * rise);
  }
  const std::vector<double> totals = shared.totals();
  results.integral = totals[0] * (mesh.cell_volume() / kShares);
  results.energy = totals[1] * discrete.unit;
}

// What the owned corners of its cell add to the value at a probe.
void add_probe_share(const Solved& solved, const Probe& probe, ExactSum& value) {
  const Mesh& mesh = solved.model.mesh;
  Position at{};
  for (int a = 0; a < mesh.dimensions(); ++a) {
    at[a] = mesh.in_cells(a, probe.position[a]);
    if (std::abs(at[a] - std::round(at[a])) <= kTouching) at[a] = std::round(at[a]);
  }
  const Site site = site_at(at);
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

  const std::vector<Flow> flows = flows_of(solved);
  const std::vector<Interval> ranges = ranges_of(solved);
  for (std::size_t label = 1; label < model.rules.size(); ++label) {
    const Rule& rule = model.rules[label];
    if (rule.role == Role::kMaterial) continue;
    results.sections.push_back({rule.name, flows[label].net * discrete.unit, ranges[label].low, ranges[label].high});
  }

  std::vector<ExactSum> probes(model.probes.size());
  for (std::size_t p = 0; p < probes.size(); ++p) add_probe_share(solved, model.probes[p], probes[p]);
  sum_over_ranks(solved.context, probes);
  for (std::size_t p = 0; p < probes.size(); ++p) results.probes.emplace_back(model.probes[p].name, probes[p].value());
  return results;
}

}  // namespace halotile::laplace
