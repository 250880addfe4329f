#include "halotile/memory.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <string>

#include "halotile/error.hpp"

namespace halotile {
namespace {

constexpr Index kHugePageBytes = Index{2} << 20;
// Arrays that start at the same offset in a page evict each other and stall loads behind stores, so each starts later.
constexpr Index kStaggerBytes = 17 * kCacheLineBytes;
constexpr unsigned kStaggerSteps = 32;

std::atomic<Index> current_bytes{0};
std::atomic<Index> peak_bytes{0};
std::atomic<Index> limit_bytes{std::numeric_limits<Index>::max()};
std::atomic<unsigned> mapped_blocks{0};

bool is_mapped([[maybe_unused]] Index bytes) {
#ifdef __SANITIZE_ADDRESS__
  return false;  // the sanitizer guards only the heap
#else
  return bytes >= kHugePageBytes / 2;
#endif
}

Index mapped_length(Index bytes) { return round_up(bytes + kStaggerSteps * kStaggerBytes, kHugePageBytes); }

Index offset_in_huge_page(const void* address) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % kHugePageBytes);
}

void* map_huge_pages(Index bytes) {
  const Index length = mapped_length(bytes);
  void* region = mmap(nullptr, length + kHugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (region == MAP_FAILED) return nullptr;
  const Index head = kHugePageBytes - offset_in_huge_page(region);
  std::byte* start = static_cast<std::byte*>(region) + head;
  munmap(region, head);
  if (head < kHugePageBytes) munmap(start + length, kHugePageBytes - head);
  madvise(start, length, MADV_HUGEPAGE);
  return start + mapped_blocks++ % kStaggerSteps * kStaggerBytes;
}

std::string in_mebibytes(Index bytes) { return std::to_string(ceil_div(bytes, Index{1} << 20)) + " MiB"; }

void* take_from_heap(Index bytes, Contents contents) {
  void* block = std::aligned_alloc(kCacheLineBytes, round_up(bytes, kCacheLineBytes));
  return block == nullptr || contents == Contents::kAny ? block : std::memset(block, 0, bytes);
}

}  // namespace

MemoryUse memory_use() { return {current_bytes, peak_bytes}; }

void reset_peak_memory() { peak_bytes = current_bytes.load(); }

void count_memory(Index bytes) {
  const Index now = current_bytes += bytes;
  Index peak = peak_bytes;
  while (now > peak && !peak_bytes.compare_exchange_weak(peak, now)) {
  }
}

MemoryLimit::MemoryLimit(Index bytes) : outer_(limit_bytes.exchange(bytes)) {}

MemoryLimit::~MemoryLimit() { limit_bytes = outer_; }

void* allocate_counted(Index bytes, Contents contents) {
  if (bytes == 0) return nullptr;
  if (bytes > limit_bytes - current_bytes) {
    throw RunError("out of memory: a rank may use " + in_mebibytes(limit_bytes) + ", but needs at least " +
                   in_mebibytes(current_bytes + bytes) + "; allow more, or use more hosts or a coarser grid");
  }
  void* block = nullptr;
  if (bytes > 0) block = is_mapped(bytes) ? map_huge_pages(bytes) : take_from_heap(bytes, contents);
  if (block == nullptr) {
    throw RunError("out of memory: cannot allocate " + in_mebibytes(bytes) + " more");
  }
  count_memory(bytes);
  return block;
}

void free_counted(void* block, Index bytes) noexcept {
  if (block == nullptr) return;
  count_memory(-bytes);
  if (is_mapped(bytes)) {
    munmap(static_cast<std::byte*>(block) - offset_in_huge_page(block), mapped_length(bytes));
  } else {
    std::free(block);
  }
}

}  // namespace halotile
