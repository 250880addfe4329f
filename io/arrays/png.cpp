// A PNG is one compressed stream. So each rank decodes it as far as its own rows, and keeps only those.

#include <png.h>

#include <bit>
#include <csetjmp>
#include <utility>

#include "halotile/error.hpp"
#include "io/arrays/source.hpp"

namespace halotile::io {
namespace {

/// Gives one unsigned integer a pixel: the stored grey level, or 0xRRGGBB. Transparency and gamma are ignored.
class PngDecoder {
 public:
  explicit PngDecoder(const File& file)
      : file_(&file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  void read_header() {
    guarded([&] {
      png_set_read_fn(png_, this, on_read);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
      choose_transforms();
      passes_ = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
  }

  [[nodiscard]] Index width() const { return png_get_image_width(png_, info_); }
  [[nodiscard]] Index height() const { return png_get_image_height(png_, info_); }
  [[nodiscard]] int pixel_bytes() const { return static_cast<int>(png_get_rowbytes(png_, info_) / width()); }

  /// Rows count from the top. The first goes to `first`, each next one `stride` bytes further.
  void read_rows(Range rows, std::byte* first, Index stride) {
    guarded([&] {
      for (int pass = 1; pass <= passes_; ++pass) {
        for (Index row = 0; row < (pass == passes_ ? rows.end : height()); ++row) {
          std::byte* target = rows.contains(row) ? first + (row - rows.begin) * stride : nullptr;
          png_read_row(png_, reinterpret_cast<png_bytep>(target), nullptr);
        }
      }
      if (rows.end == height()) png_read_end(png_, nullptr);  // The last checksum.
    });
  }

 private:
  /// libpng reports errors by a long jump, so `calls` must hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (info_ == nullptr) throw RunError("out of memory");
    if (setjmp(png_jmpbuf(png_)) != 0) throw InputError(fault_);
    calls();
  }

  void choose_transforms() {
    constexpr bool kLittleEndian = std::endian::native == std::endian::little;
    png_set_strip_alpha(png_);
    if ((png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) == 0) {
      png_set_packing(png_);
      if (kLittleEndian) png_set_swap(png_);
      return;
    }
    png_set_palette_to_rgb(png_);
    png_set_strip_16(png_);
    if (kLittleEndian) png_set_bgr(png_);
    png_set_filler(png_, 0, kLittleEndian ? PNG_FILLER_AFTER : PNG_FILLER_BEFORE);
  }

  static void on_error(png_structp png, png_const_charp message) {
    auto* self = static_cast<PngDecoder*>(png_get_error_ptr(png));
    if (self->fault_.empty())
      self->fault_ = std::string("the PNG is damaged, or over a million pixels a side: ") + message;
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep bytes, std::size_t count) {
    auto* self = static_cast<PngDecoder*>(png_get_io_ptr(png));
    const Index begin = std::exchange(self->position_, self->position_ + static_cast<Index>(count));
    try {
      self->file_->read({begin, self->position_}, bytes);
    } catch (const InputError& error) {
      self->fault_ = error.what();
    }
    if (!self->fault_.empty()) png_error(png, "");
  }

  const File* file_;
  Index position_ = 0;
  std::string fault_;
  int passes_ = 1;
  png_structp png_;
  png_infop info_;
};

class PngSource final : public DenseSource {
 public:
  PngSource(File file, ArrayUse use) : file_(std::move(file)), bottom_up_(use == ArrayUse::kField) {
    PngDecoder decoder(file_);
    decoder.read_header();
    shape_ = {decoder.width(), decoder.height(), 1};
    pixel_bytes_ = decoder.pixel_bytes();
  }

  [[nodiscard]] bool is_image() const override { return true; }

  [[nodiscard]] Extents extents() const override { return {shape_[1], shape_[0]}; }

 private:
  [[nodiscard]] Encoding encoding() const override { return {{NumberType::Kind::kUnsigned, pixel_bytes_}}; }
  /// Each box decodes from the top, so a rank takes few.
  [[nodiscard]] Point granule(int ranks) const override { return {shape_[0], ceil_div(shape_[1], ranks), 1}; }

  void read_box(const Context& /*context*/, const Box& box, std::byte* entries) const override {
    PngDecoder decoder(file_);
    decoder.read_header();
    if (decoder.width() != shape_[0] || decoder.pixel_bytes() != pixel_bytes_) throw InputError("the file has changed");
    const Range rows = box[1];
    const Index stride = shape_[0] * pixel_bytes_;
    if (bottom_up_) {
      decoder.read_rows({shape_[1] - rows.end, shape_[1] - rows.begin}, entries + (rows.size() - 1) * stride, -stride);
    } else {
      decoder.read_rows(rows, entries, stride);
    }
  }

  File file_;
  bool bottom_up_;
  Point shape_{};
  int pixel_bytes_ = 1;
};

}  // namespace

std::unique_ptr<ArraySource> open_png(File file, ArrayUse use) {
  return std::make_unique<PngSource>(std::move(file), use);
}

}  // namespace halotile::io
