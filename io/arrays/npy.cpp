#include <algorithm>
#include <utility>

#include "halotile/error.hpp"
#include "io/arrays/npy_header.hpp"
#include "io/arrays/source.hpp"

namespace halotile::io {
namespace {

template <Index kBytes>
void reverse_each(std::byte* numbers, Index bytes) {
  for (Index i = 0; i < bytes; i += kBytes) std::reverse(numbers + i, numbers + i + kBytes);
}

void swap_bytes(NumberType type, std::byte* entries, Index bytes) {
  const int size = type.kind == NumberType::Kind::kComplex ? type.bytes / 2 : type.bytes;
  if (size == 2) reverse_each<2>(entries, bytes);
  if (size == 4) reverse_each<4>(entries, bytes);
  if (size == 8) reverse_each<8>(entries, bytes);
  if (size == 16) reverse_each<16>(entries, bytes);
}

class NpySource final : public DenseSource {
 public:
  explicit NpySource(File file)
      : file_(std::move(file)), header_(parse_npy_header(file_.text({0, kLongestNpyHeader}))) {
    check_size(header_.extents);
    Index bytes = header_.type.bytes;
    for (const Index extent : header_.extents) bytes *= extent;
    if (file_.size() < header_.bytes + bytes) {
      throw InputError("the file is cut off: a " + describe(header_.extents) + " array needs " +
                       std::to_string(header_.bytes + bytes) + " bytes, and it has " + std::to_string(file_.size()));
    }
  }

  [[nodiscard]] Extents extents() const override { return header_.extents; }

 private:
  [[nodiscard]] Encoding encoding() const override { return {header_.type}; }
  [[nodiscard]] Order order() const override { return header_.fortran_order ? Order::kColumnMajor : Order::kRowMajor; }

  void read_box(const Context& context, const Box& box, std::byte* entries) const override {
    constexpr Index kEntriesWorthARead = 1 << 14;
    const Index size = header_.type.bytes;
    const Index start = header_.bytes + size * dot(box.origin(), strides_of(shape_of(header_.extents), order()));
    const auto read_share = [&](Range share, int /*thread*/) {
      file_.read({start + share.begin * size, start + share.end * size}, entries + share.begin * size);
      if (header_.swap_bytes) swap_bytes(header_.type, entries + share.begin * size, share.size() * size);
    };
    context.parallel_for(box.volume(), read_share, kEntriesWorthARead);
  }

  File file_;
  NpyHeader header_;
};

}  // namespace

std::unique_ptr<ArraySource> open_npy(File file) { return std::make_unique<NpySource>(std::move(file)); }

}  // namespace halotile::io
