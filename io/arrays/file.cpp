#include "io/arrays/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "halotile/error.hpp"

namespace halotile::io {

std::string system_reason() { return std::generic_category().message(errno); }

void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::for_reading(const std::filesystem::path& path) {
  File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &status) != 0) throw InputError(system_reason());
  if (!S_ISREG(status.st_mode)) throw InputError("it is a folder, a pipe or a device, not a file");
  return file;
}

File File::for_writing(const std::filesystem::path& path) {
  File file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (file.descriptor_ < 0) throw RunError(system_reason());
  return file;
}

File File::pin(const std::filesystem::path& path) { return File(open(path.c_str(), O_PATH | O_CLOEXEC)); }

Index File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) throw RunError(system_reason());
  return status.st_size;
}

void File::read(Range bytes, void* into) const {
  for (Index done = 0; done < bytes.size();) {
    const Index count = pread(descriptor_, static_cast<char*>(into) + done, bytes.size() - done, bytes.begin + done);
    if (count == 0) throw InputError("the file is cut off at byte " + std::to_string(bytes.begin + done));
    if (count < 0 && errno != EINTR) throw InputError(system_reason());
    done += std::max<Index>(count, 0);
  }
}

std::string File::text(Range bytes) const {
  const Range present = intersect(bytes, {0, size()});
  std::string text(present.size(), '\0');
  read(present, text.data());
  return text;
}

void File::append(std::string_view text) const {
  for (Index end = size(); !text.empty();) {
    const Index count = pwrite(descriptor_, text.data(), text.size(), end);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw RunError(system_reason());
    text.remove_prefix(count);
    end += count;
  }
}

void File::reserve(Index bytes) const {
  do {
    errno = posix_fallocate(descriptor_, 0, bytes);
  } while (errno == EINTR);
  if (errno != 0) throw RunError(system_reason());
}

void File::start_sync() const {
  sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);  // A hint: `sync` reports any failure.
}

void File::sync() const {
  if (fsync(descriptor_) != 0) throw RunError(system_reason());
}

}  // namespace halotile::io
