#pragma once

#include <filesystem>
#include <string>

#include "io/arrays/file.hpp"

namespace halotile::io {

/// The hidden folder beside an output in which a run writes its files until they are whole. The run holds a lock in it,
/// which the system drops however the run ends. So a second run can tell a live owner from a killed one's remains.
class Staging {
 public:
  /// Refuses a folder that another run holds, and clears one that no run holds.
  Staging(const std::filesystem::path& output, const std::string& name);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Random. It keeps runs apart on a file system without locks, and from the surviving ranks of a killed run.
  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] std::filesystem::path file(const std::string& suffix) const;

  /// Throws a RunError, with only the cause, unless a file of this size can be written now.
  void check_room(Index bytes) const;
  /// Removes all temporary files.
  void clear() const noexcept;

 private:
  [[nodiscard]] bool try_lock();

  std::filesystem::path folder_;
  std::string token_;
  File lock_;
};

}  // namespace halotile::io
