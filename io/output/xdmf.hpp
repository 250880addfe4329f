#pragma once

#include <filesystem>
#include <string>

#include "io/output/content.hpp"

namespace halotile::io {

/// Whether XDMF has a way to refer to the arrays of an output with this name.
[[nodiscard]] bool xdmf_can_name(const std::string& output, int compress);

/// The XDMF file through which ParaView opens a grid's output. That is now at `written`, and will be called `output`:
/// a name without a folder, so that the two files can be moved together.
[[nodiscard]] std::string xdmf_text(const GridOutput& grid, const std::filesystem::path& written,
                                    const std::string& output);

}  // namespace halotile::io
