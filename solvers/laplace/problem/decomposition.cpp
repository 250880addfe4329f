#include "solvers/laplace/problem/decomposition.hpp"

#include <algorithm>
#include <limits>
#include <vector>

namespace halotile::laplace {
namespace {

// What a node on a face costs to exchange, in updates of a node. Cutting along x shortens the rows and packs them one
// entry at a time.
constexpr std::array<double, kAxes> kFaceCost{16, 4, 4};

// The time that the busiest rank takes for a sweep.
double sweep_cost(const Point& nodes, const ProcessGrid& grid) {
  std::array<double, kAxes> block{};
  for (int a = 0; a < kAxes; ++a) {
    block[a] = static_cast<double>(std::min(nodes[a], round_up(ceil_div(nodes[a], grid[a]), kNodeGranule[a])));
  }
  const double volume = block[0] * block[1] * block[2];
  double cost = volume;
  for (int a = 0; a < kAxes; ++a) cost += kFaceCost[a] * std::min(grid[a] - 1, 2) * volume / block[a];
  return cost;
}

std::vector<int> divisors(int number) {
  std::vector<int> found;
  for (int d = 1; d <= number / d; ++d) {
    if (number % d != 0) continue;
    found.push_back(d);
    if (d != number / d) found.push_back(number / d);
  }
  std::ranges::sort(found);
  return found;
}

ProcessGrid best_process_grid(const Mesh& mesh, int ranks) {
  // A large count with few factors would give thin slabs, so a few of its ranks may stay out.
  const int fewest = ranks - std::min(ranks / 64, 64);
  ProcessGrid best{};
  double least = std::numeric_limits<double>::infinity();
  for (int used = ranks; used >= fewest; --used) {
    const std::vector<int> factors = divisors(used);
    for (const int px : factors) {
      for (const int py : factors) {
        if (used / px % py != 0) continue;
        const ProcessGrid grid{px, py, used / px / py};
        if (grid[2] > 1 && mesh.dimensions() == 2) continue;
        if (const double cost = sweep_cost(mesh.nodes(), grid); cost < least) {
          least = cost;
          best = grid;
        }
      }
    }
  }
  return best;
}

}  // namespace

NodeGrid decompose(const Mesh& mesh, const Options& options, int ranks) {
  const ProcessGrid grid = options.process_grid ? *options.process_grid : best_process_grid(mesh, ranks);
  return {node_layout(mesh.nodes(), grid), mesh.dimensions(), mesh.grid().periodic};
}

}  // namespace halotile::laplace
