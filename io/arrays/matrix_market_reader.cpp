#include "io/arrays/matrix_market_reader.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/arrays/bands.hpp"
#include "io/arrays/convert.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::io {
namespace {

/// Lines are counted only once there is a fault, since a block does not know how many came before it.
[[noreturn]] void refuse_line(const File& file, Index offset, const char* cause) {
  constexpr Index kStep = Index{1} << 20;
  Index line = 1;
  char previous = 0;
  for (Index at = 0; at < offset; at += kStep) {
    for (const char c : file.text({at, std::min(at + kStep, offset)})) {
      line += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
      previous = c;
    }
  }
  throw InputError("line " + std::to_string(line) + ": " + cause);
}

/// The place of an entry of the array format, which lists columns: whole, or from the diagonal down.
Point array_point(const MarketHeader& header, Index number) {
  if (header.symmetry == MarketHeader::Symmetry::kGeneral) return {number / header.rows, number % header.rows, 0};
  // Counted from the end, the columns hold 1, 2, 3, ... entries.
  const Index from_end = header.entries - 1 - number;
  auto later = static_cast<Index>(std::sqrt(2 * static_cast<double>(from_end))) + 1;
  while (later * (later + 1) / 2 > from_end) --later;
  const Index last_column = header.columns - (header.symmetry == MarketHeader::Symmetry::kSkew ? 2 : 1);
  return {last_column - later, header.rows - 1 - (from_end - later * (later + 1) / 2), 0};
}

/// Each round makes the ranks wait for each other, so a block has as many entries as the memory of a few bands can
/// take.
Index block_bytes(const MarketHeader& header, Index file_bytes, NumberType type, int ranks) {
  constexpr Index kBytesAnEntry = 32;
  const Index line = std::min((file_bytes - header.bytes) / (header.entries + 1) + 1, 2 * kBytesAnEntry);
  return band_bytes(header.rows * header.columns * type.bytes, ranks) / kBytesAnEntry * line;
}

}  // namespace

MarketHeader read_market_header(const File& file) {
  Index bytes = Index{4} << 10;
  while (bytes < file.size() && market_header_bytes(file.text({0, bytes})) == 0) {
    if (bytes >= kLongestMarketHeader)
      throw InputError("the comments before the size line are past the limit of 16 MiB");
    bytes *= 2;
  }
  try {
    return parse_market_header(file.text({0, bytes}));
  } catch (const MarketError& error) {
    refuse_line(file, error.offset, error.what());
  }
}

MarketReader::MarketReader(const Context& context, const File& file, const MarketHeader& header, NumberType type)
    : context_(&context),
      file_(&file),
      header_(&header),
      type_(type),
      pieces_(context.threads()),
      next_(header.bytes),
      size_(context.min(file.size())),
      block_bytes_(block_bytes(header, size_, type, context.ranks())) {}

bool MarketReader::next() {
  if (next_ >= size_) {
    context_->collectively([&] { check_whole(); });
    return false;
  }
  const Index begin = next_ + context_->rank() * block_bytes_;
  context_->collectively([&] { parse(Range{begin, std::min(begin + block_bytes_, size_)}); });
  next_ += context_->ranks() * block_bytes_;
  number_entries();
  context_->collectively([&] { convert_pieces(); });
  return true;
}

Point MarketReader::point_of(const MarketEntries& piece, Index in_piece, Index in_block) const {
  return header_->coordinate ? piece.points[in_piece]
                             : array_point(*header_, numbers(context_->rank()).begin + in_block);
}

void MarketReader::parse(Range block) {
  constexpr Index kBytesWorthAThread = 1 << 14;
  for (MarketEntries& piece : pieces_) piece.count = 0;
  const auto parse_share = [&](Range share, int thread) {
    const Index start = block.begin + share.begin - 1;
    const std::string text = file_->text({start, start + 1 + share.size() + kLongestMarketLine});
    if (std::ssize(text) <= share.size()) throw InputError("the file has changed");
    // Threads that shared the pieces' cache lines would slow each other down.
    MarketEntries piece = std::move(pieces_[thread]);
    try {
      parse_market_entries(*header_, text, {1, 1 + share.size()}, piece);
    } catch (const MarketError& error) {
      refuse_line(*file_, start + error.offset, error.what());
    }
    pieces_[thread] = std::move(piece);
  };
  context_->parallel_for(block.size(), parse_share, kBytesWorthAThread);
}

void MarketReader::number_entries() {
  const Index before = firsts_.back();
  firsts_.assign(context_->ranks() + 1, 0);
  for (const MarketEntries& piece : pieces_) firsts_[context_->rank() + 1] += piece.count;
  all_reduce(*context_, std::span(firsts_), MPI_SUM);
  firsts_[0] = before;
  std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());

  const auto seen = [&](bool MarketEntries::*side) { return context_->any(std::ranges::any_of(pieces_, side)); };
  both_triangles_ = header_->symmetry != MarketHeader::Symmetry::kGeneral && seen(&MarketEntries::above_diagonal) &&
                    seen(&MarketEntries::below_diagonal);
}

void MarketReader::convert_pieces() {
  if (firsts_.back() > header_->entries) {
    throw InputError("it lists more than the " + std::to_string(header_->entries) +
                     " entries that its header calls for");
  }
  if (both_triangles_) {
    throw InputError(
        "it has a symmetry, yet lists entries on both sides of the diagonal; keep one triangle, or write 'general' "
        "in the banner");
  }
  values_.resize(numbers(context_->rank()).size() * type_.bytes);
  Index first = 0;
  for (const MarketEntries& piece : pieces_) {
    convert({header_->type()}, reinterpret_cast<const std::byte*>(piece.values.data()), piece.count, type_,
            values_.data() + first * type_.bytes, [&](Index i) {
              const Point point = point_of(piece, i, first + i);
              return "in row " + std::to_string(point[1] + 1) + ", column " + std::to_string(point[0] + 1);
            });
    first += piece.count;
  }
}

void MarketReader::check_whole() const {
  if (firsts_.back() == header_->entries) return;
  throw InputError("the file is cut off: it lists " + std::to_string(firsts_.back()) + " of its " +
                   std::to_string(header_->entries) + " entries");
}

}  // namespace halotile::io
