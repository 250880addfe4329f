#include "solvers/scalapack/descriptor.hpp"

#include <algorithm>

#include "solvers/scalapack/blacs.hpp"

namespace halotile::scalapack {
namespace {

constexpr int kEqualBlocks = 1;     // type, context, M, N, MB, NB, RSRC, CSRC, LLD
constexpr int kOwnFirstBlocks = 2;  // the same, with IMB and INB before MB

bool is_dealt_out(const Dimension& d) {
  return d.extent > 0 && d.first_block > 0 && d.block > 0 && d.source >= 0 && d.source < d.processes;
}

}  // namespace

AxisSplit Dimension::split(Range range) const {
  if (processes == 1) return AxisSplit::blocks(range.size(), 1);
  if (range.begin < surplus()) return AxisSplit::cyclic(range.size(), processes, surplus(), source);
  // As if the first block were a whole one.
  const Index shift = block - first_block;
  return AxisSplit::cyclic(extent + shift, processes, block, source).window({range.begin + shift, range.end + shift});
}

Index Dimension::mine_below(Index index) const {
  const Index in_surplus = mine == source ? std::min(index, surplus()) : 0;
  return in_surplus + (index > surplus() ? split({surplus(), index}).count(mine) : 0);
}

std::optional<Descriptor> Descriptor::read(const int* fields) {
  if (fields[0] != kEqualBlocks && fields[0] != kOwnFirstBlocks) return std::nullopt;
  const int* from_blocks = fields + (fields[0] == kEqualBlocks ? 4 : 6);
  Descriptor d{.blacs_context = fields[1],
               .rows = {fields[2], fields[4], from_blocks[0], from_blocks[2]},
               .columns = {fields[3], fields[5], from_blocks[1], from_blocks[3]},
               .leading = from_blocks[4]};
  blacs_gridinfo_(&d.blacs_context, &d.rows.processes, &d.columns.processes, &d.rows.mine, &d.columns.mine);
  return is_dealt_out(d.rows) && is_dealt_out(d.columns) ? std::optional(d) : std::nullopt;
}

bool Descriptor::leading_is_valid() const {
  return leading >= 1 && (leading >= rows.mine_below(rows.extent) || columns.mine_below(columns.extent) == 0);
}

}  // namespace halotile::scalapack
