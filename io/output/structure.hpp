// The structure of an output file: valid netCDF-4, with all its attributes, coordinates and history, and with room for
// the large arrays. One rank writes it; then all fill in those arrays.
#pragma once

#include <filesystem>
#include <optional>

#include "io/output/content.hpp"

namespace halotile::io {

constexpr int kFormatVersion = 1;

/// Of a compressed array. It depends on nothing but the array, so that files are alike on any number of ranks.
[[nodiscard]] Point chunk_shape(const Point& shape, Index entry_bytes);

/// As a checkpoint's attribute `problem` holds it.
[[nodiscard]] std::string problem_text(std::uint64_t problem);

/// With `progression` it is a checkpoint.
void lay_out(const std::filesystem::path& path, const GridOutput& grid, const Record& record, int compress,
             const std::optional<Progression>& progression);
void lay_out(const std::filesystem::path& path, const ProductOutput& matrices, const Record& record, int compress);

}  // namespace halotile::io
