#include "io/job/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>

#include "io/job/text.hpp"

namespace halotile::io {
namespace {

/// Lets 0.3 / 0.1 count as 3.
constexpr double kWholeNumberSlack = 1e-13;
constexpr double kLargestExactInteger = 0x1p53;

template <class Number>
std::optional<Number> plain_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> words = split_words(text);
  if (std::ranges::all_of(words, [](const std::string& word) { return plain_number<double>(word).has_value(); })) {
    return words;
  }
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char c : text) {
    depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
    if (c == ',' && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

}  // namespace

double Value::number() const {
  const std::optional<double> plain = plain_number<double>(text());  // Spares setting up a parser.
  const double number = plain && std::isfinite(*plain) ? *plain : expression(*constants_)({});
  if (!std::isfinite(number)) refuse(origin(), fmt::format("{} is {}; it must be finite", quote(text()), number));
  return number;
}

double Value::non_negative() const {
  const double value = number();
  if (value < 0) refuse(origin(), fmt::format("must not be negative, but is {}", value));
  return value;
}

std::int64_t Value::count(std::int64_t least, std::int64_t most) const {
  std::optional<std::int64_t> whole = plain_number<std::int64_t>(text());
  if (!whole) {
    const double value = number();
    if (std::abs(value) > kLargestExactInteger) refuse(origin(), fmt::format("{} is too large", value));
    if (std::abs(value - std::round(value)) > kWholeNumberSlack * std::abs(value)) {
      refuse(origin(), fmt::format("must be a whole number, but is {}; round(...) makes one", value));
    }
    whole = std::llround(value);
  }
  if (*whole < least) refuse(origin(), fmt::format("must be at least {}, but is {}", least, *whole));
  if (*whole > most) refuse(origin(), fmt::format("must be at most {}, but is {}", most, *whole));
  return *whole;
}

std::int64_t Value::bytes() const {
  // A bare letter is a power of two, as it is for Slurm and ulimit.
  static const std::map<std::string, double> kUnits{
      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},   {"gb", 1e9},   {"tb", 1e12},  {"kib", 0x1p10}, {"mib", 0x1p20},
      {"gib", 0x1p30}, {"tib", 0x1p40}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}};
  const std::string lower = lower_case(text());
  const std::size_t unit_start = lower.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1;
  const auto unit = kUnits.find(lower.substr(unit_start));
  const bool has_unit = unit_start > 0 && unit != kUnits.end();
  const double size = has_unit ? part(lower.substr(0, unit_start)).number() * unit->second : number();
  if (size < 1 || size > kLargestExactInteger) refuse(origin(), "must be a size such as 4 GiB or 500 MB");
  return std::llround(size);
}

bool Value::flag() const {
  const std::string word = lower_case(trim(text()));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse(origin(), "must be true or false, not " + quote(text()));
}

std::string Value::keyword() const {
  std::string word = lower_case(trim(text()));
  const std::vector<std::string> choices = split_words(choices_);
  if (std::ranges::count(choices, word) == 0) {
    refuse(origin(), "must be " + alternatives(choices) + ", not " + quote(text()));
  }
  return word;
}

std::vector<std::string> Value::keywords() const {
  std::vector<std::string> words;
  for (const std::string& word : split_words(text(), ", \t")) {
    words.push_back(part(word).keyword());
    if (std::ranges::count(words, words.back()) > 1) refuse(origin(), quote(word) + " stands twice in the list");
  }
  if (words.empty()) refuse(origin(), "the list is empty");
  return words;
}

std::vector<Value> Value::list(std::size_t fewest, std::size_t most, std::string_view form) const {
  const std::vector<std::string> texts = split_list(text());
  if (texts.size() < fewest || texts.size() > most) {
    refuse(origin(), fmt::format("write {}; {} has {} {}{}", form, quote(text()), texts.size(),
                                 texts.size() == 1 ? "item" : "items",
                                 texts.size() > most ? " (a decimal mark is a point, as in 0.5)" : ""));
  }
  std::vector<Value> items;
  for (const std::string& item : texts) {
    if (trim(item).empty()) refuse(origin(), fmt::format("write {}; {} has an empty item", form, quote(text())));
    items.push_back(part(item));
  }
  return items;
}

Value Value::part(std::string_view text) const {
  return {{entry_.key, std::string(trim(text)), entry_.origin, entry_.folder}, *constants_, choices_};
}

}  // namespace halotile::io
