// hypre's PFMG-preconditioned CG on the unit box: set-up plus solve to a relative residual of 1e-10, the best of
// three variants. Run one rank a core. The problems are those of bench/multigrid.py.
// usage: hypre_poisson DIMENSIONS NODES_A_SIDE uniform|jump|electrode
#include <HYPRE_struct_ls.h>
#include <mpi.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <string>
#include <vector>

namespace {

using Node = std::array<HYPRE_Int, 3>;

constexpr double kTolerance = 1e-10;
constexpr double kNever = std::numeric_limits<double>::infinity();

struct Problem {
  int dimensions;
  int nodes;
  bool has_jump;
  bool has_electrode;

  // Of the link from a node to its neighbour on one side: 1000 in the middle half of the box, if there is a jump.
  double conductivity(const Node& node, int axis, int side) const {
    for (int d = 0; d < dimensions; ++d) {
      const double x = (node[d] + (d == axis ? 0.5 * side : 0)) / (nodes - 1);
      if (x < 0.25 || x > 0.75) return 1;
    }
    return has_jump ? 1000 : 1;
  }

  bool in_electrode(const Node& node) const {
    double squared = 0;
    for (int d = 0; d < dimensions; ++d) {
      const double offset = node[d] / (nodes - 1.0) - 0.5;
      squared += offset * offset;
    }
    return has_electrode && squared <= 0.2 * 0.2;
  }

  bool is_fixed(const Node& node) const {
    for (int d = 0; d < dimensions; ++d) {
      if (node[d] == 0 || node[d] == nodes - 1) return true;
    }
    return in_electrode(node);
  }

  double fixed_value(const Node& node) const { return has_electrode ? in_electrode(node) : node[dimensions - 1] == 0; }

