#pragma once

namespace halotile::io {

/// Stands near the top of every text file that halotile writes. A later run replaces only files that have it.
inline constexpr const char* kSignature = "Written by halotile";

}  // namespace halotile::io
