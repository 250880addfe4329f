#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "halotile/error.hpp"
#include "src/app/command_line.hpp"
#include "src/app/console.hpp"
#include "src/app/mpi_session.hpp"
#include "src/app/run.hpp"
#include "src/app/signals.hpp"

namespace halotile::app {
namespace {

ExitCode run_program(const std::vector<std::string>& arguments) {
  Invocation invocation;
  try {
    invocation = parse_command_line(arguments);
  } catch (const InputError& error) {
    // Ending MPI together keeps another rank's exit from killing the first before it has spoken.
    const MpiSession session;
    if (launched_rank() <= 0) print_error(error.what());
    return ExitCode::kBadInput;
  }
  if (invocation.command == Command::kHelp || invocation.command == Command::kVersion) {
    if (launched_rank() <= 0) std::fputs(help_text(invocation).c_str(), stdout);
    return ExitCode::kDone;
  }

  install_signal_handlers();
  const MpiSession session;
  try {
    return execute(invocation);
  } catch (const std::exception& error) {
    return session.fail(error);
  }
}

}  // namespace
}  // namespace halotile::app

int main(int argc, char** argv) { return static_cast<int>(halotile::app::run_program({argv + 1, argv + argc})); }
