#pragma once

// Storage for anything that grows with the problem. It is counted, so that a run can report what it used.

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "halotile/box.hpp"

namespace halotile {

constexpr Index kCacheLineBytes = 64;

struct MemoryUse {
  Index current_bytes = 0;
  Index peak_bytes = 0;
};

/// What halotile holds in this process.
[[nodiscard]] MemoryUse memory_use();
void reset_peak_memory();
/// Counts storage that came from elsewhere, such as an MPI window; a negative size takes it back.
void count_memory(Index bytes);

/// While it lives, an allocation that would bring this process's count above `bytes` throws RunError.
class MemoryLimit {
 public:
  explicit MemoryLimit(Index bytes);
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit();

 private:
  Index outer_;
};

/// What fresh storage must hold.
enum class Contents : bool { kZeros, kAny };

/// Aligned to a cache line; throws RunError. A large block has huge pages that no thread has touched yet.
[[nodiscard]] void* allocate_counted(Index bytes, Contents contents = Contents::kZeros);
void free_counted(void* block, Index bytes) noexcept;

/// A fixed number of entries from `allocate_counted`.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(Index size, Contents contents = Contents::kZeros)
      : data_(static_cast<T*>(allocate_counted(size * kEntryBytes, contents))), size_(size) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() { free_counted(data_, size_ * kEntryBytes); }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  [[nodiscard]] std::span<T> span() { return {begin(), end()}; }
  [[nodiscard]] std::span<const T> span() const { return {begin(), end()}; }
  T& operator[](Index i) { return data_[i]; }
  const T& operator[](Index i) const { return data_[i]; }

 private:
  static constexpr Index kEntryBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer

  T* data_ = nullptr;
  Index size_ = 0;
};

template <class T>
struct CountedAllocator {
  using value_type = T;
  static constexpr Index kEntryBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer

  CountedAllocator() = default;
  template <class U>
  explicit CountedAllocator(const CountedAllocator<U>& /*other*/) {}
  T* allocate(std::size_t n) {
    return static_cast<T*>(allocate_counted(static_cast<Index>(n) * kEntryBytes, Contents::kAny));
  }
  void deallocate(T* block, std::size_t n) noexcept { free_counted(block, static_cast<Index>(n) * kEntryBytes); }
  friend bool operator==(const CountedAllocator&, const CountedAllocator&) = default;
};

/// For counted storage whose size is not known in advance.
template <class T>
using CountedVector = std::vector<T, CountedAllocator<T>>;

}  // namespace halotile
