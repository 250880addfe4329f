// How a Laplace problem is solved, and how the caller follows the solve.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "halotile/context.hpp"
#include "halotile/layout.hpp"

namespace halotile::laplace {

enum class Method : std::uint8_t { kMultigrid, kJacobi };

/// What is held against the tolerance.
enum class Stop : std::uint8_t {
  kError,     ///< the estimated largest error over the range of u; the flows must balance too
  kResidual,  ///< the 2-norm of b - Au over that of b
  kChange,    ///< the largest change in one iteration
  kCount,     ///< nothing: exactly `max_iterations` are done
};

struct Options {
  Method method = Method::kMultigrid;
  Stop stop = Stop::kError;
  /// Without one it is 1e-10, and an error under 1e-8 passes if rounding allows no better.
  std::optional<double> tolerance{};
  /// Without one, multigrid takes at most 200 and Jacobi has no cap.
  std::optional<Index> max_iterations{};
  /// Jacobi's damping. Without one it is 1, or less where 1 would not converge.
  std::optional<double> weight{};
  /// Without one, the grid with the least halo traffic.
  std::optional<ProcessGrid> process_grid{};
  HaloMode halo = HaloMode::kAuto;
  /// The Jacobi sweeps that one exchange feeds; 0 chooses.
  int halo_depth = 0;
  /// Starts any error message about the options.
  std::string origin = "solver";
};

/// The stopping rule's measure, at one of the times it was tested.
struct Measurement {
  Index iteration = 0;
  double measure = 0;
  bool guessed = false;  ///< Jacobi guesses its error, for the record, until a measurement may end the run.
};

/// The same on every rank.
struct Progress {
  Index iteration = 0;
  double measure = 0;  ///< the latest; NaN before the first test
  double tolerance = 0;
};

enum class Next : std::uint8_t { kContinue, kStop };

/// Called on every rank between iterations (for Jacobi, between blocks of sweeps). It may make collective calls, among
/// them Solver::solution. If it returns kStop on any rank, all stop.
using Monitor = std::function<Next(const Progress&)>;

enum class Outcome : std::uint8_t {
  kConverged,      ///< the stopping rule was met
  kStopped,        ///< by the monitor
  kMaxIterations,  ///< were done without meeting the rule
  kStagnated,      ///< more iterations would not help
};

}  // namespace halotile::laplace
