#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include "halotile/context.hpp"
#include "halotile/matmul_plan.hpp"
#include "halotile/memory.hpp"
#include "solvers/matmul/local/factor.hpp"
#include "solvers/matmul/local/sizes.hpp"

namespace halotile::matmul {

/// Work space that is handed out from its front. A copy hands out the same bytes again.
class Room {
 public:
  Room() = default;
  explicit Room(std::span<std::byte> bytes) : bytes_(bytes) {}

  template <class T>
  [[nodiscard]] Index capacity() const {
    return std::ssize(bytes_) / Index{sizeof(T)};
  }

  /// Starts on a cache line. Throws RunError if the plan has left too little.
  [[nodiscard]] Room take_bytes(Index bytes);

  template <class T>
  [[nodiscard]] T* take(Index count) {
    return take_bytes(count * Index{sizeof(T)}).template data<T>();
  }

  /// Dense and not cleared.
  template <class T>
  [[nodiscard]] Strided<T> take_matrix(Index rows, Index columns, bool by_rows) {
    return {take<T>(rows * columns), rows, columns, by_rows ? columns : rows, by_rows};
  }

  /// With its lines `spread_stride` apart, and not cleared.
  template <class T>
  [[nodiscard]] Strided<T> take_spread_matrix(Index rows, Index columns, bool by_rows) {
    const Index stride = spread_stride(by_rows ? columns : rows, sizeof(T));
    return {take<T>((by_rows ? rows : columns) * stride), rows, columns, stride, by_rows};
  }

  template <class T>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(bytes_.data());
  }

  /// One of several equal parts.
  [[nodiscard]] Room part(Index index, Index parts) const {
    const Index size = round_down(std::ssize(bytes_) / parts, kCacheLineBytes);
    return Room(bytes_.subspan(index * size, size));
  }

 private:
  std::span<std::byte> bytes_;
};

/// The threads that do one multiply, and their work space.
struct Crew {
  const Context* context = nullptr;
  const Machine* machine = nullptr;
  int threads = 1;
  std::function<void()> poll{};  ///< if given, the thread that may call MPI calls it between tasks
  Room packed_a{};
  Room packed_b{};

  /// How many threads can work `alone` at once.
  [[nodiscard]] Index threads_with_room() const {
    return std::min(packed_a.capacity<std::byte>(), packed_b.capacity<std::byte>()) / least_packing_bytes(*machine);
  }

  /// One thread by itself, with its share of the work space.
  [[nodiscard]] Crew alone(int thread) const {
    return {context,
            machine,
            1,
            thread == 0 ? poll : nullptr,
            packed_a.part(thread, threads),
            packed_b.part(thread, threads)};
  }

  /// Splits [0, count) among the threads, where an index stands for `bytes_each` of memory traffic.
  void share(Index count, Index bytes_each, const std::function<void(Range)>& body) const;

  /// Runs one OpenMP task for each index, starting them in order. `body` also gets the number of its thread.
  void run_tasks(Index count, const std::function<void(Index task, int thread)>& body) const;
};

}  // namespace halotile::matmul
