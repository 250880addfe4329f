#include "solvers/matmul/local/pack.hpp"

namespace halotile::matmul {
namespace {

// Calls `visit(blocks, part)` for consecutive parts of `depth` in which no term passes from one strip to the next.
template <class K, class Visit>
void for_each_stretch(const FactorSum<K>& sum, Range rows, Range depth, const Visit& visit) {
  for (Range part = depth; !part.empty(); part = {part.end, depth.end}) {
    const auto block = [&](Corner<K> term) {
      const Strided<const K> strip = term.factor->from(term.position + part.begin);
      part.end = std::min(part.end, part.begin + strip.columns);
      return strip.block(term.row + rows.begin, 0, rows.size(), part.size());
    };
    const BlockSum<K> blocks{block(sum.first), sum.sign == 0 ? Strided<const K>{} : block(sum.second), sum.sign};
    visit(blocks, part);
  }
}

// Gives each thread whole lines of the source, since memory is read fastest in long runs.
template <class K, class Pack>
void share_lines(const Crew& crew, const FactorSum<K>& sum, Range rows, Range depth, Index row_granule,
                 const Pack& pack) {
  if (crew.threads == 1) return pack(rows, depth);
  const bool by_rows = sum.first.factor->by_rows();
  const Range lines = by_rows ? rows : depth;
  const Index granule = by_rows ? row_granule : 8;
  const Index bytes_each = granule * (by_rows ? depth : rows).size() * Index{sizeof(K)};
  crew.share(ceil_div(lines.size(), granule), bytes_each, [&](Range part) {
    const Range own = intersect(lines, {lines.begin + part.begin * granule, lines.begin + part.end * granule});
    by_rows ? pack(own, depth) : pack(rows, own);
  });
}

template <class K, class Visit>
void for_each_chunk(const Machine& machine, Index depth, const Visit& visit) {
  const Index chunks = ceil_div(depth, chunk_depth(machine, sizeof(RealOf<K>)));
  for (Index chunk = 0; chunk < chunks; ++chunk) visit(even_share(depth, chunks, chunk));
}

}  // namespace

template <class K>
void pack_matrix(const Crew& crew, const FactorSum<K>& sum, Index row, Index position, Strided<K> out) {
  const auto to_matrix = pack_kernels<K>().to_matrix;
  share_lines(crew, sum, {row, row + out.rows}, {position, position + out.columns}, 8, [&](Range rows, Range depth) {
    for_each_stretch(sum, rows, depth, [&](const BlockSum<K>& blocks, Range part) {
      to_matrix(blocks, out.block(rows.begin - row, part.begin - position, rows.size(), part.size()));
    });
  });
}

template <class K>
void pack_panels(const Crew& crew, const FactorSum<K>& sum, Range rows, Range depth, K* out) {
  const auto to_panels = pack_kernels<K>().to_panels;
  const Index width = tile_columns(*crew.machine, sizeof(K));
  const Index panel_depth = packed_depth<K>(depth.size());
  share_lines(crew, sum, rows, depth, width, [&](Range own_rows, Range own_depth) {
    for_each_stretch(sum, own_rows, own_depth, [&](const BlockSum<K>& blocks, Range part) {
      K* first = out + (own_rows.begin - rows.begin) * panel_depth + (part.begin - depth.begin) * width;
      to_panels(blocks, own_rows.size(), part.size(), first, width * panel_depth);
    });
  });
}

template <class K>
void append_packed(const Machine& machine, const K* data, Index extent, Index depth, Factor<K>& factor) {
  const Index padded = round_up(extent, tile_columns(machine, sizeof(K)));
  factor.packed = true;
  for_each_chunk<K>(machine, depth, [&](Range chunk) {
    factor.append({data + chunk.begin * padded, extent, chunk.size(), chunk.size(), true});
  });
}

template <class K>
void pack_for_kernel(const Crew& crew, const Factor<K>& factor, K* out) {
  const Index padded = round_up(factor.extent(), tile_columns(*crew.machine, sizeof(K)));
  for_each_chunk<K>(*crew.machine, factor.depth(), [&](Range chunk) {
    pack_panels<K>(crew, {{&factor}}, {0, factor.extent()}, chunk, out + chunk.begin * padded);
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): K is a type
#define HALOTILE_INSTANTIATE_PACKING(K)                                                  \
  template void pack_matrix(const Crew&, const FactorSum<K>&, Index, Index, Strided<K>); \
  template void pack_panels(const Crew&, const FactorSum<K>&, Range, Range, K*);         \
  template void append_packed(const Machine&, const K*, Index, Index, Factor<K>&);       \
  template void pack_for_kernel(const Crew&, const Factor<K>&, K*);
// NOLINTEND(bugprone-macro-parentheses)
HALOTILE_FOR_EACH_ENTRY_TYPE(HALOTILE_INSTANTIATE_PACKING)
HALOTILE_INSTANTIATE_PACKING(std::int16_t)

}  // namespace halotile::matmul
