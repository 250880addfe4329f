#pragma once

#include "halotile/collectives.hpp"
#include "halotile/context.hpp"
#include "src/array/copy.hpp"
#include "src/layout/transfer_plan.hpp"

namespace halotile {

/// Collective. Carries out a plan once, along the given route. If a rank has no room for its messages, all throw.
/// Sent directly, they take the plan's entries sent and received; a relay holds up to twice that again.
void all_to_all(const Context& context, const TransferPlan& plan, Index entry_bytes, const Source& from,
                const Target& to, AllToAll route);

}  // namespace halotile
