#pragma once

#include <string>

#include "halotile/context.hpp"

namespace halotile::io {

/// Collective. This rank's part of a Trace Event file; the parts, joined in rank order, are one JSON object.
/// A rank appears as a process, and the ranks' clocks are aligned at a barrier.
[[nodiscard]] std::string trace_part(const Context& context);

}  // namespace halotile::io