  // Appends the node's diagonal and its link towards the low end of each axis, and returns its right-hand side.
  double append_row(const Node& node, std::vector<double>& coefficients) const {
    const std::size_t diagonal = coefficients.size();
    coefficients.resize(diagonal + 1 + dimensions);
    double right_side = 0;
    for (int axis = 0; axis < dimensions; ++axis) {
      for (const int side : {-1, 1}) {
        Node neighbour = node;
        neighbour[axis] += side;
        const double link = conductivity(node, axis, side);
        coefficients[diagonal] += link;
        if (is_fixed(node)) continue;
        if (is_fixed(neighbour)) {
          right_side += link * fixed_value(neighbour);
        } else if (side < 0) {
          coefficients[diagonal + 1 + axis] = -link;
        }
      }
    }
    return right_side;
  }
};

struct System {
  HYPRE_StructMatrix a;
  HYPRE_StructVector b;
  HYPRE_StructVector x;
};

// Each rank takes a slab of the interior nodes. Collective.
System assemble(const Problem& problem, int rank, int ranks) {
  const int inner = problem.nodes - 2;
  const int last = problem.dimensions - 1;
  Node low{1, 1, 1};
  Node high{inner, inner, problem.dimensions == 3 ? inner : 1};
  low[last] = 1 + std::int64_t{inner} * rank / ranks;
  high[last] = std::int64_t{inner} * (rank + 1) / ranks;
  HYPRE_StructGrid grid = nullptr;
  HYPRE_StructGridCreate(MPI_COMM_WORLD, problem.dimensions, &grid);
  HYPRE_StructGridSetExtents(grid, low.data(), high.data());
  HYPRE_StructGridAssemble(grid);

  HYPRE_StructStencil stencil = nullptr;
  HYPRE_StructStencilCreate(problem.dimensions, problem.dimensions + 1, &stencil);
  for (int entry = 0; entry <= problem.dimensions; ++entry) {
    Node offset{};
    if (entry > 0) offset[entry - 1] = -1;
    HYPRE_StructStencilSetElement(stencil, entry, offset.data());
  }

  std::vector<double> coefficients;
  std::vector<double> right_side;
  for (int k = low[2]; k <= high[2]; ++k) {
    for (int j = low[1]; j <= high[1]; ++j) {
      for (int i = low[0]; i <= high[0]; ++i) right_side.push_back(problem.append_row({i, j, k}, coefficients));
    }
  }

  System system{};
  std::array<HYPRE_Int, 4> entries{0, 1, 2, 3};
  HYPRE_StructMatrixCreate(MPI_COMM_WORLD, grid, stencil, &system.a);
  HYPRE_StructMatrixSetSymmetric(system.a, 1);
  HYPRE_StructMatrixInitialize(system.a);
  HYPRE_StructMatrixSetBoxValues(system.a, low.data(), high.data(), problem.dimensions + 1, entries.data(),
                                 coefficients.data());
  HYPRE_StructMatrixAssemble(system.a);
  for (HYPRE_StructVector* vector : {&system.b, &system.x}) {
    HYPRE_StructVectorCreate(MPI_COMM_WORLD, grid, vector);
    HYPRE_StructVectorInitialize(*vector);
  }
  HYPRE_StructVectorSetBoxValues(system.b, low.data(), high.data(), right_side.data());
  return system;
}

enum Smoother { kWeightedJacobi = 1, kRedBlack = 2 };
enum Coarsening { kGalerkin = 0, kSevenPoint = 1 };

struct Outcome {
  double seconds = kNever;
  HYPRE_Int iterations = 0;
};

// Collective.
Outcome solve(const System& system, Smoother smoother, Coarsening coarsening) {
  HYPRE_StructVectorSetConstantValues(system.x, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  HYPRE_StructSolver multigrid = nullptr;
  HYPRE_StructPFMGCreate(MPI_COMM_WORLD, &multigrid);
  HYPRE_StructPFMGSetRelaxType(multigrid, smoother);
  HYPRE_StructPFMGSetRAPType(multigrid, coarsening);
  HYPRE_StructPFMGSetSkipRelax(multigrid, 1);
  HYPRE_StructPFMGSetMaxIter(multigrid, 1);
  HYPRE_StructPFMGSetTol(multigrid, 0);
  HYPRE_StructPFMGSetZeroGuess(multigrid);
  HYPRE_StructSolver cg = nullptr;
  HYPRE_StructPCGCreate(MPI_COMM_WORLD, &cg);
  HYPRE_StructPCGSetTol(cg, kTolerance);
  HYPRE_StructPCGSetTwoNorm(cg, 1);
  HYPRE_StructPCGSetMaxIter(cg, 100);
  HYPRE_StructPCGSetPrecond(cg, HYPRE_StructPFMGSolve, HYPRE_StructPFMGSetup, multigrid);
  HYPRE_StructPCGSetup(cg, system.a, system.b, system.x);
  HYPRE_StructPCGSolve(cg, system.a, system.b, system.x);
  MPI_Barrier(MPI_COMM_WORLD);

  Outcome outcome{MPI_Wtime() - start};
  double residual = 0;
  HYPRE_StructPCGGetNumIterations(cg, &outcome.iterations);
  HYPRE_StructPCGGetFinalRelativeResidualNorm(cg, &residual);
  HYPRE_StructPCGDestroy(cg);
  HYPRE_StructPFMGDestroy(multigrid);
  return residual <= kTolerance ? outcome : Outcome{};
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  HYPRE_Init();
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::string kind = argv[3];
  const System system =
      assemble({std::stoi(argv[1]), std::stoi(argv[2]), kind == "jump", kind == "electrode"}, rank, ranks);

  Outcome best;
  for (const Outcome& outcome : {solve(system, kWeightedJacobi, kGalerkin), solve(system, kRedBlack, kSevenPoint),
                                 solve(system, kWeightedJacobi, kSevenPoint)}) {
    if (outcome.seconds < best.seconds) best = outcome;
  }
  if (rank == 0) std::printf("seconds=%g iterations=%d\n", best.seconds, static_cast<int>(best.iterations));
  HYPRE_Finalize();
  MPI_Finalize();
  return best.seconds == kNever ? 1 : 0;
}
