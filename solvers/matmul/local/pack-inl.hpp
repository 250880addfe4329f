// Copies, adds up and converts blocks of the operands. Compiled once for each instruction set.
#if defined(HALOTILE_MATMUL_PACK) == defined(HWY_TARGET_TOGGLE)
#ifdef HALOTILE_MATMUL_PACK
#undef HALOTILE_MATMUL_PACK
#else
#define HALOTILE_MATMUL_PACK
#endif

#include "solvers/matmul/local/micro_kernel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::matmul::HWY_NAMESPACE {

/// A sum that must be rearranged passes through the level-1 cache in patches of this size.
inline constexpr Index kPatchBytes = 16384;
inline constexpr Index kPatchLines = 8;

/// Entries [first, first + count) of one contiguous line of the sum. All its blocks are read side by side, which
/// keeps several streams from memory going.
template <class K>
void add_line(BlockSum<K> sum, Index line, Index first, Index count, K* out) {
  using Lane = RealOf<K>;
  constexpr Index kParts = Tile<K>::kParts;
  struct Term {
    const Lane* data;
    Index count;
  };
  std::array<Term, kMostTerms> terms;  // NOLINT(*-member-init): only the first `used` are read.
  int used = 0;
  int added = 0;
  Index common = count * kParts;
  for (std::size_t t = 0; t < sum.blocks.size(); ++t) {
    const Strided<const K> part = sum.blocks[t].lines().block(line, first, 1, count);
    if (part.rows == 0) continue;
    terms[used++] = {reinterpret_cast<const Lane*>(part.data), part.columns * kParts};
    added += t < sum.added ? 1 : 0;
    common = std::min(common, part.columns * kParts);
  }
  if (used == 1 && added == 1 && common == count * kParts) {
    std::memcpy(static_cast<void*>(out), terms[0].data, count * sizeof(K));
    return;
  }

  const hn::ScalableTag<Lane> d;
  constexpr Index kLanes = hn::MaxLanes(d);
  Lane* lanes = reinterpret_cast<Lane*>(out);
  Index j = 0;
  for (; j + 2 * kLanes <= common; j += 2 * kLanes) {
    auto low = hn::Zero(d);
    auto high = hn::Zero(d);
    for (int t = 0; t < added; ++t) {
      low = hn::Add(low, hn::LoadU(d, terms[t].data + j));
      high = hn::Add(high, hn::LoadU(d, terms[t].data + j + kLanes));
    }
    for (int t = added; t < used; ++t) {
      low = hn::Sub(low, hn::LoadU(d, terms[t].data + j));
      high = hn::Sub(high, hn::LoadU(d, terms[t].data + j + kLanes));
    }
    hn::StoreU(low, d, lanes + j);
    hn::StoreU(high, d, lanes + j + kLanes);
  }
  for (; j < count * kParts; ++j) {
    Lane total = 0;
    for (int t = 0; t < used; ++t) {
      if (j < terms[t].count)
        total = static_cast<Lane>(t < added ? total + terms[t].data[j] : total - terms[t].data[j]);
    }
    lanes[j] = total;
  }
}

/// `lines` x `count` entries of the sum: where they lie if that is possible, else added up in `patch`.
template <class K>
HWY_INLINE Strided<const K> read_patch(BlockSum<K> sum, Index line, Index first, Index lines, Index count, K* patch) {
  if (sum.blocks.size() == 1 && sum.added == 1) {
    const Strided<const K> part = sum.blocks[0].lines().block(line, first, lines, count);
    if (part.rows == lines && part.columns == count) return part;
  }
  for (Index l = 0; l < lines; ++l) add_line(sum, line + l, first, count, patch + l * count);
  return {patch, lines, count, count, true};
}

/// out[j][l] = in[l][j] for kLines lines, where an entry is kGroup values.
template <Index kLines, Index kGroup, class K>
HWY_INLINE void transpose_lines(Strided<const K> in, K* HWY_RESTRICT out, Index out_stride) {
  for (Index j = 0; j < in.columns / kGroup; ++j) {
#pragma GCC unroll 8
    for (Index l = 0; l < kLines; ++l) {
      std::memcpy(static_cast<void*>(out + j * out_stride + l * kGroup), in.data + l * in.stride + j * kGroup,
                  kGroup * sizeof(K));
    }
  }
}

