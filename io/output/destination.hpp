// Which files a run may replace, and how it replaces them. No MPI: one rank does all this.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/output/output_files.hpp"
#include "io/output/staging.hpp"

namespace halotile::io {

enum class Role : std::uint8_t { kOutput, kXdmf, kFigure, kTrace, kCheckpoint, kLinks };

/// NAME.h5 and the files beside it. If NAME.h5 is a symbolic link, they all go where it points.
class FileNames {
 public:
  explicit FileNames(const std::filesystem::path& output);

  /// NAME. Only ".h5" is taken off, so that outputs such as "r.1e-3" and "r.2e-3" share nothing.
  [[nodiscard]] std::filesystem::path base() const;
  [[nodiscard]] std::filesystem::path operator[](Role role) const;

 private:
  std::filesystem::path output_;
};

class Destination {
 public:
  /// Claims the name, and checks every file that the run may write.
  explicit Destination(const OutputOptions& options);

  [[nodiscard]] const FileNames& names() const { return names_; }
  [[nodiscard]] bool has_checkpoint() const;
  /// Where to write a file until it is whole.
  [[nodiscard]] std::filesystem::path temporary(Role role) const;

  /// Puts the temporary files on the disk, then gives them their names. With a new output, it also removes what an
  /// earlier run left beside the old one, since that shows another result.
  /// Returns the roles that it published: it skips a side file whose name was taken since the start.
  [[nodiscard]] std::vector<Role> publish(std::vector<Role> roles) const;
  void discard_temporaries() const { staging_.clear(); }

 private:
  [[nodiscard]] bool is_input(Role role) const;
  /// Why the file may not be replaced; empty if it may, or if there is none.
  [[nodiscard]] std::string objection(Role role) const;
  void check_space() const;
  void rescue_if_blocked(Role role) const;
  void replace(Role role) const;

  OutputOptions options_;
  FileNames names_;
  Staging staging_;
};

}  // namespace halotile::io
