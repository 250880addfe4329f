// Small string helpers, and the one way in which a fault in a job is reported.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/lower_case.hpp"

namespace halotile::io {

/// Throws InputError "origin: problem". An origin reads like "plate.ini:12: grid.cells" or "--grid.cells".
[[noreturn]] void refuse(std::string_view origin, std::string_view problem);

std::string_view trim(std::string_view text);

/// The text in single quotes, cut short if it would flood a message.
std::string quote(std::string_view text);

/// The non-empty runs between any of the separators.
std::vector<std::string> split_words(std::string_view text, std::string_view separators = " \t");

/// "a, b or c".
std::string alternatives(const std::vector<std::string>& words);

/// The candidate that the fewest typing slips turn `word` into. There must be one.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

bool is_digit(char c);
bool is_name_character(char c);

/// Whether expressions can refer to `text`: letters, digits and underscores, and no digit first.
bool is_identifier(std::string_view text);

}  // namespace halotile::io
