#include "io/figure/colour.hpp"

#include <png.h>

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <cmath>
#include <vector>

#include "halotile/error.hpp"

namespace halotile::io {
namespace {

constexpr int kLevels = 255;  // The palette's last entry is kept for missing values.
constexpr std::uint8_t kMissingGrey = 0xdd;

std::vector<std::uint8_t> palette() {
  std::vector<std::uint8_t> channels;
  for (int level = 0; level < kLevels; ++level) {
    const double position = level * (kColourStops.size() - 1.0) / (kLevels - 1);
    const std::size_t stop = std::min(static_cast<std::size_t>(position), kColourStops.size() - 2);
    for (const unsigned shift : {16U, 8U, 0U}) {
      const double channel = std::lerp((kColourStops[stop] >> shift) & 0xffU, (kColourStops[stop + 1] >> shift) & 0xffU,
                                       position - static_cast<double>(stop));
      channels.push_back(static_cast<std::uint8_t>(std::lround(channel)));
    }
  }
  channels.insert(channels.end(), 3, kMissingGrey);
  return channels;
}

std::string encode_png(const std::vector<std::uint8_t>& levels, int width) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(levels.size()) / image.width;
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.flags = PNG_IMAGE_FLAG_FAST;
  image.colormap_entries = kLevels + 1;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, levels.data(), 0, palette().data()) == 0) {
    throw RunError(std::string("cannot draw the figure: ") + image.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

std::string image_url(std::span<const double> values, int width, Interval range) {
  namespace base64 = boost::beast::detail::base64;
  std::vector<std::uint8_t> levels(values.size());
  std::ranges::transform(values, levels.begin(), [&](double value) {
    const double level =
        std::isfinite(value) ? std::clamp(range.fraction(value) * kLevels, 0.0, kLevels - 1.0) : kLevels;
    return static_cast<std::uint8_t>(level);
  });
  const std::string png = encode_png(levels, width);
  std::string text(base64::encoded_size(png.size()), '\0');
  base64::encode(text.data(), png.data(), png.size());
  return "data:image/png;base64," + text;
}

}  // namespace halotile::io
