// What a run says at its start about settings that are probably not meant.
#pragma once

#include <optional>
#include <string>

#include "src/app/run.hpp"

namespace halotile::app {

/// One line with the remedy, if the host's cores are left idle or oversubscribed.
std::optional<std::string> core_hint(const Host& host);

void give_hints(const Run& run);

}  // namespace halotile::app
