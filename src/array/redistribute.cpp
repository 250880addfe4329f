#include "halotile/redistribute.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "halotile/error.hpp"
#include "src/array/exchange.hpp"
#include "src/comm/mpi.hpp"
#include "src/comm/relay.hpp"

namespace halotile {
namespace {

// Collective.
AllToAll automatic_route(const Context& context, const TransferPlan& plan, Index entry_bytes) {
  const int ranks = context.ranks();
  if (choose_route(ranks, ranks - 1, 0) == AllToAll::kDirect) return AllToAll::kDirect;  // whatever the plan
  std::array<Index, 2> most{std::ssize(plan.sends), plan.entries_sent() * entry_bytes};
  all_reduce<Index>(context, most, MPI_MAX);
  return choose_route(ranks, most[0], most[1]);
}

// Collective. Holds up to three times the entries that the plan sends and receives.
void relay_plan(const Context& context, const TransferPlan& plan, Index entry_bytes, const Source& from,
                const Target& to, const Route& route) {
  Buffer<std::byte> packed;
  context.collectively([&] { packed = Buffer<std::byte>(plan.entries_sent() * entry_bytes, Contents::kAny); });
  std::vector<Packet> packets;
  std::byte* end = packed.data();
  for (const Transfer& send : plan.sends) {
    copy_entries(context, send.into_message(), entry_bytes, from, {end, dense_strides(send.shape())});
    const std::byte* begin = std::exchange(end, end + send.entries() * entry_bytes);
    packets.push_back({context.rank(), send.peer, {begin, end}});
  }
  for (const Transfer& copy : plan.copies) copy_entries(context, copy, entry_bytes, from, to);

  std::vector<const Transfer*> receive_from(context.ranks());
  for (const Transfer& receive : plan.receives) receive_from[receive.peer] = &receive;
  relay(context, route, std::move(packets), [&](const Packet& packet) {
    const Transfer& receive = *receive_from[packet.source];
    copy_entries(context, receive.out_of_message(), entry_bytes, {packet.data.data(), dense_strides(receive.shape())},
                 to);
  });
}

}  // namespace

void redistribute_bytes(const Context& context, const ArrayRef<const void>& from, const ArrayRef<void>& to,
                        Index entry_bytes, AllToAll route) {
  const auto timer = context.time("redistribute", Activity::kCommunication);
  TransferPlan plan;
  context.collectively([&] {
    from.layout.require_within(context.ranks());
    to.layout.require_within(context.ranks());
    plan = plan_redistribution(context.rank(), from.layout, to.layout);
  });
  const Source source{from.data, from.strides};
  const Target target{to.data, to.strides};
  if (route == AllToAll::kAuto) route = automatic_route(context, plan, entry_bytes);
  if (route != AllToAll::kDirect)
    return relay_plan(context, plan, entry_bytes, source, target, {route, context.ranks()});
  std::optional<Exchange> exchange;
  context.collectively([&] { exchange.emplace(context, plan, entry_bytes); });
  exchange->run(source, target);
}

}  // namespace halotile
