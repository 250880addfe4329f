// One reader for matrices and fields: HDF5, netCDF-4, MATLAB v7.3, NumPy .npy, Matrix Market and PNG.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "io/arrays/number_type.hpp"

namespace halotile::io {

class ArraySource;

/// A matrix has two axes, or one and is then a column. A field has two or three, and a PNG's top row is its last.
enum class ArrayUse : std::uint8_t { kMatrix, kField };

/// An array in a file, whose format is told from its content. All faults are InputErrors, thrown on every rank, whose
/// message begins with `origin` (where the user named the file) and the path.
class ArrayFile {
 public:
  /// Collective. Reads only the header. `dataset` may be empty where the file holds one array that suits `use`.
  ArrayFile(const Context& context, const std::filesystem::path& path, const std::string& dataset, ArrayUse use,
            const std::string& origin = {});
  ArrayFile(ArrayFile&& other) noexcept;
  ArrayFile& operator=(ArrayFile&& other) noexcept;
  ~ArrayFile();

  /// In x, y, z order: a matrix is {columns, rows, 1}.
  [[nodiscard]] Point shape() const { return shape_; }
  /// 2 or 3.
  [[nodiscard]] int dimensions() const { return dimensions_; }
  [[nodiscard]] NumberType type() const;
  [[nodiscard]] bool is_image() const;
  /// Every file that `read` takes data from: the path, and any that an HDF5 file links to.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }

  /// Collective. Fills an array of `shape()`, in any layout; each rank reads a share of the file, a few MiB at a time.
  /// T is float, double, their complex forms or Index. An entry that T cannot hold is refused, with its place.
  template <class T>
  void read(const ArrayRef<T>& into) const;
  /// Collective. Fills a smaller array, in blocks, with the real entries from `first` on.
  void read_part(const Point& first, Array<double>& into) const;
  /// The memory that `read_part` takes, however small the part: some formats can only be decoded whole.
  [[nodiscard]] Index least_read_bytes() const;

 private:
  /// Collective. Adds the file's name to what `read` throws.
  void reading(bool as_real, const std::function<void()>& read) const;

  const Context* context_;
  std::string name_;
  std::unique_ptr<ArraySource> source_;
  std::vector<std::filesystem::path> files_;
  Point shape_{};
  int dimensions_ = 2;
};

}  // namespace halotile::io
