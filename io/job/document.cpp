#include "io/job/document.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "io/job/limits.hpp"
#include "io/job/text.hpp"

namespace halotile::io {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string valid_utf8(std::string_view text) {
  return boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size());
}

/// Text pasted from a web page has no-break spaces. They count as spaces, except after a quote.
std::string with_plain_spaces(std::string_view line) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  const std::size_t quoted = std::min(line.find_first_of("\"'"), line.size());
  std::string plain(line.substr(0, quoted));
  boost::algorithm::replace_all(plain, kNoBreakSpace, " ");
  return plain.append(line.substr(quoted));
}

/// The text up to a comment, trimmed.
std::string_view before_comment(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool after_space = i == 0 || text[i - 1] == ' ' || text[i - 1] == '\t';
    if (after_space && (text[i] == '#' || text[i] == ';')) return trim(text.substr(0, i));
  }
  return trim(text);
}

/// The value in what follows "=", or nothing if a quote is left open. Only a quote that starts the value counts, so
/// that `bob's data.npy` needs none.
std::optional<std::string_view> value_in(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('"') && !text.starts_with('\'')) return before_comment(text);
  for (auto end = text.find(text[0], 1); end != std::string_view::npos; end = text.find(text[0], end + 1)) {
    const std::size_t next = text.find_first_not_of(" \t", end + 1);
    if (next == std::string_view::npos || text[next] == '#' || text[next] == ';') return text.substr(1, end - 1);
  }
  return std::nullopt;
}

/// The line that reads back as the entry.
std::string line_for(const Entry& entry) {
  for (const std::string mark : {"", "\"", "'"}) {
    const std::string written = std::string(mark).append(entry.value).append(mark);
    if (value_in(with_plain_spaces(written)) == entry.value) return entry.key + " = " + written;
  }
  refuse(entry.origin, "this mix of quotes and comment marks cannot be written in a job file");
}

void check_value(std::string_view value, const std::string& origin) {
  if (trim(value).empty()) refuse(origin, "the value is missing");
  if (value.find_first_of("\r\n") != std::string_view::npos) refuse(origin, "a value must fit on one line");
  if (valid_utf8(value) != value) refuse(origin, "this value is not UTF-8");
}

void check_name_length(std::string_view name, const std::string& origin) {
  if (name.size() > kMaxNameLength) {
    refuse(origin, "the name " + quote(name) + " is over the limit of " + std::to_string(kMaxNameLength) + " bytes");
  }
}

void check_is_text(std::string_view text, const std::string& file) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) refuse(file, "this is UTF-16; save it as UTF-8");
  if (text.find('\0') != std::string_view::npos) refuse(file, "this is not a job file, which is INI text in UTF-8");
  if (text.size() > kMaxJobBytes) {
    refuse(file, "a job file may hold at most " + std::to_string(kMaxJobBytes >> 20) +
                     " MiB; put bulk data in an array file");
  }
}

/// Removes the first line from the text, whichever of LF, CRLF and CR ends it.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

}  // namespace

Document::Document(std::string_view text, const std::filesystem::path& file) : file_(file) {
  check_is_text(text, file.string());
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string section;
  while (!text.empty()) {
    const std::string line = with_plain_spaces(take_line(text));
    lines_.push_back({valid_utf8(line), {}});  // Another encoding does no harm in a comment.
    const std::string_view content = before_comment(line);
    if (content.empty()) continue;
    const std::string where = file.string() + ":" + std::to_string(lines_.size());
    if (valid_utf8(content) != content) refuse(where, "this line is not UTF-8; save the file as UTF-8");
    if (content.starts_with('[')) {
      section = read_header(content, where);
    } else {
      read_entry(line, section, where);
    }
    section_places_.at(section).last_line = lines_.size() - 1;
  }
}

std::string Document::read_header(std::string_view line, const std::string& where) {
  const std::size_t end = line.find(']');
  if (end == std::string_view::npos) refuse(where, "the section header " + quote(line) + " lacks its ']'");
  if (!before_comment(line.substr(end + 1)).empty()) refuse(where, "a section header needs a line of its own");
  std::string name = lower_case(trim(line.substr(1, end - 1)));
  check_name_length(name, where);
  const std::string origin = where + ": [" + name + "]";
  const Section* earlier = find(name);
  if (earlier == nullptr) {
    add_section(name, origin);
  } else if (name.find('.') != std::string::npos) {
    // The order of named sections decides which one wins, so their parts cannot simply be joined.
    refuse(origin, "repeats " + earlier->origin + "; join the two or rename one");
  }
  return name;
}

