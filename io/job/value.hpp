// Reads one key's text as a typed value.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "io/job/document.hpp"
#include "io/job/expression.hpp"

namespace halotile::io {

/// Each reading throws InputError, with the key's place, if the text is not of that form.
class Value {
 public:
  /// `constants` must outlive the value. `choices` are the words that a keyword may be.
  Value(Entry entry, const Scope& constants, std::string_view choices = {})
      : entry_(std::move(entry)), constants_(&constants), choices_(choices) {}

  /// A finite number.
  [[nodiscard]] double number() const;
  [[nodiscard]] double non_negative() const;
  [[nodiscard]] std::int64_t count(std::int64_t least,
                                   std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
  [[nodiscard]] std::int64_t bytes() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string keyword() const;
  [[nodiscard]] std::vector<std::string> keywords() const;
  [[nodiscard]] std::filesystem::path path() const { return entry_.folder / entry_.value; }
  [[nodiscard]] Expression expression(const Scope& scope) const { return {entry_.value, scope, entry_.origin}; }

  /// The items of a list of `fewest` to `most` numbers. `form` shows the user what is expected: "low, high".
  [[nodiscard]] std::vector<Value> list(std::size_t fewest, std::size_t most, std::string_view form) const;

  /// Another text from the same place.
  [[nodiscard]] Value part(std::string_view text) const;

  [[nodiscard]] const std::string& text() const { return entry_.value; }
  [[nodiscard]] const std::string& origin() const { return entry_.origin; }

 private:
  Entry entry_;
  const Scope* constants_;
  std::string_view choices_;
};

}  // namespace halotile::io
