#pragma once

#include <filesystem>

#include "halotile/context.hpp"
#include "io/output/content.hpp"

namespace halotile::io {

/// Collective. Fills `u` from a checkpoint, or throws an InputError if that is damaged or of another problem.
[[nodiscard]] SavedState load_checkpoint(const Context& context, const std::filesystem::path& path,
                                         std::uint64_t problem, const ArrayRef<double>& u);

}  // namespace halotile::io
