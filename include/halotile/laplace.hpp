// Solves -div(k grad u) = f on a 2-D or 3-D box, by multigrid or Jacobi.
// Every value that it returns has the same bits on any ranks, threads and process grid.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "halotile/laplace_options.hpp"
#include "halotile/laplace_problem.hpp"

namespace halotile::laplace {

/// How a solve ended. Jacobi leaves NaN for what its stopping rule did not measure: see Solver::complete.
struct Report {
  Outcome outcome = Outcome::kConverged;
  Index iterations = 0;
  double change = 0;          ///< the largest in the last iteration
  double residual = 0;        ///< the 2-norm of b - Au over that of b
  double error_estimate = 0;  ///< the largest error over the range of u

  [[nodiscard]] bool converged() const { return outcome == Outcome::kConverged; }
};

/// What passes through a boundary, an electrode or a fluid, and the range of u on the nodes where it acts.
struct SectionResult {
  std::string name;
  double flow = 0;  ///< into the domain
  double min = 0;   ///< NaN, like `max`, if other sections took all its nodes
  double max = 0;
};

/// What follows from u. The flows, plus `source`, minus `removed_source`, sum to zero.
struct Results {
  double integral = 0;        ///< of u over the conducting cells
  double energy = 0;          ///< the integral of k |grad u|^2
  double source = 0;          ///< the integral of f
  double removed_source = 0;  ///< the net source taken from pieces that have no fixed or convecting node
  Index floating_pieces = 0;  ///< how many such pieces there are
  std::vector<SectionResult> sections;
  std::vector<std::pair<std::string, double>> probes;

  // Both throw InputError for an unknown name.
  [[nodiscard]] const SectionResult& section(std::string_view name) const;
  [[nodiscard]] double probe(std::string_view name) const;
};

/// A problem, made discrete and spread over the ranks, with the state of its solution.
/// Every call is collective unless it says otherwise. A bad problem throws the same InputError on every rank.
class Solver {
 public:
  /// Checks and builds the problem. u starts as `problem.initial`.
  Solver(const Context& context, const Problem& problem, Options options = {});
  Solver(Solver&& other) noexcept;
  Solver& operator=(Solver&& other) noexcept;
  ~Solver();

  /// Iterates from the present u. The first call also sets up multigrid. After a stop it goes on where it was.
  Report solve(const Monitor& monitor = {});
  /// Measures what a Jacobi solve left out of its report: the residual and, unless the sweeps were only counted or
  /// ended early, the error, which costs about half a multigrid solve.
  void complete(Report& report);
  /// Frees multigrid's levels, which the next solve builds again.
  void release_work_space();

  // These keep the set-up, keep u as the next first guess, and count iterations from 0 again.
  /// Replaces `problem.source`.
  void set_source(const Function& source);
  /// Replaces the value, flux or ambient of the section with that name, or the source of such a material.
  void set_value(std::string_view section, const Function& value);

  /// u on `grid.node_shape()` nodes, NaN where no cell conducts. It is valid until u changes.
  [[nodiscard]] ArrayRef<const double> solution();
  [[nodiscard]] Results results();
  /// -k du/d(axis), averaged over each cell.
  [[nodiscard]] Array<double> flux(int axis);
  /// One value a cell.
  [[nodiscard]] Array<double> conductivity() const;
  /// For outlines. For each node, 1 + the index in `problem.sections` of the electrode that holds it, else of the last
  /// material or fluid in the cell of which it is the lowest corner (the last cell, at the high faces), else 0.
  [[nodiscard]] Array<double> regions() const;

  // The state for a checkpoint is solution(), iterations() and history().
  [[nodiscard]] Index iterations() const;                         ///< not collective
  [[nodiscard]] const std::vector<Measurement>& history() const;  ///< not collective
  /// A hash of the discrete equations, the same on any layout.
  [[nodiscard]] std::uint64_t fingerprint() const;
  /// Takes up a saved state; `u` has the shape of solution(), in any layout. Jacobi goes on bit for bit.
  /// Leave out a history that another stopping rule made.
  void resume(const ArrayRef<const double>& u, Index iterations, std::vector<Measurement> history = {});

  [[nodiscard]] ProcessGrid process_grid() const;  ///< not collective

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// What a Solver would do. The byte counts are the largest over the ranks.
struct Plan {
  ProcessGrid process_grid{};
  int idle_ranks = 0;     ///< that own no node
  Point largest_block{};  ///< of nodes
  int halo_depth = 0;
  Index memory_bytes = 0;  ///< without the caller's fields
  Index sent_bytes_per_sweep = 0;
};

/// Not collective: it needs no MPI, allocates no grid and reads only the shapes of fields. Throws InputError.
[[nodiscard]] Plan plan(const Problem& problem, const Options& options, int ranks, int threads = 1);

}  // namespace halotile::laplace
