#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/job/keys.hpp"

namespace halotile::app {

enum class Command : std::uint8_t { kRun, kPlan, kHelp, kVersion };

struct Invocation {
  Command command = Command::kHelp;
  std::filesystem::path job_file;
  std::vector<std::pair<std::string, std::string>> overrides;  ///< SECTION.KEY and its value
  bool json = false;

  // Of run.
  bool no_output = false;
  bool resume = false;
  bool quiet = false;

  // Of plan.
  std::optional<int> ranks;
  std::optional<int> threads;

  // Of help.
  std::optional<io::JobKind> topic;
  bool markdown = false;
};

/// `arguments` are those after the program's name. Throws InputError.
Invocation parse_command_line(const std::vector<std::string>& arguments);

/// What help or --version prints.
std::string help_text(const Invocation& invocation);

}  // namespace halotile::app
