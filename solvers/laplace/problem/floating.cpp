#include "solvers/laplace/problem/floating.hpp"

#include <fmt/format.h>

#include <cmath>

#include "solvers/laplace/operator/row_exchange.hpp"
#include "src/comm/exact_sum.hpp"

namespace halotile::laplace {
namespace {

using Segment = FloatingPieces::Segment;

// As fractions of the sum of the sources' sizes: a net source below the first is rounding (fields may be float32), and
// one above the second is a mistake however rough the source is.
constexpr double kRoundingNet = 1e-6;
constexpr double kLargestNet = 0.2;

// Of the widest difference of the source, in nodes to either side.
constexpr Index kReach = 4;

std::vector<double> piece_shares(const Context& context, const Materials& materials, const FloatingPieces& pieces) {
  return pieces.sum(context, [&](const Segment& s) {
    int shares = 0;
    for (const int share : row_of(materials.shares, s.y, s.z).span(s.x())) shares += share;
    return shares;
  });
}

// For each axis, the nodes whose second difference says something about the source's roughness. A flux on a face is
// not rough across that face.
Box smooth_interior(const Model& model) {
  const Mesh& mesh = model.mesh;
  Box interior;
  for (int a = 0; a < mesh.dimensions(); ++a) {
    interior[a] = mesh.periodic(a) ? Range{-kReach, mesh.cells()[a] + kReach} : Range{1, mesh.cells()[a]};
  }
  for (const Rule& rule : model.rules) {
    if (rule.role != Role::kFluxFace) continue;
    for (const Part& face : rule.parts) {
      if (face.within[face.normal] == 0) interior[face.normal].begin = 2;
      if (face.within[face.normal] == 1) interior[face.normal].end = mesh.cells()[face.normal] - 1;
    }
  }
  return interior;
}

// Central differences of orders 2, 4, 6 and 8, from the middle outwards. The middle weight is 1, so that their sizes at
// the edge of a region sum to what moving it by half a cell would change.
constexpr std::array<std::array<double, kReach>, kReach> kDifferences{
    {{-1. / 2}, {-4. / 6, 1. / 6}, {-15. / 20, 6. / 20, -1. / 20}, {-56. / 70, 28. / 70, -8. / 70, 1. / 70}}};

// The source in a share of a cell round each node, with a halo.
RowTable<double> density_table(const Scene& scene, const Materials& materials, const RowTable<double>& rhs) {
  const auto key = [&](Index y, Index z, RowKey& list) { list = {rhs.row(y, z), materials.shares.row(y, z)}; };
  RowTable<double> density;
  scene.context.collectively([&] {
    density = make_table<double>(scene.context, scene.owned, key, [&](Index y, Index z, Row<double> row) {
      const auto load = row_of(rhs, y, z);
      const auto shares = row_of(materials.shares, y, z);
      for (Index x = scene.owned[0].begin; x < scene.owned[0].end; ++x) row[x] = load[x] / std::max<int>(shares[x], 1);
    });
  });
  return with_halo(scene.context, density, scene.grid, {kReach, kReach, kReach * scene.mesh.diagonal()[2]});
}

// Over a segment, the sum of `measure(difference)` along one axis, for the highest differences that fit in the
// interior, but which reach at most kMost nodes.
template <Index kMost, class Measure>
double sum_differences(const RowTable<double>& density, Row<const std::uint8_t> shares, const Segment& s, int axis,
                       Range interior, const Measure& measure) {
  std::array<Row<const double>, 2 * kMost + 1> rows;
  for (Index by = -kMost; by <= kMost; ++by) {
    const Point row = step({0, s.y, s.z}, axis, by);
    rows[kMost + by] = row_of(density, row[1], row[2]);
    rows[kMost + by].first -= row[0];
  }
  const auto reach_at = [&](Index i) { return std::min({kMost, i + 1 - interior.begin, interior.end - i}); };
  double total = 0;
  for (Range x{s.x_begin, s.x_begin}; x.begin < s.x_end; x.begin = x.end) {
    const Index reach = reach_at(Point{x.begin, s.y, s.z}[axis]);
    x.end = axis > 0 ? s.x_end : reach < kMost ? x.begin + 1 : std::min<Index>(s.x_end, interior.end + 1 - kMost);
    if (reach < 1) continue;
    const std::array weights = kDifferences[reach - 1];
    std::array<double, kChunk> terms;
    for (Index i = x.begin; i < x.end; ++i) {
      double difference = rows[kMost][i];
      for (Index by = 1; by <= kMost; ++by) difference += weights[by - 1] * (rows[kMost - by][i] + rows[kMost + by][i]);
      terms[i - x.begin] = shares[i] * measure(difference);
    }
    total += sum_over({0, x.size()}, [&](Index i) { return terms[i]; });
  }
  return total;
}

// Adds to each piece's allowance a bound on the error of summing its source at the nodes, or as much of that as
// `suffices()` needs. Where the source is smooth, the error is a twelfth of the net of its second differences, in which
// its waves cancel. High differences see only its jumps and kinks.
void allow_for_quadrature(const Scene& scene, const Materials& materials, const FloatingPieces& pieces,
                          const RowTable<double>& rhs, std::span<double> allowed,
                          const std::function<bool()>& suffices) {
  constexpr double kSmoothShare = 0.5;  // three times the leading term
  constexpr double kRoughShare = 1.25;
  const RowTable<double> density = density_table(scene, materials, rhs);
  const Box interior = smooth_interior(scene.model);
  for (const bool rough : {false, true}) {
    for (int axis = 0; axis < scene.mesh.dimensions(); ++axis) {
      const std::vector<double> sums = pieces.sum(scene.context, [&](const Segment& s) {
        const auto shares = row_of(materials.shares, s.y, s.z);
        return rough ? sum_differences<kReach>(density, shares, s, axis, interior[axis],
                                               [](double d) { return std::abs(d); })
                     : sum_differences<1>(density, shares, s, axis, interior[axis], std::identity{});
      });
      for (Index p = 0; p < pieces.size(); ++p) allowed[p] += (rough ? kRoughShare : kSmoothShare) * std::abs(sums[p]);
      if (suffices()) return;
    }
  }
}

// Whether all that goes into the sources is given cell by cell, so that the nodes sum them without error.
bool summed_exactly(const Model& model) {
  const auto by_cells = [&](const std::optional<Function>& function) {
    return !function || function->is_constant() || model.mesh.reads_cells(*function);
  };
  return std::ranges::all_of(
      model.rules, [&](const Rule& rule) { return !rule.box && by_cells(rule.where) && by_cells(rule.drive); });
}

void check_net_sources(const Scene& scene, const Materials& materials, const FloatingPieces& pieces,
                       const RowTable<double>& rhs, std::span<const double> nets, double unit) {
  const std::vector<double> sizes = pieces.sum(scene.context, [&](const Segment& s) {
    return sum_over(s.x(), [load = row_of(rhs, s.y, s.z)](Index x) { return std::abs(load[x]); });
  });
  std::vector<double> allowed(sizes.size());
  std::ranges::transform(sizes, allowed.begin(), [](double size) { return kRoundingNet * size; });
  const auto all_allowed = [&] {
    return !scene.context.any(
        !std::ranges::equal(nets, allowed, [](double net, double most) { return std::abs(net) <= most; }));
  };
  if (all_allowed()) return;
  if (!summed_exactly(scene.model)) allow_for_quadrature(scene, materials, pieces, rhs, allowed, all_allowed);
  scene.context.collectively([&] {
    for (Index p = 0; p < pieces.size(); ++p) {
      const double explained = std::min(allowed[p], kLargestNet * sizes[p]);
      if (std::abs(nets[p]) <= explained) continue;
      refuse(scene.model.rules[0].drive->origin(),
             fmt::format("the piece at {} has no fixed or convecting node, so its sources and fluxes must sum to zero, "
                         "but their net is {:.6g} (discretisation explains {:.2g}); balance them, or fix a value",
                         scene.mesh.describe({pieces.first_node(p)}), nets[p] * unit, explained * unit));
    }
  });
}

}  // namespace

double remove_net_sources(const Scene& scene, const Materials& materials, const FloatingPieces& pieces,
                          RowTable<double>& rhs, double unit) {
  if (pieces.total() == 0) return 0;
  const Context& context = scene.context;
  const std::vector<double> nets = pieces.sum(context, [&](const Segment& s) {
    return sum_over(s.x(), [load = row_of(rhs, s.y, s.z)](Index x) { return load[x]; });
  });
  if (!context.any(std::ranges::any_of(nets, [](double net) { return net != 0; }))) return 0;
  check_net_sources(scene, materials, pieces, rhs, nets, unit);

  const std::vector<double> volumes = piece_shares(context, materials, pieces);
  const auto key = [&](Index y, Index z, RowKey& list) {
    list = {rhs.row(y, z), materials.shares.row(y, z)};
    for (const Segment& s : pieces.row(y, z)) {
      add_number(list, s.x_begin);
      add_number(list, s.x_end);
      add_number(list, s.piece);
    }
  };
  context.collectively([&] {
    rhs = make_table<double>(context, scene.owned, key, [&](Index y, Index z, Row<double> row) {
      std::ranges::copy(row_of(rhs, y, z).span(scene.owned[0]), row.data);
      const auto shares = row_of(materials.shares, y, z);
      for (const Segment& s : pieces.row(y, z)) {
        const double per_share = nets[s.piece] / volumes[s.piece];
        for (Index x = s.x_begin; x < s.x_end; ++x) row[x] -= per_share * shares[x];
      }
    });
  });
  ExactSum removed;
  for (Index p = 0; p < pieces.size(); ++p) {
    if (scene.owned.contains(pieces.first_node(p))) removed.add(nets[p]);
  }
  return total_over_ranks(context, removed);
}

void remove_means(const Context& context, const Materials& materials, const FloatingPieces& pieces, View<double> u) {
  if (pieces.total() == 0) return;
  const std::vector<double> volumes = piece_shares(context, materials, pieces);
  const std::vector<double> integrals = pieces.sum(context, [&](const Segment& s) {
    const auto shares = row_of(materials.shares, s.y, s.z);
    return sum_over(s.x(), [&, values = row_of(u, s.y, s.z)](Index x) { return shares[x] * values[x]; });
  });
  for_each_row(context, u.box, [&](Index y, Index z, int /*thread*/) {
    for (const Segment& s : pieces.row(y, z)) {
      const double mean = integrals[s.piece] / volumes[s.piece];
      for (double& value : row_of(u, y, z).span(s.x())) value -= mean;
    }
  });
}

}  // namespace halotile::laplace
