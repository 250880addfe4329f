#include "io/arrays/matrix_market_text.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "io/lower_case.hpp"

namespace halotile::io {
namespace {

using Field = MarketHeader::Field;
using Symmetry = MarketHeader::Symmetry;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool starts_comment(char c) { return c == '%' || c == '#'; }

/// Walks over lines of words. LF, CRLF and CR all end a line, since empty lines mean nothing.
class Cursor {
 public:
  Cursor(std::string_view text, Index offset) : begin_(text.begin()), at_(text.begin() + offset), end_(text.end()) {}

  [[nodiscard]] Index offset() const { return at_ - begin_; }
  [[nodiscard]] bool at_end() const { return at_ == end_; }

  /// Whether the line has another word before any comment.
  bool has_word() {
    while (at_ != end_ && is_blank(*at_)) ++at_;
    return at_ != end_ && !is_line_end(*at_) && !starts_comment(*at_);
  }
  void to_next_line() {
    while (at_ != end_ && !is_line_end(*at_)) ++at_;
    if (at_ != end_) ++at_;
  }
  void to_next_word() {
    while (!at_end() && !has_word()) to_next_line();
  }

  /// Goes past the first word, which has any number of % before it.
  bool accept_banner() {
    if (std::string_view(at_, end_).starts_with(kByteOrderMark)) at_ += kByteOrderMark.size();
    while (at_ != end_ && (is_blank(*at_) || is_line_end(*at_) || *at_ == '%')) ++at_;
    constexpr std::string_view kBanner = "matrixmarket";
    if (lower_case(std::string_view(at_, end_).substr(0, kBanner.size())) != kBanner) return false;
    at_ += kBanner.size();
    return true;
  }

  template <class Value>
  Value keyword(std::initializer_list<std::pair<std::string_view, Value>> choices) {
    has_word();
    const std::string_view found = word();
    std::string names;
    for (const auto& [name, value] : choices) {
      if (lower_case(found) == name) return value;
      names += (names.empty() ? "" : " or ") + std::string(name);
    }
    fail("expected " + names + " in the banner, not " + quoted(found));
  }

  double real() {
    start_number();
    double value = 0;
    const auto [next, error] = fast_float::from_chars(at_, end_, value);
    if (error != std::errc{} || !ends_word(next) || std::isinf(value)) return unusual_real();
    at_ = next;
    return value;
  }

  Index integer() {
    start_number();
    Index value = 0;
    const auto [next, error] = std::from_chars(at_, end_, value);
    if (error != std::errc{} || !ends_word(next)) return unusual_integer();
    at_ = next;
    return value;
  }

  [[noreturn]] void fail(const std::string& cause) const { throw MarketError(offset(), cause); }

 private:
  [[nodiscard]] bool ends_word(const char* at) const { return at == end_ || is_blank(*at) || is_line_end(*at); }

  std::string_view word() {
    const char* first = at_;
    while (!ends_word(at_)) ++at_;
    return {first, at_};
  }

  static std::string quoted(std::string_view word) {
    std::string text(word.substr(0, 40));
    std::ranges::replace_if(
        text, [](char c) { return c < ' ' || c > '~'; }, '?');
    return "'" + text + (word.starts_with(text) ? "'" : "' (? stands for a no-break space or other special character)");
  }

  void start_number() {
    if (!has_word()) fail(at_end() ? "the file is cut off in this line" : "a number is missing");
    if (*at_ == '+' && at_ + 1 != end_ && at_[1] != '-') ++at_;
  }

