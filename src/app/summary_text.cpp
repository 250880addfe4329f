#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "src/app/summary.hpp"
#include "src/app/units.hpp"

namespace halotile::app {
namespace {

/// More results than this go two to a line, to keep the summary on one screen.
constexpr std::size_t kMostInOneColumn = 8;

std::string labelled(std::string_view label, std::string_view text) { return fmt::format("{:<10}{}\n", label, text); }

std::string placement(const Usage& usage) {
  std::string text = fmt::format("{} x {}, {}, process grid {}", count_of(usage.ranks, "rank"),
                                 count_of(usage.threads, "thread"), usage.simd, format_shape(usage.process_grid));
  if (usage.idle_ranks > 0) text += fmt::format(", {} idle", count_of(usage.idle_ranks, "rank"));
  return text;
}

std::string results_table(const RunSummary& summary) {
  std::map<std::string, std::string_view> marks;
  for (const io::Verdict& verdict : summary.verdicts) marks[verdict.name] = verdict.passed() ? "ok" : "FAILED";
  std::size_t width = 0;
  for (const auto& result : summary.results) width = std::max(width, result.first.size());
  const auto cell = [&](std::size_t i) {
    if (i >= summary.results.size()) return std::string();
    const auto& [name, value] = summary.results[i];
    return fmt::format("  {:<{}}  {:<17.10g} {:<6}", name, width, value, marks[name]);
  };

  const std::size_t count = summary.results.size();
  const std::size_t rows = count > kMostInOneColumn ? (count + 1) / 2 : count;
  std::string table;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::string line = cell(row) + cell(row + rows);
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return table;
}

std::string activities_table(const RunSummary& summary) {
  using Spread = RunSummary::Spread;
  std::string table =
      labelled("seconds", fmt::format("{:>9}{:>15}{:>9}{:>9}", "compute", "communication", "waiting", "I/O"));
  for (const auto& [label, member] :
       {std::pair{"  least", &Spread::least}, std::pair{"  mean", &Spread::mean}, std::pair{"  most", &Spread::most}}) {
    const auto& [compute, communication, waiting, io] = summary.activities;
    table += labelled(label, fmt::format("{:9.3f}{:15.3f}{:9.3f}{:9.3f}", compute.*member, communication.*member,
                                         waiting.*member, io.*member));
  }
  return table;
}

}  // namespace

std::string to_text(const RunSummary& summary) {
  std::string text =
      summary.headline + "\n\n" + results_table(summary) + "\n" + labelled("ran on", placement(summary.usage));
  const RunSummary::Seconds& seconds = summary.seconds;
  text += labelled("time", fmt::format("{}: input {}, solve {}, check {}, output {}", format_duration(seconds.total),
                                       format_duration(seconds.input), format_duration(seconds.solve),
                                       format_duration(seconds.check), format_duration(seconds.output)));
  text += activities_table(summary) + labelled("rate", summary.rate);
  text +=
      labelled("a rank", fmt::format("sent at most {} and held at most {} of memory",
                                     format_bytes(summary.usage.sent_bytes), format_bytes(summary.usage.memory_bytes)));
  std::string files;
  for (const std::filesystem::path& file : summary.files) files += (files.empty() ? "" : ", ") + file.string();
  return text + labelled("wrote", files.empty() ? "nothing" : files);
}

std::string to_text(const PlanSummary& summary) {
  std::string text = summary.headline + "\n\n" + labelled("runs on", placement(summary.usage));
  text += labelled("memory", format_bytes(summary.usage.memory_bytes) + " a rank");
  for (const auto& [label, line] : summary.lines) text += labelled(label, line);
  return text;
}

}  // namespace halotile::app
