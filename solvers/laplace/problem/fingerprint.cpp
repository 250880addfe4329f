// Tells whether a checkpoint belongs to a problem.

#include "solvers/laplace/problem/hash.hpp"
#include "solvers/laplace/problem/results.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::laplace {

std::uint64_t fingerprint_of(const Solved& solved) {
  const System& system = solved.discrete.system;
  const Point strides = dense_strides(solved.model.mesh.nodes());
  // A sum of the nodes' hashes, as that does not depend on their order.
  std::vector<std::uint64_t> by_thread(solved.context.threads());
  for_each_row(solved.context, solved.owned, [&](Index y, Index z, int thread) {
    const std::array coefficients{row_of(system.link[0], y, z), row_of(system.link[1], y, z),
                                  row_of(system.link[2], y, z), row_of(system.ground, y, z)};
    const auto unknown = row_of(system.unknown, y, z);
    const auto rhs = row_of(system.rhs, y, z);
    const auto u = row_of(solved.u, y, z);
    std::uint64_t sum = 0;
    for (Index x = solved.owned[0].begin; x < solved.owned[0].end; ++x) {
      std::uint64_t hash = mixed(1, static_cast<std::uint64_t>(2 * dot({x, y, z}, strides) + unknown[x]));
      for (const Row<const double>& coefficient : coefficients) hash = mixed(hash, coefficient[x]);
      sum += mixed(mixed(hash, unknown[x] != 0 ? rhs[x] : u[x]), std::uint64_t{0});
    }
    by_thread[thread] += sum;
  });
  std::uint64_t hash = 0;
  for (const std::uint64_t sum : by_thread) hash += sum;
  all_reduce(solved.context, std::span(&hash, 1), MPI_SUM);
  for (const Index cells : solved.model.mesh.cells()) hash = mixed(hash, static_cast<std::uint64_t>(cells));
  return hash;
}

}  // namespace halotile::laplace
