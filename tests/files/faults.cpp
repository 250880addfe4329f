// Preloaded into halotile to make one rank's disk fail. It counts the calls that change a temporary output file, and
// from call number FAULT_AT on, on rank FAULT_RANK, does FAULT_KIND: "once" or "always" fail, or "kill" the process.
// When it strikes, it makes the folder FAULT_MARK.

#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "0";
}

bool strikes(const char* path) {
  static int calls = 0;
  if (std::strstr(path, ".halotile/part-") == nullptr || std::strstr(path, ".old") != nullptr) return false;
  if (std::atoi(setting("OMPI_COMM_WORLD_RANK")) != std::atoi(setting("FAULT_RANK"))) return false;
  const int late = ++calls - std::atoi(setting("FAULT_AT"));
  if (late < 0 || (late > 0 && std::strcmp(setting("FAULT_KIND"), "once") == 0)) return false;
  mkdir(setting("FAULT_MARK"), 0777);
  if (std::strcmp(setting("FAULT_KIND"), "kill") == 0) std::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

bool strikes(int descriptor) {
  char link[32];
  char path[4096] = {};
  std::snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && strikes(path);
}

template <class Result, class File, class... Arguments>
Result unless_struck(const char* name, Result failure, File file, Arguments... arguments) {
  if (strikes(file)) return failure;
  return reinterpret_cast<Result (*)(File, Arguments...)>(dlsym(RTLD_NEXT, name))(file, arguments...);
}

}  // namespace

// Each takes the place of the C library's function with that symbol.
ssize_t faulty_pwrite(int file, const void* bytes, size_t count, off_t at) asm("pwrite");
ssize_t faulty_pwrite64(int file, const void* bytes, size_t count, off_t at) asm("pwrite64");
ssize_t faulty_pwritev(int file, const iovec* parts, int count, off_t at) asm("pwritev");
int faulty_fallocate(int file, off_t at, off_t count) asm("posix_fallocate64");
int faulty_fsync(int file) asm("fsync");
int faulty_rename(const char* from, const char* to) asm("rename");

ssize_t faulty_pwrite(int file, const void* bytes, size_t count, off_t at) {
  return unless_struck("pwrite", ssize_t{-1}, file, bytes, count, at);
}
ssize_t faulty_pwrite64(int file, const void* bytes, size_t count, off_t at) {
  return faulty_pwrite(file, bytes, count, at);
}
ssize_t faulty_pwritev(int file, const iovec* parts, int count, off_t at) {
  return unless_struck("pwritev", ssize_t{-1}, file, parts, count, at);
}
int faulty_fallocate(int file, off_t at, off_t count) {
  return unless_struck("posix_fallocate64", ENOSPC, file, at, count);
}
int faulty_fsync(int file) { return unless_struck("fsync", -1, file); }
int faulty_rename(const char* from, const char* to) { return unless_struck("rename", -1, from, to); }
