#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "solvers/laplace/operator/network.hpp"
#include "solvers/laplace/problem/materials.hpp"

namespace halotile::laplace {

/// The connected pieces that have neither a fixed node nor ground, as far as this rank has nodes of them.
class FloatingPieces {
 public:
  /// Nodes of one piece, in one row and one chunk.
  struct Segment {
    std::int32_t x_begin = 0;
    std::int32_t x_end = 0;
    std::int32_t y = 0;
    std::int32_t z = 0;
    Index piece = 0;

    [[nodiscard]] Range x() const { return {x_begin, x_end}; }
  };

  FloatingPieces() = default;
  /// Collective.
  FloatingPieces(const Scene& scene, const Materials& materials, const Network<double>& network);

  /// Over all ranks.
  [[nodiscard]] Index total() const { return total_; }
  /// The pieces that this rank sees are numbered from 0.
  [[nodiscard]] Index size() const { return std::ssize(ids_); }
  /// The piece's first node, which only one of its ranks owns.
  [[nodiscard]] Point first_node(Index piece) const;
  [[nodiscard]] std::span<const Segment> row(Index y, Index z) const;

  /// Collective. For each piece, the sum of `term(segment)` over all ranks. Several threads call `term`.
  [[nodiscard]] std::vector<double> sum(const Context& context,
                                        const std::function<double(const Segment&)>& term) const;

 private:
  void index_segments_by_piece();

  Point nodes_{};
  Box owned_;
  Index total_ = 0;
  CountedVector<Index> ids_;         // of each piece, the number of its first node; rising
  CountedVector<Index> shared_ids_;  // of all pieces, here or not, that cross a rank's border; rising
  CountedVector<Segment> segments_;  // row by row
  CountedVector<Index> row_starts_;
  CountedVector<Index> by_piece_;  // the segments' numbers, piece by piece
  CountedVector<Index> piece_starts_;
};

}  // namespace halotile::laplace
