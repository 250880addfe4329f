#include "solvers/laplace/multigrid/coarsening.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "solvers/laplace/multigrid/knob.hpp"

namespace halotile::laplace {
namespace {

AxisSplit coarsened(const AxisSplit& fine, Index factor) {
  std::vector<Index> cuts{0};
  for (int part = 0; part < fine.parts(); ++part) cuts.push_back(ceil_div(fine.range(part).end, factor));
  return AxisSplit::at(cuts);
}

}  // namespace

Coarsening::Coarsening(const NodeGrid& fine, const Spacing& spacing) : coarse(fine), coarse_spacing(spacing) {
  const Point shape = fine.layout.shape();
  double shortest = std::numeric_limits<double>::infinity();
  for (int a = 0; a < kAxes; ++a) {
    if (shape[a] > 1) shortest = std::min(shortest, spacing[a]);
  }
  double all_links = 0;
  double weakest_coarsened = 1;
  for (int a = 0; a < kAxes; ++a) {
    if (shape[a] == 1) continue;
    const double link = std::pow(shortest / spacing[a], 2);
    all_links += link;
    if (link < 0.49) continue;  // halving the shortest axis alone brings this one nearer to it
    factor[a] = 2;
    coarse_spacing[a] *= 2;
    weakest_coarsened = std::min(weakest_coarsened, link);
  }
  rough_from = weakest_coarsened / std::max(all_links, 2.0);
  const Layout& layout = fine.layout;
  coarse.layout = Layout({coarsened(layout.axis(0), factor[0]), coarsened(layout.axis(1), factor[1]),
                          coarsened(layout.axis(2), factor[2])});
}

Box Coarsening::sites_of(const Point& block, const Box& fine) const {
  Box sites;
  for (int a = 0; a < kAxes; ++a) sites[a] = {block[a] * factor[a], std::min((block[a] + 1) * factor[a], fine[a].end)};
  return sites;
}

NodeGrid settled(const NodeGrid& grid, Index nodes) {
  // With fewer nodes than this, a rank's messages take longer than its arithmetic.
  static const Index kFewestNodes = knob("FEWEST", 4096);
  const Point shape = grid.layout.shape();
  ProcessGrid parts = grid.layout.grid();
  while (product({parts[0], parts[1], parts[2]}) > std::max<Index>(nodes / kFewestNodes, 1)) {
    int thinnest = -1;
    for (int a = 0; a < kAxes; ++a) {
      if (parts[a] > 1 && (thinnest < 0 || shape[a] / parts[a] < shape[thinnest] / parts[thinnest])) thinnest = a;
    }
    parts[thinnest] = (parts[thinnest] + 1) / 2;
  }
  if (parts == grid.layout.grid() && is_node_layout(grid.layout)) return grid;
  return {node_layout(shape, parts), grid.dimensions, grid.periodic};
}

std::vector<double> smoothing_weights(int sweeps, double rough_from) {
  std::vector<double> roots(sweeps);
  for (int i = 0; i < sweeps; ++i) {
    const double chebyshev = std::cos(std::numbers::pi * (i + 0.5) / sweeps);
    roots[i] = rough_from + (2 - rough_from) * (1 + chebyshev) / 2;
  }
  // One plain sweep solves exactly for a node that only ground holds, however strongly.
  const auto nearer_one = [](double a, double b) { return std::abs(a - 1) < std::abs(b - 1); };
  if (knob("ONE", 1)) *std::min_element(roots.begin(), roots.end(), nearer_one) = 1;
  // The heaviest weight comes first, so that the later sweeps smooth its rounding errors.
  std::vector<double> weights(sweeps);
  std::transform(roots.rbegin(), roots.rend(), weights.begin(), [](double root) { return 1 / root; });
  return weights;
}

}  // namespace halotile::laplace
