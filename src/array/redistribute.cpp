#include "halotile/redistribute.hpp"

#include <algorithm>

#include "halotile/error.hpp"
#include "src/array/all_to_all.hpp"

namespace halotile {

void redistribute_bytes(const Context& context, const ArrayRef<const void>& from, const ArrayRef<void>& to,
                        Index entry_bytes, AllToAll route) {
  const auto timer = context.time("redistribute", Activity::kCommunication);
  TransferPlan plan;
  context.collectively([&] {
    if (std::max(from.layout.ranks_needed(), to.layout.ranks_needed()) > context.ranks()) {
      throw InputError("a layout uses more ranks than the communicator has");
    }
    plan = plan_redistribution(context.rank(), from.layout, to.layout);
  });
  all_to_all(context, plan, entry_bytes, {from.data, from.strides}, {to.data, to.strides}, route);
}

}  // namespace halotile
