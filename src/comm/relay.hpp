#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "halotile/context.hpp"
#include "src/layout/route.hpp"

namespace halotile {

/// Bytes on their way from one rank to another.
struct Packet {
  int source = 0;
  int destination = 0;
  std::span<const std::byte> data;
};

/// Collective. Carries every rank's packets along the route, bundling those that share a link, and calls `arrive` for
/// each that is meant for this rank. Its data lives only during that call.
void relay(const Context& context, const Route& route, std::vector<Packet> packets,
           const std::function<void(const Packet&)>& arrive);

}  // namespace halotile
