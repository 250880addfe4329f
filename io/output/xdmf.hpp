#pragma once

#include <string>

#include "io/output/content.hpp"

namespace halotile::io {

// `output` is a name without a folder, so that the files can be moved together.

/// The XDMF file through which ParaView opens a grid's output.
[[nodiscard]] std::string xdmf_text(const GridOutput& grid, const std::string& output);

/// XDMF ends a file's name at a colon, and XML has no control characters. An output with those in its name is read
/// through a link in another HDF5 file.
[[nodiscard]] bool needs_links(const std::string& output);
[[nodiscard]] std::string links_name(const std::string& output);
/// That file's bytes.
[[nodiscard]] std::string links_image(const std::string& output);

}  // namespace halotile::io
