#include "io/output/staging.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <random>
#include <thread>

#include "halotile/error.hpp"

namespace halotile::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockName = "lock";
constexpr const char* kPrefix = "part-";

// The ranks of a run that was just killed can outlive their launcher by a second or two.
constexpr std::chrono::seconds kPatience{3};
constexpr std::chrono::milliseconds kPause{20};

bool still_has_name(const File& file, const fs::path& path) {
  struct stat held {};
  struct stat named {};
  return fstat(file.descriptor(), &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

}  // namespace

Staging::Staging(const fs::path& output, const std::string& name)
    : folder_(fs::absolute(output).parent_path() / ("." + name + ".halotile")),
      token_(fmt::format("{:08x}", std::random_device()())) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  try {
    while (!try_lock()) {
      if (std::chrono::steady_clock::now() > deadline)
        throw RunError("another run is writing it; wait, or change output.file");
      std::this_thread::sleep_for(kPause);
    }
  } catch (const RunError& error) {
    std::error_code in_use;
    if (fs::is_directory(fs::symlink_status(folder_, in_use))) fs::remove(folder_, in_use);
    throw RunError("cannot write " + output.string() + ": " + error.what());
  }
  clear();
}

bool Staging::try_lock() {
  if (mkdir(folder_.c_str(), 0777) != 0 && errno != EEXIST) throw RunError(system_reason());
  try {
    lock_ = File::for_writing(folder_ / kLockName);
  } catch (const RunError&) {
    if (fs::exists(fs::symlink_status(folder_))) throw;
    return false;  // A run that just ended has removed the folder.
  }
  // Any other failure means that the file system has no locks.
  const bool taken = flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return !taken && still_has_name(lock_, folder_ / kLockName);
}

Staging::~Staging() {
  clear();
  std::error_code ignored;
  fs::remove(folder_ / kLockName, ignored);
  lock_ = File();  // NFS keeps a removed file, and so its folder, for as long as it is open.
  fs::remove(folder_, ignored);
}

fs::path Staging::file(const std::string& suffix) const { return folder_ / (kPrefix + token_ + suffix); }

void Staging::check_room(Index bytes) const {
  const auto megabytes = [](auto size) { return static_cast<double>(size) / (1 << 20); };
  const fs::space_info space = fs::space(folder_);
  if (space.capacity > 0 && space.available < static_cast<std::uintmax_t>(bytes)) {
    throw RunError(fmt::format("No space left on device: it needs {:.2f} MiB, and {:.2f} MiB are free",
                               megabytes(bytes), megabytes(space.available)));
  }
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(bytes)) {
    throw RunError(fmt::format("File too large: it needs {:.2f} MiB, and ulimit -f allows {:.2f} MiB", megabytes(bytes),
                               megabytes(limit.rlim_cur)));
  }
}

void Staging::clear() const noexcept {
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error); entry != fs::directory_iterator(); entry.increment(error)) {
    if (entry->path().filename().string().starts_with(kPrefix)) fs::remove(entry->path(), error);
  }
}

}  // namespace halotile::io
