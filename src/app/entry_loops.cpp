#include "src/app/entry_loops.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/app/entry_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace halotile::app::HWY_NAMESPACE {

void fill_randomly(std::uint64_t seed, Index first, std::span<double> out) {
  constexpr int kSpareBits = 11;
  for (Index k = 0; k < std::ssize(out); ++k) {
    out[k] = static_cast<double>(static_cast<Index>(split_mix(seed, first + k) >> kSpareBits)) * 0x1p-53;
  }
}

bool are_exact_integers(std::span<const double> values) {
  Index faults = 0;
  for (const double value : values) faults += (std::abs(value) > 0x1p53 ? 1 : 0) + (std::floor(value) == value ? 0 : 1);
  return faults == 0;
}

}  // namespace halotile::app::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halotile::app {

HWY_EXPORT(fill_randomly);
HWY_EXPORT(are_exact_integers);

void fill_randomly(std::uint64_t seed, Index first, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(fill_randomly)(seed, first, out);
}

bool are_exact_integers(std::span<const double> values) { return HWY_DYNAMIC_DISPATCH(are_exact_integers)(values); }

}  // namespace halotile::app
#endif
