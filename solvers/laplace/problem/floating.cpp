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
    interior[a] = mesh.periodic(a) ? Range{0, mesh.cells()[a]} : Range{1, mesh.cells()[a]};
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

// A bound on the error of summing each piece's source at the nodes: half the sizes of its second differences. That is
// six times the leading error for a smooth source, and moves a jump by half a cell.
std::vector<double> quadrature_errors(const Scene& scene, const Materials& materials, const FloatingPieces& pieces,
                                      const RowTable<double>& rhs) {
  const auto key = [&](Index y, Index z, RowKey& list) { list = {rhs.row(y, z), materials.shares.row(y, z)}; };
  RowTable<double> density =
      make_table<double>(scene.context, scene.owned, key, [&](Index y, Index z, Row<double> row) {
        const auto load = row_of(rhs, y, z);
        const auto shares = row_of(materials.shares, y, z);
        for (Index x = scene.owned[0].begin; x < scene.owned[0].end; ++x)
          row[x] = load[x] / std::max<int>(shares[x], 1);
      });
  density = with_halo(scene.context, density, scene.grid, scene.mesh.diagonal());
  const Box interior = smooth_interior(scene.model);
  return pieces.sum(scene.context, [&](const Segment& s) {
    const auto shares = row_of(materials.shares, s.y, s.z);
    const auto here = row_of(density, s.y, s.z);
    double error = 0;
    for (int a = 0; a < scene.mesh.dimensions(); ++a) {
      if (a > 0 && !interior[a].contains(a == 1 ? s.y : s.z)) continue;
      const Point d = step({}, a);
      const auto before = row_of(density, s.y - d[1], s.z - d[2]);
      const auto after = row_of(density, s.y + d[1], s.z + d[2]);
      error += sum_over(a == 0 ? intersect(s.x(), interior[0]) : s.x(), [&](Index x) {
        return shares[x] * std::abs(before[x - d[0]] - 2 * here[x] + after[x + d[0]]);
      });
    }
    return error / 2;
  });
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
