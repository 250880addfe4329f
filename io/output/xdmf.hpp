#pragma once

#include <string>

#include "io/output/content.hpp"

namespace halotile::io {

/// The XDMF file through which ParaView opens a grid's output. `output` is that file's name, without a folder, so
/// that the two can be moved together.
[[nodiscard]] std::string xdmf_text(const GridOutput& grid, const std::string& output);

/// XDMF parts a file's name from its dataset at a colon.
[[nodiscard]] inline bool xdmf_can_name(const std::string& output) { return output.find(':') == std::string::npos; }

}  // namespace halotile::io
