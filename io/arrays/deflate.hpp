// HDF5's shuffle and deflate filters, for chunks that are read or written whole. HDF5 runs its own on one thread and
// with zlib; these run on every thread, with libdeflate.
#pragma once

#include <cstddef>
#include <span>

#include "halotile/memory.hpp"

namespace halotile::io {

/// Shuffles and deflates. `level` is 1 to 9.
[[nodiscard]] CountedVector<std::byte> compress_chunk(std::span<const std::byte> chunk, Index entry_bytes, int level);

/// Fills `chunk` exactly, or throws InputError. `shuffled_bytes` is an entry's size, or 1 if there was no shuffle.
void expand_chunk(std::span<const std::byte> compressed, Index shuffled_bytes, std::span<std::byte> chunk);

}  // namespace halotile::io
