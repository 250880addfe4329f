// Signals ask for a checkpoint: SIGUSR2 alone; SIGUSR1, SIGTERM and SIGINT with a stop.
#pragma once

#include <cstdint>

namespace halotile::app {

/// In rising order of urgency.
enum class Request : std::uint8_t { kNone, kSave, kSaveAndStop };

/// From now on, SIGUSR1 and SIGUSR2 are noted, and a file size limit or a closed pipe is an error, not a death.
void install_signal_handlers();

/// What signals have asked of this rank since the last call.
Request take_request();

/// While it lives, SIGTERM and SIGINT are noted too. At other times nothing is worth saving, and they end the process.
class DeferredTermination {
 public:
  DeferredTermination();
  DeferredTermination(const DeferredTermination&) = delete;
  DeferredTermination& operator=(const DeferredTermination&) = delete;
  ~DeferredTermination();
};

}  // namespace halotile::app
