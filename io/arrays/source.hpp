// What each file format provides to ArrayFile. Errors give only the cause: ArrayFile adds the file's name.
#pragma once

#include <complex>
#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "halotile/array.hpp"
#include "halotile/context.hpp"
#include "io/arrays/array_file.hpp"
#include "io/arrays/bands.hpp"
#include "io/arrays/convert.hpp"
#include "io/arrays/file.hpp"

namespace halotile::io {

using AnyArray = std::variant<ArrayRef<float>, ArrayRef<double>, ArrayRef<std::complex<float>>,
                              ArrayRef<std::complex<double>>, ArrayRef<Index>>;

/// An array's size along each axis, in the order in which its own program shows them: rows before columns.
using Extents = std::vector<Index>;

/// "3 x 4".
[[nodiscard]] std::string describe(const Extents& extents);
/// Leading axes of size 1, such as a single time step, do not count against an array.
[[nodiscard]] bool suits(const Extents& extents, ArrayUse use);
/// The axis of a Point that `extents[position]` lies along; kAxes or more for a leading axis of size 1.
[[nodiscard]] int axis_of(const Extents& extents, std::size_t position);
[[nodiscard]] Point shape_of(const Extents& extents);
/// Throws unless there is at least one entry, and not so many that their bytes could overflow an Index.
void check_size(const Extents& extents);

class ArraySource {
 public:
  virtual ~ArraySource() = default;

  [[nodiscard]] virtual Extents extents() const = 0;
  [[nodiscard]] virtual NumberType type() const = 0;
  [[nodiscard]] virtual bool is_image() const { return false; }
  [[nodiscard]] virtual std::vector<std::filesystem::path> linked_files() const { return {}; }
  /// Collective; so are its errors.
  virtual void read(const Context& context, const AnyArray& into) const = 0;
  /// The same, for the entries from `first` on. Unless a format can do better, it reads the whole.
  virtual void read_part(const Context& context, const Point& first, Array<double>& into) const;
  /// The memory that `read_part` takes, however small the part.
  [[nodiscard]] virtual Index least_read_bytes() const { return product(shape_of(extents())) * Index{sizeof(double)}; }
};

/// A format that stores every entry in binary, so that any box can be read on its own.
class DenseSource : public ArraySource {
 public:
  [[nodiscard]] NumberType type() const override { return encoding().stored; }
  void read(const Context& context, const AnyArray& into) const final;
  void read_part(const Context& context, const Point& first, Array<double>& into) const final;
  [[nodiscard]] Index least_read_bytes() const final { return product(granule(1)) * type().bytes; }

 protected:
  [[nodiscard]] virtual Encoding encoding() const = 0;
  [[nodiscard]] virtual Order order() const { return Order::kRowMajor; }
  /// The shape that is decoded at once. Boxes are multiples of it; with {1, 1, 1}, each is one run of the file.
  [[nodiscard]] virtual Point granule(int /*ranks*/) const { return {1, 1, 1}; }
  /// Not collective. Gives the box's stored numbers, dense, in `order()` and in this machine's byte order.
  virtual void read_box(const Context& context, const Box& box, std::byte* entries) const = 0;

 private:
  void read_bands(const Context& context, const UntypedArray<void>& into, NumberType type) const;
};

std::unique_ptr<ArraySource> open_hdf5(const std::filesystem::path& path, const std::string& dataset, ArrayUse use);
std::unique_ptr<ArraySource> open_npy(File file);
std::unique_ptr<ArraySource> open_matrix_market(File file);
std::unique_ptr<ArraySource> open_png(File file, ArrayUse use);

}  // namespace halotile::io
