#include "io/job/spelling.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "io/job/text.hpp"

namespace halotile::io {
namespace {

enum class Kind { kNumber, kName, kSign };

struct Token {
  Kind kind;
  std::string_view text;
};

struct Correction {
  std::string_view wrong;
  std::string_view advice;
};

constexpr std::array kCorrections{
    Correction{"=", "write == to test for equality, as in x == 1"},
    Correction{"=<", "write <="},
    Correction{"=>", "write >="},
    Correction{"<>", "write !="},
    Correction{"**", "write ^ for a power, as in x^2"},
    Correction{"&", "write &&"},
    Correction{"|", "write || for 'or', or abs(x) for a size"},
    Correction{"and", "write &&"},
    Correction{"or", "write ||"},
    Correction{"not", "write !(...)"},
    Correction{"%", "write mod(a, b) for a remainder, or 0.05 for 5%"},
    Correction{"#", "put a space before the # of a comment"},
    Correction{";", "put a space before the ; of a comment, and commas between the items of a list"},
    Correction{"[", "use round brackets, and none around a list"},
    Correction{"{", "use round brackets, and a constant's bare name"},
    Correction{"$", "use a constant's bare name"},
    Correction{"\u2212", "write the minus sign as -"},
    Correction{"\u2013", "write the minus sign as -"},
    Correction{"\u00D7", "write *"},
    Correction{"\u03C0", "write pi"},
    Correction{"\u00A0", "it is a no-break space; type a plain one"},
};

constexpr std::array<std::string_view, 6> kComparisons{"<", "<=", ">", ">=", "==", "!="};
constexpr std::array<std::string_view, 5> kClauseEnds{"&&", "||", "?", ":", ","};
constexpr std::array<std::string_view, 8> kOtherSigns{"+", "-", "*", "/", "^", "!", "(", ")"};
constexpr std::array<std::string_view, 10> kPairs{"<=", ">=", "==", "!=", "&&", "||", "**", "=<", "=>", "<>"};

bool among(const auto& signs, std::string_view text) { return std::ranges::find(signs, text) != signs.end(); }

std::size_t skip(std::string_view text, std::size_t from, auto accepts) {
  while (from < text.size() && accepts(text[from])) ++from;
  return from;
}

std::size_t number_length(std::string_view text) {
  const std::size_t mantissa = skip(text, 0, [](char c) { return is_digit(c) || c == '.'; });
  const std::string_view rest = text.substr(mantissa);
  if (!rest.starts_with('e')) return mantissa;
  const std::size_t digits = mantissa + (rest.starts_with("e+") || rest.starts_with("e-") ? 2 : 1);
  const std::size_t end = skip(text, digits, is_digit);
  return end > digits ? end : mantissa;
}

Token first_token(std::string_view text) {
  if (is_digit(text[0]) || text[0] == '.') return {Kind::kNumber, text.substr(0, number_length(text))};
  if (is_name_character(text[0])) return {Kind::kName, text.substr(0, skip(text, 0, is_name_character))};
  if (among(kPairs, text.substr(0, 2))) return {Kind::kSign, text.substr(0, 2)};
  const auto continues_utf8 = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; };
  return {Kind::kSign, text.substr(0, skip(text, 1, continues_utf8))};
}

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  for (text = trim(text); !text.empty(); text = trim(text.substr(tokens.back().text.size()))) {
    tokens.push_back(first_token(text));
  }
  return tokens;
}

std::string join(std::span<const Token> tokens) {
  if (tokens.empty()) return {};
  return {tokens.front().text.begin(), tokens.back().text.end()};
}

void check_vocabulary(const Token& token, std::string_view origin) {
  const auto* const correction = std::ranges::find(kCorrections, token.text, &Correction::wrong);
  const bool known = token.kind != Kind::kSign || among(kComparisons, token.text) || among(kClauseEnds, token.text) ||
                     among(kOtherSigns, token.text);
  if (correction != kCorrections.end()) {
    refuse(origin, quote(token.text) + " has no meaning in an expression; " + std::string(correction->advice));
  }
  if (!known) refuse(origin, quote(token.text) + " has no meaning in an expression");
}

