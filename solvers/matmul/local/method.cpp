#include "solvers/matmul/local/method.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace halotile::matmul {
namespace {

constexpr int kDoubleBits = std::numeric_limits<double>::digits;

// Shorter sums spend more time on writing C than their arithmetic saves.
constexpr int kLeastDepthBits = 6;
constexpr Index kLeastStrassenDepth = 256;

// Splits the entries of A into pieces of few enough bits that their products with B's sum exactly in float64.
Method in_pieces(std::uint64_t largest_a, std::uint64_t largest_b) {
  const auto bits = static_cast<int>(std::bit_width(largest_a));
  const auto pieces = static_cast<int>(ceil_div(bits, kDoubleBits - kLeastDepthBits - std::bit_width(largest_b)));
  const auto width = static_cast<int>(ceil_div(bits, pieces));
  Method method{Arithmetic::kReal};
  for (int piece = 0; piece < pieces; ++piece) {
    const std::int64_t mask = piece + 1 == pieces ? -1 : (std::int64_t{1} << width) - 1;  // the last has the sign
    method.passes.push_back({{.shift = piece * width, .mask = mask}, {}, std::ldexp(1.0, piece * width)});
  }
  method.exact_depth = static_cast<Index>((std::uint64_t{1} << (kDoubleBits - width)) / largest_b);
  return method;
}

}  // namespace

Index Method::exact_depth_below(int levels) const {
  // Strassen's form multiplies sums of 2 by sums of 2; Winograd's, 3 by 3 or 4 by 1.
  Index depth = exact_depth;
  for (int level = 0; level < levels; ++level) depth /= level == 0 ? 4 : 9;
  return depth;
}

Method exact_method(std::uint64_t largest_a, std::uint64_t largest_b, Recursion strassen) {
  const std::uint64_t smaller = std::min(largest_a, largest_b);
  const std::uint64_t larger = std::max(largest_a, largest_b);
  constexpr std::uint64_t kLargestNarrow = std::numeric_limits<std::int16_t>::max();
  const auto narrow_depth = static_cast<Index>(std::numeric_limits<std::int32_t>::max() / (smaller * larger));
  const bool narrow = larger <= kLargestNarrow && narrow_depth >= Index{1} << kLeastDepthBits;

  Method method = narrow ? Method{Arithmetic::kNarrow, {Pass{}}, {}, narrow_depth} : in_pieces(larger, smaller);
  if (largest_a < largest_b) {
    for (Pass& pass : method.passes) std::swap(pass.a, pass.b);
  }
  const auto stays_exact = [&](int levels) {
    return method.exact_depth_below(levels) >= kLeastStrassenDepth &&
           (!narrow || larger << (2 * levels - 1) <= kLargestNarrow);
  };
  while (strassen.levels > 0 && !stays_exact(strassen.levels)) --strassen.levels;
  method.strassen = strassen;
  return method;
}

Method fast_method(Shortcuts shortcuts, bool conjugate_a, bool conjugate_b) {
  Method method{.strassen = shortcuts.strassen};
  if (!shortcuts.converts) return method;
  // (a + bi)(c + di) = ac (1 - i) + bd (-1 - i) + (a + b)(c + d) i
  const double sign_a = conjugate_a ? -1 : 1;
  const double sign_b = conjugate_b ? -1 : 1;
  method.arithmetic = Arithmetic::kReal;
  method.passes = {{{1, 0}, {1, 0}, {1, -1}}, {{0, sign_a}, {0, sign_b}, {-1, -1}}, {{1, sign_a}, {1, sign_b}, {0, 1}}};
  return method;
}

std::string describe(const Method& method, const Machine& machine, Type type, const Dimensions& size) {
  std::string words = "classical";
  if (method.arithmetic == Arithmetic::kNarrow) {
    words = "exact in int16";
  } else if (type == Type::kInt64 && method.arithmetic == Arithmetic::kReal) {
    words = "exact in float64";
    if (method.passes.size() > 1) words += ", " + std::to_string(method.passes.size()) + " passes";
  } else if (method.arithmetic == Arithmetic::kReal) {
    words = "3M";
  }
  const int levels = method.strassen_for(machine, type, size).levels;
  if (levels == 0) return words;
  const std::string strassen = std::to_string(levels) + (levels == 1 ? " Strassen level" : " Strassen levels");
  return method.arithmetic == Arithmetic::kOwn ? strassen : words + ", " + strassen;
}

}  // namespace halotile::matmul
