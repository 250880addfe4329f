// Bounds on a job, far above real use, that keep a wrong or runaway file from costing time or memory.
#pragma once

#include <cstddef>
#include <cstdint>

namespace halotile::io {

inline constexpr std::size_t kMaxJobBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxSections = 10'000;
inline constexpr std::size_t kMaxExpressionLength = 10'000;
inline constexpr std::size_t kMaxNameLength = 80;

/// Of the nodes of a grid or the entries of a matrix, so that their size in bytes stays far within 64 bits.
inline constexpr std::int64_t kMaxEntries = std::int64_t{1} << 52;

}  // namespace halotile::io
