#include "io/arrays/deflate.hpp"

#include <libdeflate.h>

#include <memory>
#include <new>

#include "halotile/error.hpp"

namespace halotile::io {
namespace {

/// Sorts bytes by their place within an entry, or back. A fixed size lets the compiler vectorise; 0 takes any.
template <Index kBytes, bool kBack>
void shuffle_sized(const std::byte* __restrict from, std::byte* __restrict to, Index entries, Index entry_bytes) {
  const Index bytes = kBytes > 0 ? kBytes : entry_bytes;
  for (Index i = 0; i < entries; ++i) {
    for (Index b = 0; b < bytes; ++b) {
      if constexpr (kBack) {
        to[i * bytes + b] = from[b * entries + i];
      } else {
        to[b * entries + i] = from[i * bytes + b];
      }
    }
  }
}

template <bool kBack>
void shuffle(std::span<const std::byte> from, std::byte* to, Index entry_bytes) {
  const auto sized = entry_bytes == 8   ? shuffle_sized<8, kBack>
                     : entry_bytes == 4 ? shuffle_sized<4, kBack>
                                        : shuffle_sized<0, kBack>;
  sized(from.data(), to, std::ssize(from) / entry_bytes, entry_bytes);
}

template <class Codec>
auto owned(Codec* codec, void (*release)(Codec*)) {
  if (codec == nullptr) throw std::bad_alloc();
  return std::unique_ptr<Codec, void (*)(Codec*)>(codec, release);
}

}  // namespace

CountedVector<std::byte> compress_chunk(std::span<const std::byte> chunk, Index entry_bytes, int level) {
  Buffer<std::byte> shuffled(std::ssize(chunk));
  shuffle<false>(chunk, shuffled.data(), entry_bytes);
  const auto compressor = owned(libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  CountedVector<std::byte> compressed(libdeflate_zlib_compress_bound(compressor.get(), chunk.size()));
  compressed.resize(
      libdeflate_zlib_compress(compressor.get(), shuffled.data(), chunk.size(), compressed.data(), compressed.size()));
  return compressed;
}

void expand_chunk(std::span<const std::byte> compressed, Index shuffled_bytes, std::span<std::byte> chunk) {
  Buffer<std::byte> shuffled(shuffled_bytes > 1 ? std::ssize(chunk) : 0);
  const auto expander = owned(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (libdeflate_zlib_decompress(expander.get(), compressed.data(), compressed.size(),
                                 shuffled_bytes > 1 ? shuffled.data() : chunk.data(), chunk.size(),
                                 nullptr) != LIBDEFLATE_SUCCESS) {
    throw InputError("the file is damaged: a compressed chunk does not expand");
  }
  if (shuffled_bytes > 1) shuffle<true>(shuffled.span(), chunk.data(), shuffled_bytes);
}

}  // namespace halotile::io
