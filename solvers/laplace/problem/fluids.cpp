#include "solvers/laplace/problem/fluids.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/laplace/problem/survey.hpp"

namespace halotile::laplace {
namespace {

constexpr double kDiamondRadius = 1.0 / 64;  // in cells
constexpr int kCrossingSteps = 18;
constexpr int kTiltSteps = 11;
constexpr double kFinestTilt = 2.0 / (1 << kTiltSteps);

// A staircase overstates a slanted surface. Weighting each step by the cosine between its normal and the surface's
// makes the sum tend to the true area. The surface crosses the line between two cells' centres; it is found there,
// and again on a small diamond round that point, which gives its slope towards each other axis.
void weigh_by_slope(const Mesh& mesh, int axis, const Survey& survey, std::span<WetSide* const> sides) {
  const auto point = [&](std::size_t i, double along, int across, double aside) {
    Position at = sides[i]->inner;
    at[across] += aside;
    at[axis] += sides[i]->outward * along;
    return at;
  };
  const auto crossing =
      survey.crossings(0, 1, kCrossingSteps, [&](std::size_t i, double t) { return point(i, t, axis, 0); });
  Survey::Answers<double> squared_slope{};
  for (int across = 0; across < mesh.dimensions(); ++across) {
    if (across == axis) continue;
    const auto tilts_towards = [&](double sign) {
      return survey.crossings(-1, 1, kTiltSteps, [&](std::size_t i, double t) {
        return point(i, crossing[i] + kDiamondRadius * t, across, sign * kDiamondRadius * (1 - std::abs(t)));
      });
    };
    // At a corner of the region there is no surface on one side.
    const auto misses = [](double tilt) { return std::abs(tilt) > 1 - kFinestTilt; };
    const auto ahead = tilts_towards(1);
    const auto behind = std::ranges::any_of(ahead, misses) ? tilts_towards(-1) : ahead;
    for (std::size_t i = 0; i < sides.size(); ++i) {
      const double tilt = std::abs(misses(ahead[i]) ? behind[i] : ahead[i]);
      const double slope = tilt / (1 - tilt) * mesh.spacing()[axis] / mesh.spacing()[across];
      if (tilt >= kFinestTilt) squared_slope[i] += slope * slope;
    }
  }
  for (std::size_t i = 0; i < sides.size(); ++i)
    sides[i]->area = static_cast<float>(1 / std::sqrt(1 + squared_slope[i]));
}

void list_wet_sides(const Scene& scene, const Materials& materials, int axis, Index y, Index z,
                    std::vector<WetSide>& sides) {
  const Point back = step({0, y, z}, axis, -1);
  const Row<const double> k_front = row_of(materials.conductivity, y, z);
  const Row<const double> k_back = row_of(materials.conductivity, back[1], back[2]);
  for (Index x = scene.owned[0].begin; x < scene.owned[0].end; ++x) {
    const bool front_conducts = k_front[x] > 0;
    if (front_conducts == (k_back[x + back[0]] > 0)) continue;
    const int to_fluid = front_conducts ? -1 : 1;
    const Point solid = step({x, y, z}, axis, front_conducts ? 0 : -1);
    const Point wet = step(solid, axis, to_fluid);
    const Label fluid = materials.labels[wet].material;
    if (scene.model.rules[fluid].role != Role::kFluid) continue;
    WetSide& side = sides.emplace_back(WetSide{static_cast<std::int32_t>(x), fluid});
    // The surface is that of whichever was drawn later.
    const Label drawn = std::max(fluid, materials.labels[solid].material);
    if (!scene.model.rules[drawn].where || scene.model.rules[drawn].drawn_by_cells) continue;
    side.region = drawn;
    side.outward = static_cast<std::int8_t>(drawn == fluid ? -to_fluid : to_fluid);
    side.inner = scene.mesh.position(scene.mesh.centre(drawn == fluid ? wet : solid));
  }
}

}  // namespace

RowLists<WetSide> wet_sides(const Scene& scene, const Materials& materials, int axis) {
  if (!scene.model.has(Role::kFluid)) return {};
  AxisFlags varies{};
  for (const Rule& rule : scene.model.rules) {
    if (!rule.covers_cells() || !rule.where) continue;
    add_variation(varies, rule.where);
    if (rule.box) varies.fill(true);
  }
  const auto key = [&](Index y, Index z, RowKey& list) {
    for (const Point& cell : {Point{0, y, z}, step({0, y, z}, axis, -1)}) {
      list.push_back(materials.labels.row(cell[1], cell[2]));
      list.push_back(materials.conductivity.row(cell[1], cell[2]));
    }
    add_position(list, varies, y, z);
  };
  RowLists<WetSide> sides(scene.context, scene.owned, key, [&](Index y, Index z, std::vector<WetSide>& list) {
    list_wet_sides(scene, materials, axis, y, z, list);
  });
  survey_items(scene, sides, [&](const Survey& survey, std::span<WetSide* const> batch) {
    weigh_by_slope(scene.mesh, axis, survey, batch);
  });
  return sides;
}

}  // namespace halotile::laplace