void check_neighbours(const Token& left, const Token& right, std::string_view origin) {
  const bool left_ends_value = left.kind != Kind::kSign || left.text == ")";
  const bool right_starts_value = right.kind != Kind::kSign || (right.text == "(" && left.kind != Kind::kName);
  if (left_ends_value && right_starts_value) {
    refuse(origin, "an operator is missing between " + quote(left.text) + " and " + quote(right.text) +
                       "; write a product with *, a list with commas, and numbers without units");
  }
}

[[noreturn]] void refuse_comma(std::span<const Token> tokens, std::size_t comma, std::string_view origin) {
  if (comma > 0 && comma + 1 < tokens.size() && tokens[comma - 1].kind == Kind::kNumber &&
      tokens[comma + 1].kind == Kind::kNumber) {
    const std::string whole(tokens[comma - 1].text);
    const std::string part(tokens[comma + 1].text);
    const std::string grouped = part.size() == 3 && whole != "0" ? " or " + whole + part : "";
    refuse(origin, "one number is expected, but " + quote(join(tokens.subspan(comma - 1, 3))) + " is two; write " +
                       whole + "." + part + grouped);
  }
  refuse(origin, "one value is expected here, not a list");
}

/// What stands between one pair of brackets since its last `&&`, `||`, `?`, `:` or comma.
struct Clause {
  bool in_call = false;
  std::size_t start = 0;
  std::optional<std::size_t> comparison;
};

[[noreturn]] void refuse_chain(std::span<const Token> tokens, const Clause& clause, std::size_t second,
                               std::string_view origin) {
  const std::size_t middle = clause.comparison.value_or(clause.start) + 1;
  std::size_t end = second + 1;
  for (int depth = 0; end < tokens.size() && (depth > 0 || !among(kClauseEnds, tokens[end].text)); ++end) {
    depth += static_cast<int>(tokens[end].text == "(") - static_cast<int>(tokens[end].text == ")");
    if (depth < 0) break;
  }
  refuse(origin, "comparisons do not chain; write " + quote(join(tokens.subspan(clause.start, second - clause.start)) +
                                                            " && " + join(tokens.subspan(middle, end - middle))));
}

void check_clauses(std::span<const Token> tokens, std::string_view origin) {
  std::vector<Clause> open(1);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (text == "(") {
      open.push_back({i > 0 && tokens[i - 1].kind == Kind::kName, i + 1, std::nullopt});
    } else if (text == ")") {
      if (open.size() == 1) refuse(origin, "a ')' has no '(' to close");
      open.pop_back();
    } else if (among(kClauseEnds, text)) {
      if (text == "," && !open.back().in_call) refuse_comma(tokens, i, origin);
      open.back() = {open.back().in_call, i + 1, std::nullopt};
    } else if (among(kComparisons, text)) {
      if (open.back().comparison) refuse_chain(tokens, open.back(), i, origin);
      open.back().comparison = i;
    }
  }
  if (open.size() > 1) refuse(origin, "a '(' is never closed");
}

}  // namespace

CheckedText check_spelling(std::string_view text, std::string_view origin) {
  const std::string lower = lower_case(text);
  const std::vector<Token> tokens = tokens_of(lower);
  for (const Token& token : tokens) check_vocabulary(token, origin);
  check_clauses(tokens, origin);

  CheckedText checked;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool last = i + 1 == tokens.size();
    if (!last) check_neighbours(tokens[i], tokens[i + 1], origin);
    checked.text += tokens[i].text;
    if (tokens[i].kind == Kind::kName) {
      (!last && tokens[i + 1].text == "(" ? checked.functions : checked.names).emplace(tokens[i].text);
    }
  }
  return checked;
}

}  // namespace halotile::io
