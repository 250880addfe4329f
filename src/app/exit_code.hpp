#pragma once

#include <cstdint>

namespace halotile::app {

enum class ExitCode : std::uint8_t {
  kDone = 0,
  kFailed = 1,  ///< the disk, the memory or MPI
  kBadInput = 2,
  kUnfinished = 3,  ///< stopped before the stopping rule was met
  kWrong = 4,       ///< an [expect] line or the self-check failed
};

}  // namespace halotile::app
