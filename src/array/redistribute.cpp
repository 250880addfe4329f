#include "halotile/redistribute.hpp"

#include <algorithm>
#include <optional>

#include "halotile/error.hpp"
#include "src/array/exchange.hpp"

namespace halotile {

void redistribute_bytes(const Context& context, const ArrayRef<const void>& from, const ArrayRef<void>& to,
                        Index entry_bytes) {
  const auto timer = context.time("redistribute", Activity::kCommunication);
  std::optional<Exchange> exchange;
  context.collectively([&] {
    if (std::max(from.layout.ranks_needed(), to.layout.ranks_needed()) > context.ranks()) {
      throw InputError("a layout uses more ranks than the communicator has");
    }
    exchange.emplace(context, plan_redistribution(context.rank(), from.layout, to.layout), entry_bytes);
  });
  if (exchange) exchange->run({from.data, from.strides}, {to.data, to.strides});
}

}  // namespace halotile
