#include "io/job/reference.hpp"

#include <algorithm>
#include <utility>

#include "io/job/operations.hpp"
#include "io/job/text.hpp"

namespace halotile::io {
namespace {

constexpr std::size_t kPageWidth = 100;
constexpr std::size_t kHelpColumn = 26;

std::string what_it_takes(const Key& key) {
  switch (key.type) {
    case KeyType::kNumber:
      return "number";
    case KeyType::kNumbers:
      return "numbers";
    case KeyType::kCount:
      return "integer";
    case KeyType::kCounts:
      return "integers";
    case KeyType::kFunction:
      return "function of x, y, z and fields";
    case KeyType::kEntries:
      return "function of i, j and random";
    case KeyType::kFlag:
      return "true or false";
    case KeyType::kKeyword:
      return alternatives(split_words(key.choices));
    case KeyType::kKeywords:
      return "any of " + alternatives(split_words(key.choices));
    case KeyType::kBytes:
      return "size, such as 4 GiB";
    case KeyType::kText:
      return "text";
    case KeyType::kInputPath:
    case KeyType::kOutputPath:
      return "path";
    case KeyType::kExpectation:
      return "value +/- tolerance";
  }
  return {};
}

std::string headers_of(const SectionKeys& section) {
  std::string headers;
  for (const std::string& name : split_words(section.name)) headers += (headers.empty() ? "[" : ", [") + name + "]";
  return headers;
}

std::string audience_of(const SectionKeys& section) {
  return section.kinds.size() > 1 ? "every job" : std::string(name_of(section.kinds.front())) + " jobs";
}

/// Calls `group` where the kinds of job change, and `section` for each section that the kind has.
void walk(std::optional<JobKind> kind, auto group, auto section) {
  std::string audience;
  for (const SectionKeys& declared : declared_sections()) {
    if (kind && std::ranges::count(declared.kinds, *kind) == 0) continue;
    if (audience != audience_of(declared)) group(audience = audience_of(declared));
    section(declared);
  }
}

/// `label`, then the text wrapped in a column of its own.
std::string hanging(std::string label, const std::string& text) {
  std::string page;
  std::string line = std::move(label);
  for (const std::string& word : split_words(text)) {
    if (line.size() + 1 + word.size() > kPageWidth) page += std::exchange(line, "") + "\n";
    line.resize(std::max(line.size() + 1, kHelpColumn), ' ');
    line += word;
  }
  return page + line + "\n";
}

std::string function_names() {
  std::string names;
  for (const Operation& operation : operations()) {
    if (is_identifier(operation.name)) names.append(names.empty() ? "" : ", ").append(operation.name);
  }
  return names;
}

}  // namespace

std::string reference_text(std::optional<JobKind> kind) {
  std::string page;
  walk(
      kind, [&](const std::string& audience) { page += "\nKeys of " + audience + ", with their defaults\n"; },
      [&](const SectionKeys& section) {
        page += "\n" + hanging(headers_of(section), std::string(section.help));
        for (const Key& key : section.keys) {
          std::string label = std::string("  ").append(key.name);
          if (!key.fallback.empty()) label.append(" = ").append(key.fallback);
          page += hanging(label, std::string(key.help) + " (" + what_it_takes(key) + ")");
        }
      });
  return page + "\nNumbers are expressions\n\n" + hanging("  operators", "+ - * / ^ < <= > >= == != && || ! ?:") +
         hanging("  functions", function_names());
}

std::string reference_markdown(std::optional<JobKind> kind) {
  std::string page = "## Functions\n\n" + function_names() + "\n";
  walk(
      kind, [&](const std::string& audience) { page += "\n## Keys of " + audience + "\n"; },
      [&](const SectionKeys& section) {
        page += "\n### `" + headers_of(section) + "`\n\n" + std::string(section.help) +
                "\n\n| key | takes | default | meaning |\n| --- | --- | --- | --- |\n";
        for (const Key& key : section.keys) {
          page.append("| `").append(key.name).append("` | ").append(what_it_takes(key)).append(" | ");
          if (!key.fallback.empty()) page.append("`").append(key.fallback).append("`");
          page.append(" | ").append(key.help).append(" |\n");
        }
      });
  return page;
}

}  // namespace halotile::io
