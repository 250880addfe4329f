// Catches what people mean one way and muparser would read another, before muparser sees it.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace halotile::io {

struct CheckedText {
  std::string text;                 ///< In lower case, with each function's name against its bracket.
  std::set<std::string> functions;  ///< The names that a bracket follows.
  std::set<std::string> names;      ///< The others.
};

/// Throws InputError, with the right spelling, for `0,5`, `x = 1`, `0 < x < 2`, `2x`, `x**2` and the like.
CheckedText check_spelling(std::string_view text, std::string_view origin);

}  // namespace halotile::io
