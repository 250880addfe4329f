// The files that one run writes: NAME.h5 and, beside it, NAME.xmf, NAME.svg, NAME.trace.json and NAME.checkpoint.h5.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "halotile/context.hpp"
#include "io/output/content.hpp"

namespace halotile::io {

class Destination;

enum class OutputKind : std::uint8_t { kGrid, kProduct };

struct OutputOptions {
  std::filesystem::path file;
  OutputKind kind = OutputKind::kGrid;
  bool overwrite = false;
  bool resume = false;
  int compress = 0;  ///< 0 to 9
  bool figure = true;
  bool trace = false;
  std::vector<std::filesystem::path> inputs{};  ///< the job file and every ArrayFile::files(); never replaced
  Index array_bytes = 0;                        ///< of the arrays to be written, to find a full disk early
};

/// Every call is collective and throws the same error on every rank. A call that throws leaves earlier files as they
/// were; one that returns has put whole files on the disk.
class OutputFiles {
 public:
  /// Make it before the solve. It claims the name against other runs, clears what killed runs left, and refuses a name
  /// that may not be replaced (InputError) or cannot be written (RunError).
  OutputFiles(const Context& context, OutputOptions options);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Not collective. Removes the temporary files.
  ~OutputFiles();

  /// Each returns the files that it wrote. A grid's also removes this run's checkpoint.
  std::vector<std::filesystem::path> write(const GridOutput& grid, const Record& record);
  std::vector<std::filesystem::path> write(const ProductOutput& matrices, const Record& record);
  /// The timeline of `context.profile()`. Call it last, so that it shows the other writes.
  std::filesystem::path write_trace();

  /// Saves u and the history, without compression, and returns the checkpoint's path.
  std::filesystem::path write_checkpoint(const GridOutput& grid, const Record& record, const Progression& progression);
  /// Whether `options.resume` is set and a checkpoint was found. Not collective.
  [[nodiscard]] bool resumes() const { return resumes_; }
  /// Fills `u`, in any layout. Refuses the checkpoint of another problem.
  [[nodiscard]] SavedState read_checkpoint(std::uint64_t problem, const ArrayRef<double>& u) const;

 private:
  const Context* context_;
  OutputOptions options_;
  std::unique_ptr<Destination> destination_;  // on rank 0
  bool resumes_ = false;
  bool owns_checkpoint_ = false;  // this run resumed from it or wrote it
};

}  // namespace halotile::io
