#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "halotile/box.hpp"

namespace halotile::io {

/// What `errno` stands for.
std::string system_reason();

/// Puts a folder's new names on the disk, where its file system can do that.
void sync_folder(const std::filesystem::path& folder);

/// An open file descriptor. A failure to read is an InputError and a failure to write a RunError; both give only the
/// cause, for the caller to name the file.
class File {
 public:
  File() = default;
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  /// Refuses all but regular files, so that it cannot block on a pipe.
  [[nodiscard]] static File for_reading(const std::filesystem::path& path);
  /// Creates the file if there is none, and keeps what it holds.
  [[nodiscard]] static File for_writing(const std::filesystem::path& path);
  /// Only keeps the file, if there is one, from being freed.
  [[nodiscard]] static File pin(const std::filesystem::path& path);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] Index size() const;

  /// Several threads may read at once.
  void read(Range bytes, void* into) const;
  /// As much of the range as the file has.
  [[nodiscard]] std::string text(Range bytes) const;

  void append(std::string_view text) const;
  /// Takes the disk space for the first `bytes`, so that no later write finds the disk full.
  void reserve(Index bytes) const;
  /// Has the disk start on what was written so far, and does not wait for it.
  void start_sync() const;
  void sync() const;

 private:
  explicit File(int descriptor) : descriptor_(descriptor) {}

  int descriptor_ = -1;
};

}  // namespace halotile::io
