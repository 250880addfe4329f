// The declared keys, set out for people.
#pragma once

#include <optional>
#include <string>

#include "io/job/keys.hpp"

namespace halotile::io {

/// For a terminal: the keys of one kind of job, or all.
std::string reference_text(std::optional<JobKind> kind);

/// The same as tables, as docs/job-files.md holds them.
std::string reference_markdown(std::optional<JobKind> kind);

}  // namespace halotile::io
