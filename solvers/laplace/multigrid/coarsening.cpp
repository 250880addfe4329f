#include "solvers/laplace/multigrid/coarsening.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace halotile::laplace {
namespace {

AxisSplit coarsened(const AxisSplit& fine, Index factor) {
  std::vector<Index> cuts{0};
  for (int part = 0; part < fine.parts(); ++part) cuts.push_back(ceil_div(fine.range(part).end, factor));
  return AxisSplit::at(cuts);
}

// The links along each axis, over the strongest; none along an axis of one node.
std::array<double, kAxes> relative_links(const Resolution& resolution) {
  double shortest = std::numeric_limits<double>::infinity();
  for (int a = 0; a < kAxes; ++a) {
    if (resolution.shape[a] > 1) shortest = std::min(shortest, resolution.spacing[a]);
  }
  std::array<double, kAxes> links{};
  for (int a = 0; a < kAxes; ++a)
    links[a] = resolution.shape[a] > 1 ? std::pow(shortest / resolution.spacing[a], 2) : 0;
  return links;
}

// For a weaker axis, halving only the strongest brings the two nearer to each other.
bool is_coarsened(double relative_link) { return relative_link > 0.49; }

}  // namespace

Point Resolution::factor() const {
  const auto links = relative_links(*this);
  return {is_coarsened(links[0]) ? 2 : 1, is_coarsened(links[1]) ? 2 : 1, is_coarsened(links[2]) ? 2 : 1};
}

Resolution Resolution::coarser() const {
  const Point by = factor();
  Resolution next = *this;
  for (int a = 0; a < kAxes; ++a) {
    next.shape[a] = ceil_div(shape[a], by[a]);
    next.spacing[a] = spacing[a] * static_cast<double>(by[a]);
  }
  return next;
}

double Resolution::rough_from() const {
  double all = 0;
  double weakest = 1;
  for (const double link : relative_links(*this)) {
    all += link;
    if (is_coarsened(link)) weakest = std::min(weakest, link);
  }
  return weakest / std::max(all, 2.0);
}

// A sweep costs little once its tile is in cache, and next to nothing on a small level.
int Resolution::sweeps() const {
  constexpr Index kSmallShare = 12;
  return kSmallShare * product(shape) > finest_sites ? kFewestLatticeSweeps : 2 * kFewestLatticeSweeps;
}

Blocking::Blocking(const NodeGrid& fine, const Point& block_size) : size(block_size), coarse(fine) {
  const Layout& layout = fine.layout;
  coarse.layout = Layout(
      {coarsened(layout.axis(0), size[0]), coarsened(layout.axis(1), size[1]), coarsened(layout.axis(2), size[2])});
}

Box Blocking::sites_of(const Point& block, const Box& fine) const {
  Box sites;
  for (int a = 0; a < kAxes; ++a) sites[a] = {block[a] * size[a], std::min((block[a] + 1) * size[a], fine[a].end)};
  return sites;
}

NodeGrid settled(const NodeGrid& grid, Index nodes, const Point& granule) {
  // With fewer nodes than this, a rank's messages take longer than its arithmetic.
  constexpr Index kFewestNodes = 4096;
  const Point shape = grid.layout.shape();
  ProcessGrid parts = grid.layout.grid();
  while (product({parts[0], parts[1], parts[2]}) > std::max<Index>(nodes / kFewestNodes, 1)) {
    int thinnest = -1;
    for (int a = 0; a < kAxes; ++a) {
      if (parts[a] > 1 && (thinnest < 0 || shape[a] / parts[a] < shape[thinnest] / parts[thinnest])) thinnest = a;
    }
    parts[thinnest] = (parts[thinnest] + 1) / 2;
  }
  if (parts == grid.layout.grid() && is_cut_at(grid.layout, granule)) return grid;
  return {node_layout(shape, parts, granule), grid.dimensions, grid.periodic};
}

std::vector<double> smoothing_weights(int sweeps, double rough_from) {
  // More sweeps do most good by reaching down to smoother errors.
  constexpr double kReach = 1.9;
  rough_from = std::min(rough_from, kReach / sweeps);
  std::vector<double> roots(sweeps);
  for (int i = 0; i < sweeps; ++i) {
    const double chebyshev = std::cos(std::numbers::pi * (i + 0.5) / sweeps);
    roots[i] = rough_from + (2 - rough_from) * (1 + chebyshev) / 2;
  }
  // A light weight follows each heavy one, and damps the rough errors that this has amplified, rounding among them.
  std::vector<double> weights(sweeps);
  for (int i = 0; i < sweeps; ++i) weights[i] = 1 / roots[i % 2 == 0 ? sweeps - 1 - i / 2 : i / 2];
  return weights;
}

}  // namespace halotile::laplace
