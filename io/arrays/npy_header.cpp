#include "io/arrays/npy_header.hpp"

#include <bit>
#include <charconv>
#include <set>
#include <string>

#include "halotile/error.hpp"
#include "io/arrays/convert.hpp"

namespace halotile::io {
namespace {

/// Reads the Python dictionary that describes the array.
class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) fail("a quoted word");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  std::vector<Index> tuple() {
    std::vector<Index> values;
    expect("(");
    while (!accept(")")) {
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), values.emplace_back());
      if (error != std::errc{} || values.back() < 0) fail("a size");
      rest_.remove_prefix(end - rest_.begin());
      accept("L");  // Python 2's long integers.
      accept(",");
    }
    return values;
  }

  [[noreturn]] static void fail(std::string_view expected) {
    throw InputError("the .npy header is damaged: expected " + std::string(expected));
  }

 private:
  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  std::string_view rest_;
};

/// From a string such as "<f8".
void parse_type(std::string_view text, NpyHeader& header) {
  constexpr std::string_view kKinds = "biufc";  // In the order of NumberType::Kind.
  const bool numeric = text.size() >= 3 && std::string_view("<>|=").find(text[0]) != std::string_view::npos &&
                       kKinds.find(text[1]) != std::string_view::npos &&
                       std::from_chars(text.begin() + 2, text.end(), header.type.bytes).ptr == text.end();
  if (numeric) header.type.kind = static_cast<NumberType::Kind>(kKinds.find(text[1]));
  if (!numeric || !is_convertible(header.type)) {
    throw InputError("its dtype '" + std::string(text.substr(0, 20)) +
                     "' is no integer, float, complex64 or complex128");
  }
  header.swap_bytes = text[0] == (std::endian::native == std::endian::little ? '>' : '<');
}

void parse_dictionary(std::string_view text, NpyHeader& header) {
  LiteralReader reader(text);
  std::set<std::string_view> keys;
  reader.expect("{");
  while (!reader.accept("}")) {
    const std::string_view key = reader.string();
    reader.expect(":");
    if (key == "descr") {
      if (reader.accept("[")) throw InputError("it holds records; save one field of them as a plain array");
      parse_type(reader.string(), header);
    } else if (key == "fortran_order") {
      header.fortran_order = reader.boolean();
    } else if (key == "shape") {
      header.extents = reader.tuple();
    } else {
      LiteralReader::fail("descr, fortran_order or shape");
    }
    keys.insert(key);
    reader.accept(",");
  }
  if (keys.size() != 3) LiteralReader::fail("descr, fortran_order and shape");
}

}  // namespace

NpyHeader parse_npy_header(std::string_view start) {
  constexpr Index kVersionAt = 6;
  constexpr Index kLengthAt = 8;
  const auto need = [&](Index bytes) {
    if (bytes > kLongestNpyHeader) throw InputError("the .npy header is past the limit of 64 KiB");
    if (bytes > std::ssize(start)) throw InputError("the file is cut off in its header");
  };
  const auto byte = [&](Index at) { return Index{static_cast<unsigned char>(start[at])}; };
  need(kLengthAt + 4);
  const Index version = byte(kVersionAt);
  if (version < 1 || version > 3) throw InputError("unknown .npy version " + std::to_string(version));
  const Index text_at = kLengthAt + (version == 1 ? 2 : 4);
  Index length = 0;
  for (Index at = text_at - 1; at >= kLengthAt; --at) length = length << 8 | byte(at);

  NpyHeader header;
  header.bytes = text_at + length;
  need(header.bytes);
  parse_dictionary(start.substr(text_at, length), header);
  return header;
}

}  // namespace halotile::io
