#include "io/job/settings.hpp"

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/variables_map.hpp>

#include "io/job/text.hpp"

namespace halotile::io {
namespace {

namespace po = boost::program_options;

JobKind other_than(JobKind kind) { return kind == JobKind::kLaplace ? JobKind::kMatmul : JobKind::kLaplace; }

bool declares(const std::vector<Key>& keys, std::string_view name) {
  return std::ranges::find(keys, name, &Key::name) != keys.end();
}

/// The sections of a kind of job that pass a test, as their headers spell them.
std::vector<std::string> sections_where(JobKind kind, auto passes) {
  std::vector<std::string> names;
  for (const SectionKeys& section : declared_sections()) {
    if (std::ranges::count(section.kinds, kind) == 0 || !passes(section)) continue;
    for (const std::string& name : split_words(section.name)) names.push_back("[" + name + "]");
  }
  return names;
}

std::string belongs_to_other(JobKind kind) {
  return "only " + std::string(name_of(other_than(kind))) + " jobs have this, and job.kind is " +
         std::string(name_of(kind));
}

[[noreturn]] void refuse_section(const Section& section, JobKind kind) {
  if (!keys_of(section.name, other_than(kind)).empty()) refuse(section.origin, belongs_to_other(kind));
  const std::vector<std::string> known = sections_where(kind, [](const SectionKeys&) { return true; });
  const std::vector<std::string> words = split_words(section.name, ". \t");
  std::vector<std::string> stems;
  stems.reserve(known.size());
  for (const std::string& header : known) stems.push_back(split_words(header, "[.]").front());
  const auto best = std::ranges::find(stems, nearest(words.empty() ? "" : words.front(), stems)) - stems.begin();
  std::string header = known[static_cast<std::size_t>(best)];
  if (words.size() == 2 && header.find('.') != std::string::npos) {
    header.replace(header.find(kAnyName), kAnyName.size(), words.back());
  }
  refuse(section.origin, "unknown section; the nearest is " + header);
}

[[noreturn]] void refuse_key(const Entry& entry, const std::string& section, JobKind kind) {
  if (declares(keys_of(section, other_than(kind)), entry.key)) refuse(entry.origin, belongs_to_other(kind));
  std::vector<std::string> known;
  for (const Key& key : keys_of(section, kind)) known.emplace_back(key.name);
  const std::vector<std::string> homes =
      sections_where(kind, [&](const SectionKeys& other) { return declares(other.keys, entry.key); });
  refuse(entry.origin, "unknown key; the nearest in this section is " + quote(nearest(entry.key, known)) +
                           (homes.empty() ? "" : ", and " + quote(entry.key) + " belongs in " + alternatives(homes)));
}

/// The section's entries and the declared defaults, merged.
po::variables_map merge(const Source& source, const std::string& section, const std::vector<Key>& keys) {
  po::options_description options;
  for (const Key& key : keys) {
    auto* value = po::value<std::string>();  // The description owns it.
    if (!key.fallback.empty()) value->default_value(std::string(key.fallback));
    options.add_options()(std::string(key.name).c_str(), value);
  }
  po::parsed_options parsed(&options);
  for (const Entry& entry : source.entries(section)) {
    if (!declares(keys, entry.key)) refuse_key(entry, section, source.kind);
    parsed.options.emplace_back(entry.key, std::vector{entry.value});
  }
  po::variables_map merged;
  po::store(parsed, merged);
  return merged;
}

}  // namespace

std::span<const Entry> Source::entries(const std::string& section) const {
  const Section* found = document.find(section);
  return found == nullptr ? std::span<const Entry>() : found->entries;
}

Settings::Settings(const Source& source, const std::string& section)
    : name_(section), origin_(source.document.origin(section)) {
  const std::vector<Key> keys = keys_of(section, source.kind);
  for (const auto& [key, value] : merge(source, section, keys)) {
    const Entry* written = source.document.find(section, key);
    if (written != nullptr) written_.insert(key);
    Entry entry{key, value.as<std::string>(), source.document.origin(section, key),
                written == nullptr ? std::filesystem::path() : written->folder};
    values_.try_emplace(key, std::move(entry), source.constants, std::ranges::find(keys, key, &Key::name)->choices);
  }
}

const Value& Settings::operator[](const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) refuse(origin_, "the key " + quote(key) + " is missing");
  return found->second;
}

std::optional<Expression> Settings::expression_if_given(const std::string& key, const Scope& scope) const {
  return has(key) ? std::optional((*this)[key].expression(scope)) : std::nullopt;
}

std::size_t Settings::one_of(const std::vector<std::vector<std::string>>& groups, std::string_view advice) const {
  std::optional<std::size_t> chosen;
  std::string chosen_key;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const auto key = std::ranges::find_if(groups[group], [&](const std::string& name) { return has(name); });
    if (key == groups[group].end()) continue;
    if (chosen) {
      refuse((*this)[*key].origin(), "contradicts " + (*this)[chosen_key].origin() + "; " + std::string(advice));
    }
    chosen = group;
    chosen_key = *key;
  }
  if (!chosen) refuse(origin_, advice);
  return *chosen;
}

void check_names(const Source& source) {
  for (const Section& section : source.document.sections()) {
    const std::vector<Key> keys = keys_of(section.name, source.kind);
    if (keys.empty()) refuse_section(section, source.kind);
    if (declares(keys, kAnyName)) continue;
    for (const Entry& entry : section.entries) {
      if (!declares(keys, entry.key)) refuse_key(entry, section.name, source.kind);
    }
  }
}

void require_identifier(std::string_view name, std::string_view origin) {
  if (!is_identifier(name)) {
    refuse(origin, "expressions could not use this name; take letters a to z, digits and _, and no digit first");
  }
}

void require_label(std::string_view name, std::string_view origin) {
  const auto allowed = [](char c) { return is_name_character(c) || c == '-' || static_cast<signed char>(c) < 0; };
  if (name.empty() || name.starts_with('-') || !std::ranges::all_of(name, allowed)) {
    refuse(origin, "a name is made of letters, digits, _ and -");
  }
}

}  // namespace halotile::io
