// The ranks go through a Matrix Market file together, in rounds: each parses the next block, in rank order.
#pragma once

#include <cstddef>
#include <vector>

#include "halotile/context.hpp"
#include "io/arrays/file.hpp"
#include "io/arrays/matrix_market_text.hpp"

namespace halotile::io {

[[nodiscard]] MarketHeader read_market_header(const File& file);

/// One round's entries on this rank, in file order and converted to `type`.
class MarketReader {
 public:
  /// Collective.
  MarketReader(const Context& context, const File& file, const MarketHeader& header, NumberType type);

  /// Collective. False after the last round.
  bool next();

  /// Which of the file's entries a rank has in this round.
  [[nodiscard]] Range numbers(int rank) const { return {firsts_[rank], firsts_[rank + 1]}; }
  [[nodiscard]] const std::byte* values() const { return values_.data(); }

  /// Calls `visit(point, index into values())` for each entry.
  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    Index index = 0;
    for (const MarketEntries& piece : pieces_) {
      for (Index i = 0; i < piece.count; ++i, ++index) visit(point_of(piece, i, index), index);
    }
  }

 private:
  [[nodiscard]] Point point_of(const MarketEntries& piece, Index in_piece, Index in_block) const;
  void parse(Range block);
  void number_entries();
  void convert_pieces();
  void check_whole() const;

  const Context* context_;
  const File* file_;
  const MarketHeader* header_;
  NumberType type_;
  std::vector<MarketEntries> pieces_;  // one a thread
  Index next_;
  Index size_;
  Index block_bytes_;
  std::vector<Index> firsts_{0};  // the number of each rank's first entry, and of the next round's
  bool both_triangles_ = false;
  CountedVector<std::byte> values_;
};

}  // namespace halotile::io