void Document::read_entry(std::string_view line, const std::string& section, const std::string& where) {
  const std::string_view content = before_comment(line);
  const std::string key = lower_case(trim(content.substr(0, content.find('='))));
  if (content.find('=') == std::string_view::npos || key.empty()) {
    refuse(where, "expected 'key = value' on one line, a [section] or a # comment, but found " + quote(content));
  }
  check_name_length(key, where);
  if (section.empty()) refuse(where, "the key " + quote(key) + " stands before any [section]; start with [job]");
  const std::string origin = where + ": " + section + "." + key;
  const std::optional<std::string_view> value = value_in(line.substr(line.find('=') + 1));
  if (!value) refuse(origin, "a quoted value must end with its closing quote");
  check_value(*value, origin);

  std::vector<Entry>& entries = sections_[section_places_.at(section).index].entries;
  const auto [place, is_new] =
      entry_places_.try_emplace({section, key}, EntryPlace{entries.size(), lines_.size() - 1, std::nullopt});
  if (!is_new) refuse(origin, "repeats line " + std::to_string(place->second.line + 1) + "; remove one of the two");
  entries.push_back({key, std::string(*value), origin, file_.parent_path()});
}

void Document::add_section(const std::string& name, const std::string& origin) {
  if (sections_.size() == kMaxSections) {
    refuse(origin, "a job may have at most " + std::to_string(kMaxSections) + " sections; draw many shapes in a field");
  }
  section_places_[name] = {sections_.size(), lines_.size() - 1};
  sections_.push_back({name, origin, {}});
}

void Document::override_key(std::string_view name, std::string_view value) {
  const std::string lower = lower_case(name);
  const std::string origin = "--" + lower;
  const std::size_t dot = lower.rfind('.');
  if (dot == std::string::npos || dot == 0 || dot + 1 == lower.size() || valid_utf8(lower) != lower ||
      lower.find_first_of(" \t\r\n=[]#;") != std::string::npos) {
    refuse(origin, "an override is written --SECTION.KEY=VALUE");
  }
  const std::string section = lower.substr(0, dot);
  const std::string key = lower.substr(dot + 1);
  check_name_length(section, origin);
  check_name_length(key, origin);
  value = trim(value);
  if (value.starts_with('"') || value.starts_with('\'')) value = value_in(value).value_or(value);
  check_value(value, origin);
  if (find(section) == nullptr) {
    lines_.push_back({"\n[" + section + "]", {}});
    add_section(section, origin);
  }
  set(section, {key, std::string(value), origin, {}});
}

void Document::make_absolute(const std::string& section, const std::string& key) {
  if (find(section, key) == nullptr) return;
  Entry entry = *find(section, key);
  entry.value = std::filesystem::absolute(entry.folder / entry.value).string();
  set(section, std::move(entry));
}

void Document::set(const std::string& section, Entry entry) {
  const SectionPlace& home = section_places_.at(section);
  std::vector<Entry>& entries = sections_[home.index].entries;
  std::vector<std::string>& added = lines_[home.last_line].added;
  const auto [found, is_new] =
      entry_places_.try_emplace({section, entry.key}, EntryPlace{entries.size(), home.last_line, added.size()});
  if (is_new) {
    entries.emplace_back();
    added.emplace_back();
  }
  const EntryPlace& place = found->second;
  (place.added ? added[*place.added] : lines_[place.line].text) = line_for(entry);
  entries[place.index] = std::move(entry);
}

std::string Document::text() const {
  std::string text;
  for (const Line& line : lines_) {
    text.append(line.text).append("\n");
    for (const std::string& added : line.added) text.append(added).append("\n");
  }
  return text;
}

const Section* Document::find(const std::string& section) const {
  const auto place = section_places_.find(section);
  return place == section_places_.end() ? nullptr : &sections_[place->second.index];
}

const Entry* Document::find(const std::string& section, const std::string& key) const {
  const auto place = entry_places_.find({section, key});
  return place == entry_places_.end() ? nullptr : &find(section)->entries[place->second.index];
}

std::string Document::origin(const std::string& section) const {
  const Section* found = find(section);
  return found != nullptr ? found->origin : file_.string() + ": [" + section + "]";
}

std::string Document::origin(const std::string& section, const std::string& key) const {
  const Entry* found = find(section, key);
  return found != nullptr ? found->origin : file_.string() + ": " + section + "." + key;
}

std::string read_job_file(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  std::array<char, 1 << 14> block{};
  while (stream && text.size() <= kMaxJobBytes) {
    stream.read(block.data(), block.size());
    text.append(block.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (!stream && !stream.eof()) {
    refuse(file.string(), "cannot read the job file: " + std::generic_category().message(errno));
  }
  return text;
}

}  // namespace halotile::io
