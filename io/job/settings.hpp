// One section of a job, held against the declared keys and completed with their defaults.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/job/document.hpp"
#include "io/job/keys.hpp"
#include "io/job/value.hpp"

namespace halotile::io {

/// What the readers of a job's sections share.
struct Source {
  const Document& document;
  JobKind kind;
  const Scope& constants;

  /// The entries of a section whose keys the user names; none if it is absent.
  [[nodiscard]] std::span<const Entry> entries(const std::string& section) const;
};

class Settings {
 public:
  /// The section may be absent. Throws InputError if it has an unknown key, and suggests the nearest.
  Settings(const Source& source, const std::string& section);

  /// Whether the user wrote the key.
  [[nodiscard]] bool has(const std::string& key) const { return written_.contains(key); }

  /// The written value or the default. Throws InputError if there is neither.
  [[nodiscard]] const Value& operator[](const std::string& key) const;

  [[nodiscard]] std::string text_or_empty(const std::string& key) const { return has(key) ? (*this)[key].text() : ""; }
  [[nodiscard]] std::optional<Expression> expression_if_given(const std::string& key, const Scope& scope) const;

  /// Of several groups of keys that exclude each other, the one that is written. Throws InputError unless there is
  /// exactly one. `advice` tells the user what the choices are.
  [[nodiscard]] std::size_t one_of(const std::vector<std::vector<std::string>>& groups, std::string_view advice) const;

  /// What follows the dot in the section's header.
  [[nodiscard]] std::string label() const { return name_.substr(name_.find('.') + 1); }
  [[nodiscard]] const std::string& origin() const { return origin_; }

 private:
  std::string name_;
  std::string origin_;
  std::map<std::string, Value> values_;
  std::set<std::string> written_;
};

/// Throws InputError for the first section or key that this kind of job does not have.
void check_names(const Source& source);

/// Throws InputError unless expressions could refer to the name.
void require_identifier(std::string_view name, std::string_view origin);

/// Throws InputError unless the name can label a result, in the summary and in HDF5.
void require_label(std::string_view name, std::string_view origin);

}  // namespace halotile::io
