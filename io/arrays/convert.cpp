#include "io/arrays/convert.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "halotile/error.hpp"

namespace halotile::io {
namespace {

using Kind = NumberType::Kind;

// Entries pass, a stretch at a time, through one of two wide forms: Index, which keeps integers exact, or double.
constexpr Index kStretch = 1024;

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    const double special = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
    const double size = exponent == 31 ? special
                        : exponent > 0 ? (fraction + 1024) * 0x1p-25 * (1 << exponent)
                                       : fraction * 0x1p-24;
    return (bits >> 15) != 0 ? -size : size;
  }
};

/// Calls `visit(Stored{})` with the C++ type of a real or integer entry; false if there is none.
template <class Visit>
bool with_scalar_type(NumberType type, const Visit& visit) {
  const auto by_size = [&](auto... samples) {
    return ((sizeof samples == static_cast<std::size_t>(type.bytes) && (visit(samples), true)) || ...);
  };
  if (type.kind == Kind::kReal) return by_size(Half{}, 0.0F, 0.0, 0.0L);
  if (type.kind == Kind::kSigned) return by_size(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
  return by_size(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
}

/// A complex entry is handled as two reals.
Index parts_of(NumberType type) { return type.kind == Kind::kComplex ? 2 : 1; }
NumberType part_type(NumberType type) {
  return type.kind == Kind::kComplex ? NumberType{Kind::kReal, type.bytes / 2} : type;
}

template <class Wide>
void widen(NumberType type, const std::byte* stored, std::span<Wide> wide) {
  with_scalar_type(part_type(type), [&]<class Stored>(Stored entry) {
    if constexpr (std::is_integral_v<Stored> || std::is_same_v<Wide, double>) {
      for (std::size_t i = 0; i < wide.size(); ++i) {
        std::memcpy(&entry, stored + i * sizeof entry, sizeof entry);
        wide[i] = static_cast<Wide>(entry);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
      }
    }
  });
}

/// Calls `visit(i)` for each of the entries that is a fill value.
template <class Visit>
void for_each_fill(const Encoding& encoding, const std::byte* stored, Index count, const Visit& visit) {
  for (const std::string& fill : encoding.fills) {
    with_scalar_type({Kind::kUnsigned, encoding.stored.bytes}, [&](auto sample) {
      for (Index i = 0; i < count; ++i) {
        if (std::memcmp(stored + i * sizeof sample, fill.data(), sizeof sample) == 0) visit(i);
      }
    });
  }
}

class StretchConverter {
 public:
  StretchConverter(const Encoding& encoding, const std::byte* stored, Index count,
                   std::function<std::string(Index)> place_of)
      : encoding_(&encoding), stored_(stored), count_(count), place_of_(std::move(place_of)) {}

  void to_integers(Index* values) {
    const NumberType type = encoding_->stored;
    if (!type.is_integer() || encoding_->is_scaled()) return round_exactly(values);
    widen(type, stored_, std::span(values, count_));
    for_each_fill(*encoding_, stored_, count_,
                  [&](Index i) { refuse(i, "missing (a fill value), which int64 cannot hold"); });
    for (Index i = 0; type == NumberType{Kind::kUnsigned, 8} && i < count_; ++i) {
      if (values[i] < 0) refuse(i, fmt::format("{}, too large for int64", static_cast<std::uint64_t>(values[i])));
    }
  }

  /// Writes every `step`th real, so that real entries can fill a complex array.
  template <class Real>
  void to_reals(Real* values, Index step) {
    const std::span<const double> wide = unpack();
    for (Index i = 0; i < std::ssize(wide); ++i) values[i * step] = static_cast<Real>(wide[i]);
    const bool may_overflow =
        sizeof(Real) < sizeof(double) && (part_type(encoding_->stored).bytes > 4 || encoding_->is_scaled());
    for (Index i = 0; may_overflow && i < std::ssize(wide); ++i) {
      if (std::isinf(values[i * step]) && std::isfinite(wide[i])) {
        refuse(i / parts_of(encoding_->stored), fmt::format("{}, too large for single precision", wide[i]));
      }
    }
  }

 private:
  std::span<const double> unpack() {
    const std::span wide(wide_.data(), count_ * parts_of(encoding_->stored));
    widen(encoding_->stored, stored_, wide);
    if (encoding_->is_scaled()) {
      const double scale = encoding_->scale;
      const double offset = encoding_->offset;
      for (double& value : wide) value = value * scale + offset;
    }
    for_each_fill(*encoding_, stored_, count_, [&](Index i) { wide[i] = std::nan(""); });
    return wide;
  }

  void round_exactly(Index* values) {
    const std::span<const double> wide = unpack();
    for (Index i = 0; i < count_; ++i) {
      if (!(std::abs(wide[i]) < 0x1p63)) refuse(i, fmt::format("{}, which int64 cannot hold", wide[i]));
      values[i] = static_cast<Index>(wide[i]);
      if (static_cast<double>(values[i]) != wide[i]) refuse(i, fmt::format("{}, not an integer", wide[i]));
    }
  }

  [[noreturn]] void refuse(Index i, const std::string& what) const {
    throw InputError(fmt::format("the entry {} is {}; use another type", place_of_(i), what));
  }

  const Encoding* encoding_;
  const std::byte* stored_;
  Index count_;
  std::function<std::string(Index)> place_of_;
  std::array<double, 2 * kStretch> wide_;
};

}  // namespace

bool is_convertible(NumberType stored) {
  if (stored.kind == Kind::kComplex) return stored.bytes == 8 || stored.bytes == 16;
  return with_scalar_type(stored, [](auto /*sample*/) {});
}

void convert(const Encoding& encoding, const std::byte* stored, Index count, NumberType type, std::byte* values,
             const std::function<std::string(Index)>& place_of) {
  const Index step = parts_of(type) / parts_of(encoding.stored);
  for (Index first = 0; first < count; first += kStretch) {
    const Index size = std::min(kStretch, count - first);
    StretchConverter stretch(encoding, stored + first * encoding.stored.bytes, size,
                             [&](Index i) { return place_of(first + i); });
    void* target = values + first * type.bytes;
    if (step == 2) std::memset(target, 0, size * type.bytes);
    if (type.is_integer()) {
      stretch.to_integers(static_cast<Index*>(target));
    } else if (part_type(type).bytes == sizeof(float)) {
      stretch.to_reals(static_cast<float*>(target), step);
    } else {
      stretch.to_reals(static_cast<double*>(target), step);
    }
  }
}

}  // namespace halotile::io
