#include "solvers/laplace/operator/row_exchange.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "src/comm/messages.hpp"
#include "src/layout/transfer_plan.hpp"

namespace halotile::laplace {
namespace {

// Calls `visit(from y, from z, to y, to z)` for the transfer's rows, in the order of its message.
template <class Visit>
void for_each_moved_row(const Transfer& transfer, const Visit& visit) {
  for (const Stretch& z : transfer.stretches[2]) {
    for (Index k = 0; k < z.length; ++k) {
      for (const Stretch& y : transfer.stretches[1]) {
        for (Index j = 0; j < y.length; ++j) visit(y.from + j, z.from + k, y.to + j, z.to + k);
      }
    }
  }
}

void copy_stretches(const std::vector<Stretch>& stretches, Index entry_bytes, const void* from, std::byte* to) {
  for (const Stretch& stretch : stretches) {
    std::memcpy(to + stretch.to * entry_bytes, static_cast<const std::byte*>(from) + stretch.from * entry_bytes,
                stretch.length * entry_bytes);
  }
}

Buffer<std::byte> pack_rows(const UntypedRowTable& table, const Transfer& transfer) {
  const Index entry_bytes = table.pool()->entry_bytes();
  const Index row_bytes = transfer.shape()[0] * entry_bytes;
  const Point origin = table.owned().origin();
  const std::vector<Stretch> packing = transfer.into_message().stretches[0];
  Buffer<std::byte> message(transfer.entries() * entry_bytes);
  std::byte* next = message.data();
  for_each_moved_row(transfer, [&](Index y, Index z, Index /*to_y*/, Index /*to_z*/) {
    copy_stretches(packing, entry_bytes, table.untyped_row(origin[1] + y, origin[2] + z), next);
    next += row_bytes;
  });
  return message;
}

// Gives `into` the sender's rows themselves.
void share_rows(const UntypedRowTable& table, const Transfer& transfer, UntypedRowTable& into) {
  const Point from = table.owned().origin();
  const Point to = into.owned().origin();
  for_each_moved_row(transfer, [&](Index y, Index z, Index to_y, Index to_z) {
    into.set_row(to[1] + to_y, to[2] + to_z, table.untyped_row(from[1] + y, from[2] + z));
  });
}

// Gives `into` the rows of a message, which are as wide as those of its pool.
void store_rows(const std::byte* message, const Transfer& transfer, UntypedRowTable& into) {
  const Index row_bytes = transfer.shape()[0] * into.pool()->entry_bytes();
  const Point to = into.owned().origin();
  for_each_moved_row(transfer, [&](Index /*y*/, Index /*z*/, Index to_y, Index to_z) {
    into.set_row(to[1] + to_y, to[2] + to_z, into.pool()->intern(message));
    message += row_bytes;
  });
}

// Gathers the pieces of the new table's rows, then joins them.
class RowAssembly {
 public:
  RowAssembly(const Layout& layout, const Box& owned, const Point& halo)
      : layout_(&layout), owned_(owned), halo_(halo) {}

  void add_own(const Transfer& transfer, const UntypedRowTable& table) {
    share_rows(table, transfer, strip_for(transfer, false, table.pool()).rows);
  }

  void add_received(const Transfer& transfer, const std::byte* message, Index entry_bytes) {
    auto pool = std::make_shared<RowPool>(transfer.shape()[0], 0, entry_bytes);
    store_rows(message, transfer, strip_for(transfer.out_of_message(), true, std::move(pool)).rows);
  }

  [[nodiscard]] UntypedRowTable join(const Context& context, Index entry_bytes) const {
    UntypedRowTable table(owned_, halo_, entry_bytes);
    const RowGroups groups(table.box(), [&](Index y, Index z, std::vector<const void*>& list) {
      for (const Strip& strip : strips_) list.push_back(strip.rows.untyped_row(y, z));
    });
    std::vector<const void*> stored(groups.size());
    const Index width = table.box()[0].size();
    const auto join_share = [&](Range share, int /*thread*/) {
      for (Index group = share.begin; group < share.end; ++group) {
        const auto [x, y, z] = groups.first(group);
        std::vector<std::byte> row(width * entry_bytes);
        for (const Strip& strip : strips_) {
          if (strip.rows.is_zero(y, z)) continue;
          copy_stretches(strip.stretches, entry_bytes, strip.rows.untyped_row(y, z), &row[halo_[0] * entry_bytes]);
        }
        stored[group] = table.pool()->intern(row.data());
      }
    };
    context.parallel_for(groups.size(), join_share, rows_worth_a_thread(width));
    groups.assign(table, [&](Index group) { return stored[group]; });
    return table;
  }

 private:
  // What one column of the process grid gives to each row. Its ranks all give the same stretches.
  struct Strip {
    int column = 0;
    bool packed = false;  // whether the rows come from messages
    std::vector<Stretch> stretches;
    UntypedRowTable rows;
  };

  Strip& strip_for(const Transfer& transfer, bool packed, std::shared_ptr<RowPool> pool) {
    const int column = layout_->position(transfer.peer).value_or(ProcessGrid{})[0];
    const auto found = std::find_if(strips_.begin(), strips_.end(),
                                    [&](const Strip& s) { return s.column == column && s.packed == packed; });
    if (found != strips_.end()) return *found;
    return strips_.emplace_back(Strip{column, packed, transfer.stretches[0], {owned_, halo_, std::move(pool)}});
  }

  const Layout* layout_;
  Box owned_;
  Point halo_;
  std::vector<Strip> strips_;
};

}  // namespace

UntypedRowTable fetch_untyped_rows(const Context& context, const UntypedRowTable& table, const Layout& layout,
                                   const NodeGrid& onto, const Point& halo) {
  const Index entry_bytes = table.pool()->entry_bytes();
  const TransferPlan plan = plan_with_halo(context.rank(), layout, onto.layout, halo, onto.periodic);
  std::vector<Buffer<std::byte>> sent;
  std::vector<Buffer<std::byte>> received;
  Messages messages(context);
  for (const Transfer& transfer : plan.receives) {
    messages.receive(transfer.peer, received.emplace_back(transfer.entries() * entry_bytes).span());
  }
  for (const Transfer& transfer : plan.sends) {
    messages.send(transfer.peer, sent.emplace_back(pack_rows(table, transfer)).span());
  }
  messages.wait();

  const Box owned = onto.layout.box(context.rank());
  // Without neighbours along x, the zeros that pad each row serve as its halo.
  const bool needs_margin = halo[0] > (onto.has_neighbours(0) ? 0 : 1);
  const Range whole{0, layout.shape()[0]};
  const bool rows_stay_whole = layout.grid()[0] == 1 && table.owned()[0] == whole && owned[0] == whole;
  if (rows_stay_whole && !needs_margin && table.pool()->margin() == 0) {
    UntypedRowTable fetched(owned, halo, table.pool());
    for (const Transfer& transfer : plan.copies) share_rows(table, transfer, fetched);
    for (std::size_t i = 0; i < received.size(); ++i) store_rows(received[i].data(), plan.receives[i], fetched);
    return fetched;
  }
  RowAssembly assembly(layout, owned, halo);
  for (const Transfer& transfer : plan.copies) assembly.add_own(transfer, table);
  for (std::size_t i = 0; i < received.size(); ++i)
    assembly.add_received(plan.receives[i], received[i].data(), entry_bytes);
  return assembly.join(context, entry_bytes);
}

}  // namespace halotile::laplace