template <class K>
void to_matrix(BlockSum<K> sum, Strided<K> out) {
  const Strided<K> lines = out.lines();
  if (out.by_rows == sum.blocks[0].by_rows) {
    for (Index l = 0; l < lines.rows; ++l) add_line(sum, l, 0, lines.columns, lines.at(l, 0));
    return;
  }
  HWY_ALIGN std::byte bytes[kPatchBytes];
  constexpr Index kLength = kPatchBytes / kPatchLines / sizeof(K);
  for (Index first = 0; first < lines.rows; first += kLength) {
    for (Index line = 0; line < lines.columns; line += kPatchLines) {
      const Strided<const K> patch = read_patch(sum, line, first, std::min(kPatchLines, lines.columns - line),
                                                std::min(kLength, lines.rows - first), reinterpret_cast<K*>(bytes));
      if (patch.rows == kPatchLines) {
        transpose_lines<kPatchLines, 1>(patch, lines.at(first, line), lines.stride);
        continue;
      }
      for (Index l = 0; l < patch.rows; ++l) {
        transpose_lines<1, 1>(patch.block(l, 0, 1, kLength), lines.at(first, line + l), lines.stride);
      }
    }
  }
}

/// Packs a sum whose lines run along the depth: each panel is a few of them, transposed.
template <class K>
void lines_to_panels(BlockSum<K> sum, Index extent, Index depth, K* out, Index panel_stride) {
  constexpr Index kColumns = Tile<K>::kColumns;
  constexpr Index kGroup = Tile<K>::kGroup;
  constexpr Index kLength = kPatchBytes / kColumns / sizeof(K);
  HWY_ALIGN std::byte bytes[kPatchBytes];
  for (Index j = 0; j < extent; j += kColumns, out += panel_stride) {
    for (Index p = 0; p < depth; p += kLength) {
      const auto patch = read_patch(sum, j, p, kColumns, std::min(kLength, depth - p), reinterpret_cast<K*>(bytes));
      transpose_lines<kColumns, kGroup>(patch, out + p * kColumns, kColumns * kGroup);
    }
  }
}

/// Packs a sum whose lines run across the panels: each line is dealt out to them.
template <class K>
void deal_to_panels(BlockSum<K> sum, Index extent, Index depth, K* out, Index panel_stride) {
  constexpr Index kColumns = Tile<K>::kColumns;
  constexpr Index kGroup = Tile<K>::kGroup;
  constexpr Index kLength = kPatchBytes / kPatchLines / sizeof(K);
  HWY_ALIGN std::byte bytes[kPatchBytes];
  for (Index p = 0; p < depth; p += kPatchLines) {
    for (Index first = 0, count = 0; first < extent; first += count) {
      // A ragged last panel is a patch of its own, so that the whole ones can be read where they lie.
      count = std::clamp((extent - first) / kColumns * kColumns, kColumns, kLength);
      const auto patch =
          read_patch(sum, p, first, std::min(kPatchLines, depth - p), count, reinterpret_cast<K*>(bytes));
      for (Index j = 0; j < count; j += kColumns) {
        K* HWY_RESTRICT to = out + (first + j) / kColumns * panel_stride + p * kColumns;
        for (Index l = 0; l < patch.rows; l += kGroup, to += kColumns * kGroup) {
          const K* HWY_RESTRICT from = patch.data + l * patch.stride + j;
          __builtin_prefetch(from + kPatchLines * patch.stride);
          if constexpr (kGroup == 1) {
            std::memcpy(static_cast<void*>(to), from, kColumns * sizeof(K));
          } else {
            for (Index c = 0; c < kColumns; ++c) {
              to[2 * c] = from[c];
              to[2 * c + 1] = from[patch.stride + c];
            }
          }
        }
      }
    }
  }
}

template <class K>
void to_panels(BlockSum<K> sum, Index extent, Index depth, K* out, Index panel_stride) {
  (sum.blocks[0].by_rows ? lines_to_panels<K> : deal_to_panels<K>)(sum, extent, round_up(depth, Tile<K>::kGroup), out,
                                                                   panel_stride);
}

template <class T, class K>
void convert(const T* HWY_RESTRICT in, Index count, Part part, K* HWY_RESTRICT out) {
  if constexpr (kIsComplex<T>) {
    const K* parts = reinterpret_cast<const K*>(in);
    const auto real = static_cast<K>(part.real);
    const auto imaginary = static_cast<K>(part.imaginary);
    for (Index i = 0; i < count; ++i) out[i] = real * parts[2 * i] + imaginary * parts[2 * i + 1];
  } else {
    for (Index i = 0; i < count; ++i) out[i] = static_cast<K>((in[i] >> part.shift) & part.mask);
  }
}

}  // namespace halotile::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
