#include "io/output/trace.hpp"

#include <fmt/format.h>

#include <iterator>
#include <set>

#include "io/figure/signature.hpp"

namespace halotile::io {

std::string trace_part(const Context& context) {
  constexpr double kMicroseconds = 1e6;
  context.barrier();
  const double now = context.profile().now();
  const double shift = context.max(now) - now;

  const int rank = context.rank();
  std::string text = rank > 0 ? ",\n"
                              : fmt::format(R"({{"otherData":{{"source":"{}"}},"traceEvents":[)"
                                            "\n",
                                            kSignature);
  const auto out = std::back_inserter(text);
  fmt::format_to(out, R"({{"ph":"M","name":"process_name","pid":{0},"args":{{"name":"rank {0}"}}}})", rank);
  std::set<int> threads;
  for (const Profile::Event& event : context.profile().events()) {
    if (threads.insert(event.thread).second) {
      fmt::format_to(out,
                     ",\n"
                     R"({{"ph":"M","name":"thread_name","pid":{0},"tid":{1},"args":{{"name":"thread {1}"}}}})",
                     rank, event.thread);
    }
    // The names are the program's own literals, so they need no escaping.
    fmt::format_to(out,
                   ",\n"
                   R"({{"ph":"X","name":"{}","cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f}}})",
                   event.name, kActivityNames[static_cast<int>(event.activity)], rank, event.thread,
                   (event.begin + shift) * kMicroseconds, (event.end - event.begin) * kMicroseconds);
  }
  return rank + 1 == context.ranks() ? text + "\n]}\n" : text;
}

}  // namespace halotile::io