  /// Fortran's 1.5D+03, an infinity, or a fault.
  double unusual_real() {
    const std::string_view found = word();
    std::string text = lower_case(found);
    std::ranges::replace(text, 'd', 'e');
    double value = 0;
    const auto [next, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
    if (text.find_first_of(",;") != std::string::npos) {
      fail(quoted(found) + " is not a number; write decimals with a point, and part numbers with spaces");
    }
    if (error == std::errc::invalid_argument || next != text.data() + text.size())
      fail(quoted(found) + " is not a number");
    if (std::isinf(value) && text.find("inf") == std::string::npos) fail(quoted(found) + " is too large for float64");
    return value;
  }

  /// One written as 3.0 or 1e3, or a fault.
  Index unusual_integer() {
    const std::string_view found = Cursor(*this).word();
    const double value = unusual_real();
    if (value != std::trunc(value)) fail(quoted(found) + " is not an integer");
    if (std::abs(value) >= 0x1p53) fail(quoted(found) + " is too large for an exact integer");
    return static_cast<Index>(value);
  }

  const char* begin_;
  const char* at_;
  const char* end_;
};

void parse_banner(Cursor& cursor, MarketHeader& header) {
  if (!cursor.accept_banner()) cursor.fail("the first line must begin with %%MatrixMarket");
  cursor.keyword<bool>({{"matrix", true}});
  header.coordinate = cursor.keyword<bool>({{"array", false}, {"coordinate", true}});
  header.field = cursor.keyword<Field>({{"real", Field::kReal},
                                        {"double", Field::kReal},
                                        {"integer", Field::kInteger},
                                        {"unsigned-integer", Field::kInteger},
                                        {"complex", Field::kComplex},
                                        {"pattern", Field::kPattern}});
  header.symmetry = cursor.keyword<Symmetry>({{"general", Symmetry::kGeneral},
                                              {"symmetric", Symmetry::kSymmetric},
                                              {"skew-symmetric", Symmetry::kSkew},
                                              {"hermitian", Symmetry::kHermitian}});
  if (header.field == Field::kPattern && !header.coordinate) cursor.fail("a pattern needs the coordinate format");
}

void parse_sizes(Cursor& cursor, MarketHeader& header) {
  if (cursor.at_end()) cursor.fail("the file is cut off before its size line");
  const std::string form = header.coordinate ? "rows, columns and the number of entries" : "rows and columns";
  const auto size = [&] {
    const Index value = cursor.has_word() ? cursor.integer() : -1;
    if (value < 0) cursor.fail("the size line must give " + form);
    return value;
  };
  header.rows = size();
  header.columns = size();
  if (header.coordinate) header.entries = size();
  if (cursor.has_word()) cursor.fail("the size line must give only " + form);
  if (header.symmetry != Symmetry::kGeneral && header.rows != header.columns) {
    cursor.fail("a matrix with a symmetry must be square");
  }
  if (header.coordinate) return;
  if (__builtin_mul_overflow(header.rows, header.columns, &header.entries)) cursor.fail("the matrix is too large");
  if (header.symmetry == Symmetry::kGeneral) return;
  header.entries = (header.entries - header.rows) / 2 + (header.symmetry == Symmetry::kSkew ? 0 : header.rows);
}

void parse_entry(Cursor& cursor, const MarketHeader& header, MarketEntries& entries) {
  if (header.coordinate) {
    const Index row = cursor.integer();
    const Index column = cursor.integer();
    if (row < 1 || row > header.rows || column < 1 || column > header.columns) {
      cursor.fail("row " + std::to_string(row) + ", column " + std::to_string(column) + " is outside the " +
                  std::to_string(header.rows) + " x " + std::to_string(header.columns) + " matrix; both count from 1");
    }
    entries.points.push_back({column - 1, row - 1, 0});
    entries.above_diagonal |= row < column;
    entries.below_diagonal |= row > column;
  }
  if (header.field == Field::kPattern || header.field == Field::kInteger) {
    entries.values.push_back(header.field == Field::kPattern ? 1 : cursor.integer());
  } else {
    entries.values.push_back(std::bit_cast<std::uint64_t>(cursor.real()));
    if (header.field == Field::kComplex) entries.values.push_back(std::bit_cast<std::uint64_t>(cursor.real()));
  }
  if (cursor.has_word()) cursor.fail("the line has more than one entry of the kind that the banner names");
  ++entries.count;
}

}  // namespace

NumberType MarketHeader::type() const {
  using Kind = NumberType::Kind;
  if (field == Field::kComplex) return {Kind::kComplex, 16};
  return {field == Field::kReal ? Kind::kReal : Kind::kSigned, 8};
}

bool has_matrix_market_banner(std::string_view start) { return Cursor(start, 0).accept_banner(); }

Index market_header_bytes(std::string_view start) {
  Cursor cursor(start, 0);
  cursor.accept_banner();
  cursor.to_next_line();
  cursor.to_next_word();
  cursor.to_next_line();
  return cursor.at_end() ? 0 : cursor.offset();
}

MarketHeader parse_market_header(std::string_view text) {
  MarketHeader header;
  Cursor cursor(text, 0);
  parse_banner(cursor, header);
  cursor.to_next_line();
  cursor.to_next_word();
  parse_sizes(cursor, header);
  cursor.to_next_line();
  header.bytes = cursor.offset();
  return header;
}

void parse_market_entries(const MarketHeader& header, std::string_view text, Range starts, MarketEntries& entries) {
  entries.points.clear();
  entries.values.clear();
  entries.count = 0;
  Cursor cursor(text, starts.begin - 1);
  cursor.to_next_line();
  while (cursor.offset() < starts.end) {
    const Index line = cursor.offset();
    if (cursor.has_word()) parse_entry(cursor, header, entries);
    cursor.to_next_line();
    if (cursor.offset() - line >= kLongestMarketLine) throw MarketError(line, "the line is past the limit of 16 KiB");
  }
}

}  // namespace halotile::io
