#include "src/comm/relay.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "halotile/memory.hpp"
#include "src/comm/messages.hpp"

namespace halotile {
namespace {

constexpr int kRelayTag = 7002;

// Packets one after the other, each behind its label.
using Bundle = Buffer<std::byte>;

struct Label {
  int source;
  int destination;
  Index bytes;
};

Bundle bundle_up(std::span<const Packet> packets) {
  std::size_t bytes = 0;
  for (const Packet& packet : packets) bytes += sizeof(Label) + packet.data.size();
  Bundle bundle(static_cast<Index>(bytes));
  std::byte* end = bundle.data();
  for (const Packet& packet : packets) {
    const Label label{packet.source, packet.destination, std::ssize(packet.data)};
    std::memcpy(end, &label, sizeof label);
    end = std::copy(packet.data.begin(), packet.data.end(), end + sizeof label);
  }
  return bundle;
}

void append_packets_of(std::span<const std::byte> bundle, std::vector<Packet>& packets) {
  while (!bundle.empty()) {
    Label label{};
    std::memcpy(&label, bundle.data(), sizeof label);
    packets.push_back({label.source, label.destination, bundle.subspan(sizeof label, label.bytes)});
    bundle = bundle.subspan(sizeof label + label.bytes);
  }
}

// Sends each bundle to its rank, its length first, and returns those from the sources.
std::vector<Bundle> swap_bundles(const Context& context, const std::map<int, Bundle>& outgoing,
                                 const std::vector<int>& sources) {
  Messages lengths(context);
  std::vector<Index> lengths_in(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    lengths.receive(sources[i], std::as_writable_bytes(std::span(&lengths_in[i], 1)), kRelayTag);
  }
  Messages bundles(context);
  std::map<int, Index> lengths_out;
  for (const auto& [target, bundle] : outgoing) {
    lengths.send(target, std::as_bytes(std::span(&(lengths_out[target] = bundle.size()), 1)), kRelayTag);
    bundles.send(target, bundle.span(), kRelayTag);
  }
  lengths.wait();

  std::vector<Bundle> incoming;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    bundles.receive(sources[i], incoming.emplace_back(lengths_in[i]).span(), kRelayTag);
  }
  bundles.wait();
  return incoming;
}

}  // namespace

void relay(const Context& context, const Route& route, std::vector<Packet> packets,
           const std::function<void(const Packet&)>& arrive) {
  const int rank = context.rank();
  std::vector<Bundle> held;  // what `packets` point into, after the first round
  for (int round = 0; round < route.rounds(); ++round) {
    std::map<int, std::vector<Packet>> by_next_rank;
    for (const Packet& packet : packets) by_next_rank[route.next(round, rank, packet.destination)].push_back(packet);
    std::map<int, Bundle> outgoing;
    for (const int target : route.targets(round, rank)) outgoing[target] = bundle_up(by_next_rank[target]);
    Bundle staying = bundle_up(by_next_rank[rank]);
    held.clear();

    held = swap_bundles(context, outgoing, route.sources(round, rank));
    held.push_back(std::move(staying));
    packets.clear();
    for (const Bundle& bundle : held) append_packets_of(bundle.span(), packets);
  }
  for (const Packet& packet : packets) arrive(packet);
}

}  // namespace halotile
