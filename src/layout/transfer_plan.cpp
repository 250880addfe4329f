#include "src/layout/transfer_plan.hpp"

#include <algorithm>
#include <utility>

#include "halotile/error.hpp"

namespace halotile {
namespace {

void append(std::vector<Stretch>& stretches, const Stretch& next) {
  if (!stretches.empty()) {
    Stretch& last = stretches.back();
    if (last.from + last.length == next.from && last.to + last.length == next.to) {
      last.length += next.length;
      return;
    }
  }
  stretches.push_back(next);
}

// The transfer with one of its two ends replaced by positions in the message.
Transfer with_packed_end(const Transfer& transfer, Index Stretch::*end) {
  Transfer packed{transfer.peer, {}};
  for (int a = 0; a < kAxes; ++a) {
    Index position = 0;
    for (Stretch stretch : transfer.stretches[a]) {
      stretch.*end = position;
      position += stretch.length;
      append(packed.stretches[a], stretch);
    }
  }
  return packed;
}

Index total_entries(const std::vector<Transfer>& transfers) {
  Index total = 0;
  for (const Transfer& transfer : transfers) total += transfer.entries();
  return total;
}

void keep_unless_empty(std::vector<Transfer>& transfers, Transfer transfer) {
  if (transfer.entries() > 0) transfers.push_back(std::move(transfer));
}

// Splits a copy within one array into those parts that do move.
std::vector<Transfer> moving_parts(Transfer rest) {
  const auto stays = [](const Stretch& stretch) { return stretch.from == stretch.to; };
  std::vector<Transfer> parts;
  for (int a = kAxes - 1; a >= 0; --a) {
    Transfer moving = rest;
    std::erase_if(moving.stretches[a], stays);
    keep_unless_empty(parts, std::move(moving));
    std::erase_if(rest.stretches[a], std::not_fn(stays));
  }
  return parts;
}

TransferPlan plan_from_layout(int rank, const Layout& from, const Layout& to, const FootprintOfRank& wants) {
  if (from.shape() != to.shape()) throw InputError("data can move only between arrays of the same shape");
  const int ranks = std::max(from.ranks_needed(), to.ranks_needed());
  const FootprintOfRank has = [&](int peer) { return footprint(from, peer); };
  return plan_transfers(rank, ranks, has, wants);
}

}  // namespace

Footprint footprint(const Layout& layout, int rank) {
  Footprint owned;
  if (const auto position = layout.position(rank)) {
    for (int a = 0; a < kAxes; ++a) {
      Index local = 0;
      for (const Range& range : layout.axis(a).ranges((*position)[a])) {
        owned[a].push_back({range, local});
        local += range.size();
      }
    }
  }
  return owned;
}

Footprint footprint(const Box& window, const Point& origin, const Point& shape, const AxisFlags& periodic) {
  Footprint wanted;
  for (int a = 0; a < kAxes; ++a) {
    const Range range = periodic[a] ? window[a] : intersect(window[a], Range{0, shape[a]});
    for (Index index = range.begin; index < range.end;) {
      const Index begin = wrap(index, shape[a]);
      const Index length = std::min(range.end - index, shape[a] - begin);
      wanted[a].push_back({{begin, begin + length}, index - origin[a]});
      index += length;
    }
  }
  return wanted;
}

Point Transfer::shape() const {
  Point extent{};
  for (int a = 0; a < kAxes; ++a) {
    for (const Stretch& stretch : stretches[a]) extent[a] += stretch.length;
  }
  return extent;
}

Transfer Transfer::into_message() const { return with_packed_end(*this, &Stretch::to); }
Transfer Transfer::out_of_message() const { return with_packed_end(*this, &Stretch::from); }

Index TransferPlan::entries_sent() const { return total_entries(sends); }
Index TransferPlan::entries_received() const { return total_entries(receives); }

TransferPlan TransferPlan::reversed() const {
  TransferPlan back{receives, sends, copies};
  for (auto* transfers : {&back.sends, &back.receives, &back.copies}) {
    for (Transfer& transfer : *transfers) {
      for (auto& stretches : transfer.stretches) {
        for (Stretch& stretch : stretches) std::swap(stretch.from, stretch.to);
      }
    }
  }
  return back;
}

Transfer overlap(int peer, const Footprint& has, const Footprint& wants) {
  Transfer transfer{peer, {}};
  for (int a = kAxes - 1; a >= 0; --a) {
    for (const Segment& wanted : wants[a]) {
      auto held = std::partition_point(has[a].begin(), has[a].end(),
                                       [&](const Segment& s) { return s.global.end <= wanted.global.begin; });
      for (; held != has[a].end() && held->global.begin < wanted.global.end; ++held) {
        const Range common = intersect(held->global, wanted.global);
        if (common.empty()) continue;
        append(transfer.stretches[a], {held->local + common.begin - held->global.begin,
                                       wanted.local + common.begin - wanted.global.begin, common.size()});
      }
    }
    if (transfer.stretches[a].empty()) break;
  }
  return transfer;
}

TransferPlan plan_transfers(int rank, int ranks, const FootprintOfRank& has, const FootprintOfRank& wants) {
  TransferPlan plan;
  if (rank >= ranks) return plan;
  const Footprint held = has(rank);
  const Footprint wanted = wants(rank);
  keep_unless_empty(plan.copies, overlap(rank, held, wanted));
  // Each rank starts with the next one, so that they do not all send to rank 0 at once.
  for (int step = 1; step < ranks; ++step) {
    const int peer = (rank + step) % ranks;
    keep_unless_empty(plan.sends, overlap(peer, held, wants(peer)));
    keep_unless_empty(plan.receives, overlap(peer, has(peer), wanted));
  }
  return plan;
}

TransferPlan plan_redistribution(int rank, const Layout& from, const Layout& to) {
  return plan_from_layout(rank, from, to, [&](int peer) { return footprint(to, peer); });
}

TransferPlan plan_with_halo(int rank, const Layout& from, const Layout& to, const Point& halo,
                            const AxisFlags& periodic) {
  if (to.is_cyclic()) throw InputError("only a block layout can have a halo");
  return plan_from_layout(rank, from, to, [&](int peer) {
    const Box owned = to.box(peer);
    return footprint(grow(owned, halo), owned.origin(), to.shape(), periodic);
  });
}

TransferPlan plan_halo(int rank, const Layout& layout, const Point& halo, const AxisFlags& periodic) {
  TransferPlan plan = plan_with_halo(rank, layout, layout, halo, periodic);
  if (!plan.copies.empty()) plan.copies = moving_parts(plan.copies.front());
  return plan;
}

}  // namespace halotile
