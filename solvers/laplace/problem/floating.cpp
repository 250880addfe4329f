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

// Sums the source's differences along one axis over a segment.
class Differences {
 public:
  Differences(const Scene& scene, const Materials& materials, const RowTable<double>& density, int axis)
      : shares_(materials.shares), density_(density), axis_(axis), interior_(smooth_interior(scene.model)[axis]) {}

  // Second differences, with their signs.
  [[nodiscard]] double net(const Segment& s) const { return sum(s, 1, std::identity{}); }
  // The sizes of the highest differences that fit between the faces.
  [[nodiscard]] double roughness(const Segment& s) const {
    return sum(s, kReach, [](double difference) { return std::abs(difference); });
  }

 private:
  template <class Measure>
  [[nodiscard]] double sum(const Segment& s, Index most, const Measure& measure) const {
    const auto reach_at = [&](Index i) { return std::min({most, i + 1 - interior_.begin, interior_.end - i}); };
    const auto shares = row_of(shares_, s.y, s.z);
    double total = 0;
    for (Range x{s.x_begin, s.x_begin}; x.begin < s.x_end; x.begin = x.end) {
      const Index reach = reach_at(Point{x.begin, s.y, s.z}[axis_]);
      x.end = axis_ == 0 && (reach < most || reach_at(s.x_end - 1) < most) ? x.begin + 1 : s.x_end;
      if (reach < 1) continue;
      const auto shifted = [&](Index by) {
        const Point first = step({x.begin, s.y, s.z}, axis_, by);
        return &row_of(density_, first[1], first[2])[first[0]];
      };
      std::array<double, kChunk> difference;
      std::copy_n(shifted(0), x.size(), difference.begin());
      for (Index by = 1; by <= reach; ++by) {
        const double* before = shifted(-by);
        const double* after = shifted(by);
        for (Index i = 0; i < x.size(); ++i) difference[i] += kDifferences[reach - 1][by - 1] * (before[i] + after[i]);
      }
      total += sum_over(x, [&](Index i) { return shares[i] * measure(difference[i - x.begin]); });
    }
    return total;
  }

  const RowTable<std::uint8_t>& shares_;
  const RowTable<double>& density_;
  int axis_;
  Range interior_;
};

// Bounds the error of summing each piece's source at the nodes. Where the source is smooth, that is a twelfth of the
// net of its second differences, in which its waves cancel. High differences see only its jumps and kinks.
std::vector<double> quadrature_errors(const Scene& scene, const Materials& materials, const FloatingPieces& pieces,
                                      const RowTable<double>& rhs) {
  constexpr double kSmoothShare = 0.5;  // three times the leading term
  constexpr double kRoughShare = 1.25;
  const RowTable<double> density = density_table(scene, materials, rhs);
  std::vector<double> errors(pieces.size());
  for (int axis = 0; axis < scene.mesh.dimensions(); ++axis) {
    const Differences differences(scene, materials, density, axis);
    const auto nets = pieces.sum(scene.context, [&](const Segment& s) { return differences.net(s); });
    const auto sizes = pieces.sum(scene.context, [&](const Segment& s) { return differences.roughness(s); });
    for (Index p = 0; p < pieces.size(); ++p) errors[p] += kSmoothShare * std::abs(nets[p]) + kRoughShare * sizes[p];
  }
  return errors;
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
  bool beyond_rounding = false;
  for (Index p = 0; p < pieces.size(); ++p) beyond_rounding |= std::abs(nets[p]) > kRoundingNet * sizes[p];
  if (!scene.context.any(beyond_rounding)) return;

  const std::vector<double> errors =
      summed_exactly(scene.model) ? std::vector<double>(nets.size()) : quadrature_errors(scene, materials, pieces, rhs);
  scene.context.collectively([&] {
    for (Index p = 0; p < pieces.size(); ++p) {
      const double explained = std::min(errors[p] + kRoundingNet * sizes[p], kLargestNet * sizes[p]);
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
