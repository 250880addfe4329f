// What run and plan report, as a screen of text or as one JSON object.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "halotile/profile.hpp"
#include "io/job/formulas.hpp"
#include "src/app/exit_code.hpp"

namespace halotile::app {

/// Members of the JSON object that only one kind of job has.
using Details = std::vector<std::pair<std::string, std::variant<Index, double, std::string, std::vector<Index>>>>;

/// Measured by run, predicted by plan. Bytes are those of the rank with the most.
struct Usage {
  int ranks = 1;
  int threads = 1;
  std::string simd;
  std::vector<Index> process_grid;
  int idle_ranks = 0;
  Index memory_bytes = 0;
  Index sent_bytes = 0;
};

struct RunSummary {
  /// Of the slowest rank.
  struct Seconds {
    double input = 0;
    double solve = 0;
    double check = 0;
    double output = 0;
    double total = 0;
  };
  /// Seconds, over the ranks.
  struct Spread {
    double least = 0;
    double mean = 0;
    double most = 0;
  };

  ExitCode code = ExitCode::kDone;
  std::vector<std::string> complaints;  ///< Why the code is not kDone.
  std::string headline;                 ///< What was computed, and how it ended.
  io::Results results;
  std::vector<io::Verdict> verdicts;
  Seconds seconds;
  std::array<Spread, kActivities> activities{};
  std::string rate;
  Usage usage;
  Details details;
  std::vector<std::filesystem::path> files;
};

struct PlanSummary {
  std::string headline;
  Usage usage;
  std::vector<std::pair<std::string, std::string>> lines;  ///< A label and its text.
  Details details;
  std::vector<Details> alternatives;
};

std::string to_text(const RunSummary& summary);
std::string to_text(const PlanSummary& summary);
std::string to_json(const RunSummary& summary);
std::string to_json(const PlanSummary& summary);

}  // namespace halotile::app
