// Any text is a job or is refused with an InputError, and a job's own text reads back unchanged.
// What follows a form feed is an override, NAME=VALUE.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "halotile/error.hpp"
#include "io/job/job.hpp"

namespace halotile::io {
namespace {

Job job_of(std::string_view text, std::string_view change) {
  Document document(text, "fuzz.ini");
  change = change.substr(0, change.find('\0'));  // where a command-line argument ends
  const std::size_t equals = change.find('=');
  if (equals != std::string_view::npos) document.override_key(change.substr(0, equals), change.substr(equals + 1));
  return read_job(std::move(document), [](const ArrayReference&) { return std::vector<std::int64_t>{3, 4}; });
}

void try_job(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\f'));
  std::string repeated;
  try {
    repeated = job_of(text, input.substr(std::min(text.size() + 1, input.size()))).document.text();
  } catch (const InputError&) {
    return;
  }
  if (job_of(repeated, "").document.text() != repeated) std::abort();
}

}  // namespace
}  // namespace halotile::io

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  halotile::io::try_job({reinterpret_cast<const char*>(data), size});
  return 0;
}
