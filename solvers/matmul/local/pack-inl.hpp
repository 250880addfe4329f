// Copies, adds up and converts blocks of the operands. Compiled once for each instruction set.
#if defined(HALOTILE_MATMUL_PACK) == defined(HWY_TARGET_TOGGLE)
#ifdef HALOTILE_MATMUL_PACK
#undef HALOTILE_MATMUL_PACK
#else
#define HALOTILE_MATMUL_PACK
#endif

#include "halotile/memory.hpp"
#include "solvers/matmul/local/micro_kernel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace halotile::matmul::HWY_NAMESPACE {

/// A sum that must be rearranged passes through the level-1 cache in patches of this size.
inline constexpr Index kPatchBytes = 16384;
inline constexpr Index kPatchLines = 8;

/// to = left + sign right. Lines are too short for the processor to fetch ahead by itself, so this fetches the next
/// ones.
template <class K>
HWY_INLINE void add_line(Strided<const K> left, Strided<const K> right, K sign, K* to) {
  const hn::ScalableTag<K> d;
  constexpr Index kLanes = hn::MaxLanes(d);
  constexpr Index kStep = kCacheLineBytes / sizeof(K);
  Index j = 0;
  for (; j + kStep <= left.columns; j += kStep) {
    __builtin_prefetch(left.data + left.stride + j);
    __builtin_prefetch(right.data + right.stride + j);
    for (Index v = j; v < j + kStep; v += kLanes) {
      const auto term = hn::Mul(hn::Set(d, sign), hn::LoadU(d, right.data + v));
      hn::StoreU(hn::Add(hn::LoadU(d, left.data + v), term), d, to + v);
    }
  }
  for (; j < left.columns; ++j) to[j] = static_cast<K>(left.data[j] + sign * right.data[j]);
}

/// Writes the part of the sum that starts at entry `first` of line `line` and is as large as `out`, which is by rows.
template <class K>
void add_lines(const BlockSum<K>& sum, Index line, Index first, Strided<K> out) {
  for (Index l = 0; l < out.rows; ++l) {
    const auto line_of = [&](Strided<const K> term) { return term.lines().block(line + l, first, 1, out.columns); };
    const Strided<const K> left = line_of(sum.first);
    if (sum.sign == 0) {
      std::copy_n(left.data, left.columns, out.at(l, 0));
    } else if constexpr (!kIsComplex<K> && !std::is_same_v<K, std::int64_t>) {
      add_line(left, line_of(sum.second), static_cast<K>(sum.sign), out.at(l, 0));
    }
    std::fill(out.at(l, left.columns), out.at(l, out.columns), K{});
  }
}

/// `lines` x `count` entries of the sum: where they lie if that is possible, else added up in `patch`.
template <class K>
HWY_INLINE Strided<const K> read_patch(const BlockSum<K>& sum, Index line, Index first, Index lines, Index count,
                                       K* patch) {
  const Strided<const K> part = sum.first.lines().block(line, first, lines, count);
  if (sum.sign == 0 && part.rows == lines && part.columns == count) return part;
  add_lines<K>(sum, line, first, {patch, lines, count, count, true});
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
void to_matrix(const BlockSum<K>& sum, Strided<K> out) {
  const Strided<K> lines = out.lines();
  if (out.by_rows == sum.first.by_rows) return add_lines(sum, 0, 0, lines);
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
void lines_to_panels(const BlockSum<K>& sum, Index extent, Index depth, K* out, Index panel_stride) {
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

/// Deals the first `lines` lines of a sum, which are `count` entries long, out to whole panels.
template <bool kTwoTerms, class K>
HWY_INLINE void deal_lines(const BlockSum<K> sum, Index lines, Index count, K* out, Index panel_stride) {
  constexpr Index kColumns = Tile<K>::kColumns;
  constexpr Index kGroup = Tile<K>::kGroup;
  const Strided<const K> x = sum.first;
  const Strided<const K> y = sum.second;
  for (Index j = 0; j < count; j += kColumns, out += panel_stride) {
    for (Index l = 0; l < lines; l += kGroup) {
      for (Index c = j; c < j + kColumns; c += kCacheLineBytes / sizeof(K)) {
        for (Index next = l + lines; next < l + lines + kGroup; ++next) {
          __builtin_prefetch(x.data + next * x.stride + c);
          if constexpr (kTwoTerms) __builtin_prefetch(y.data + next * y.stride + c);
        }
      }
#pragma omp simd
      for (Index c = 0; c < kColumns; ++c) {
        for (Index g = 0; g < kGroup; ++g) {
          K entry = x.data[(l + g) * x.stride + j + c];
          if constexpr (kTwoTerms) entry += static_cast<K>(sum.sign) * y.data[(l + g) * y.stride + j + c];
          out[l * kColumns + c * kGroup + g] = entry;
        }
      }
    }
  }
}

/// Packs a sum whose lines run across the panels.
template <class K>
void deal_to_panels(const BlockSum<K>& sum, Index extent, Index depth, K* out, Index panel_stride) {
  constexpr Index kColumns = Tile<K>::kColumns;
  constexpr Index kLength = kPatchBytes / kPatchLines / sizeof(K);
  Index done = 0;
  if constexpr (!kIsComplex<K>) {
    constexpr Index kLines = 2;  // of each term; memory serves few streams best
    if (sum.sign != 0) done = round_down(extent, kColumns);
    for (Index p = 0; done > 0 && p < depth; p += kLines) {
      deal_lines<true, K>({sum.first.block(0, p, done, kLines), sum.second.block(0, p, done, kLines), sum.sign},
                          std::min(kLines, depth - p), done, out + p * kColumns, panel_stride);
    }
  }
  HWY_ALIGN std::byte bytes[kPatchBytes];
  for (Index p = 0; p < depth; p += kPatchLines) {
    for (Index first = done, count = 0; first < extent; first += count) {
      // A ragged last panel is a patch of its own, so that the whole ones can be read where they lie.
      count = std::clamp((extent - first) / kColumns * kColumns, kColumns, kLength);
      const auto patch =
          read_patch(sum, p, first, std::min(kPatchLines, depth - p), count, reinterpret_cast<K*>(bytes));
      deal_lines<false, K>({patch}, patch.rows, count, out + first / kColumns * panel_stride + p * kColumns,
                           panel_stride);
    }
  }
}

template <class K>
void to_panels(const BlockSum<K>& sum, Index extent, Index depth, K* out, Index panel_stride) {
  (sum.first.by_rows ? lines_to_panels<K> : deal_to_panels<K>)(sum, extent, round_up(depth, Tile<K>::kGroup), out,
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
