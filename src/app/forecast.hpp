// How far a Laplace solve has come, and how long it has to go.
#pragma once

#include <deque>
#include <optional>

#include "halotile/laplace.hpp"
#include "src/app/console.hpp"

namespace halotile::app {

class Forecast {
 public:
  /// Make it as the solve starts.
  Forecast(Console& console, const laplace::Grid& grid, const laplace::Options& options, std::string measure_name,
           Index first_iteration);

  /// Sets the console's status, and says once if multigrid would spare a long wait.
  void update(const laplace::Progress& progress);

 private:
  [[nodiscard]] std::optional<double> iterations_left(const laplace::Progress& progress) const;

  Console* console_;
  laplace::Options options_;
  std::string measure_name_;
  double nodes_;
  double slowest_decay_;
  Index first_iteration_;
  double start_;
  double next_update_;
  std::deque<laplace::Measurement> recent_;  ///< Over the later half of the iterations.
  bool hinted_ = false;
};

}  // namespace halotile::app
