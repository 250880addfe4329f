#include <cmath>
#include <nlohmann/json.hpp>

#include "src/app/summary.hpp"

namespace halotile::app {
namespace {

using Json = nlohmann::ordered_json;

void add(Json& object, const Details& details) {
  for (const auto& detail : details)
    std::visit([&](const auto& value) { object[detail.first] = value; }, detail.second);
}

void add(Json& object, const Usage& usage) {
  add(object, {{"ranks", Index{usage.ranks}},
               {"threads", Index{usage.threads}},
               {"simd", usage.simd},
               {"process_grid", usage.process_grid},
               {"idle_ranks", Index{usage.idle_ranks}},
               {"memory_bytes", usage.memory_bytes},
               {"sent_bytes", usage.sent_bytes}});
}

Json object_of(const Details& details) {
  Json object = Json::object();
  add(object, details);
  return object;
}

/// So that `iterations` is written 12, not 12.0.
bool is_count(double value) { return std::abs(value) < 0x1p53 && value == std::floor(value); }

/// Doubles keep all their digits, and become null where they are not finite. A path need not be UTF-8.
std::string dump(const Json& object) { return object.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace

std::string to_json(const RunSummary& summary) {
  Json object;
  for (const auto& [name, value] : summary.results) {
    object["results"][name] = is_count(value) ? Json(static_cast<Index>(value)) : Json(value);
  }
  object["expect"] = Json::object();
  for (const io::Verdict& verdict : summary.verdicts) object["expect"][verdict.name] = verdict.passed();
  object["exit_code"] = static_cast<int>(summary.code);
  const auto& [input, solve, check, output, total] = summary.seconds;
  object["seconds"] =
      object_of({{"input", input}, {"solve", solve}, {"check", check}, {"output", output}, {"total", total}});
  for (int activity = 0; activity < kActivities; ++activity) {
    const auto& [least, mean, most] = summary.activities[activity];
    object["activities"][kActivityNames[activity]] = object_of({{"least", least}, {"mean", mean}, {"most", most}});
  }
  add(object, summary.usage);
  add(object, summary.details);
  object["files"] = std::vector<std::string>(summary.files.begin(), summary.files.end());
  return dump(object);
}

std::string to_json(const PlanSummary& summary) {
  Json object;
  add(object, summary.usage);
  add(object, summary.details);
  for (const Details& alternative : summary.alternatives) object["alternatives"].push_back(object_of(alternative));
  return dump(object);
}

}  // namespace halotile::app
