// A job's text as sections of `key = value` entries that remember where they came from.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace halotile::io {

struct Entry {
  std::string key;               ///< In lower case.
  std::string value;             ///< Without quotes or comment; never empty.
  std::string origin;            ///< "plate.ini:12: grid.cells" or "--grid.cells".
  std::filesystem::path folder;  ///< What a path in the value is relative to.
};

struct Section {
  std::string name;  ///< In lower case: "grid" or "boundary.hot".
  std::string origin;
  std::vector<Entry> entries;  ///< In the order written.
};

/// Knows the INI syntax, and nothing of what the keys mean. Faults are thrown as InputError.
class Document {
 public:
  /// `file` names the text in messages and anchors its relative paths.
  Document(std::string_view text, const std::filesystem::path& file);

  /// Applies a command-line override: sets or adds `name`, which is SECTION.KEY.
  void override_key(std::string_view name, std::string_view value);

  /// Rewrites the path that `key` holds, if the section has that key, so that it holds in any folder.
  void make_absolute(const std::string& section, const std::string& key);

  /// The text as it was written, comments included, with the changes above.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] const Section* find(const std::string& section) const;
  [[nodiscard]] const Entry* find(const std::string& section, const std::string& key) const;

  /// How messages refer to a section or a key, whether it is written or not.
  [[nodiscard]] std::string origin(const std::string& section) const;
  [[nodiscard]] std::string origin(const std::string& section, const std::string& key) const;

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  struct SectionPlace {
    std::size_t index;      ///< In sections_.
    std::size_t last_line;  ///< Added keys follow it.
  };
  struct EntryPlace {
    std::size_t index;  ///< In its section.
    std::size_t line;
    std::optional<std::size_t> added;  ///< Its place among the keys that follow the line, unless it is the line.
  };
  struct Line {
    std::string text;
    std::vector<std::string> added;
  };

  std::string read_header(std::string_view line, const std::string& where);
  void read_entry(std::string_view line, const std::string& section, const std::string& where);
  void add_section(const std::string& name, const std::string& origin);
  void set(const std::string& section, Entry entry);

  std::filesystem::path file_;
  std::vector<Line> lines_;
  std::vector<Section> sections_;
  std::map<std::string, SectionPlace> section_places_;
  std::map<std::pair<std::string, std::string>, EntryPlace> entry_places_;
};

/// The bytes of a job file; of an oversized one, just enough for Document to refuse it.
std::string read_job_file(const std::filesystem::path& file);

}  // namespace halotile::io
