// Every section and key of a job file, declared once. The parser, `halotile help` and the manual's reference read this.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace halotile::io {

enum class JobKind : std::uint8_t { kLaplace, kMatmul };

std::string_view name_of(JobKind kind);

enum class KeyType : std::uint8_t {
  kNumber,
  kNumbers,
  kCount,
  kCounts,
  kFunction,  ///< An expression of position and fields.
  kEntries,   ///< An expression of i, j and random.
  kFlag,
  kKeyword,
  kKeywords,
  kBytes,
  kText,
  kInputPath,
  kOutputPath,
  kExpectation,
};

/// Stands for a name of the user's choice, as a key or after a section's dot.
inline constexpr std::string_view kAnyName = "NAME";

struct Key {
  std::string_view name;
  KeyType type;
  std::string_view fallback;  ///< The default, as a user would write it. Empty if there is none, or the help tells it.
  std::string_view help;
  std::string_view choices{};  ///< Of a keyword, separated by spaces.
};

struct SectionKeys {
  std::string_view name;  ///< "grid" or "boundary.NAME"; several that share their keys are separated by spaces.
  std::vector<JobKind> kinds;
  std::string_view help;
  std::vector<Key> keys;
};

/// In the manual's order. A section may stand more than once, for keys that only one kind of job has.
const std::vector<SectionKeys>& declared_sections();

/// The keys that a section such as "boundary.hot" has in one kind of job; none if that kind has no such section.
std::vector<Key> keys_of(std::string_view section, JobKind kind);

}  // namespace halotile::io
