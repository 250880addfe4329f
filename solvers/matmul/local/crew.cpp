#include "solvers/matmul/local/crew.hpp"

#include <omp.h>

#include <exception>

#include "halotile/error.hpp"

namespace halotile::matmul {

Room Room::take_bytes(Index bytes) {
  const auto size = static_cast<std::size_t>(round_up(bytes, kCacheLineBytes));
  if (size > bytes_.size()) throw RunError("the product needs more work space than was planned");
  return Room(std::exchange(bytes_, bytes_.subspan(size)).first(size));
}

void Crew::share(Index count, Index bytes_each, const std::function<void(Range)>& body) const {
  if (threads == 1) return body({0, count});
  constexpr Index kBytesWorthAThread = 32768;
  context->parallel_for(
      count, [&](Range part, int /*thread*/) { body(part); }, kBytesWorthAThread / std::max<Index>(bytes_each, 1));
}

void Crew::run_tasks(Index count, const std::function<void(Index, int)>& body) const {
  const auto run = [&](Index task, int thread) {
    body(task, thread);
    if (thread == 0 && poll) poll();
  };
  if (threads == 1 || count == 1) {
    for (Index task = 0; task < count; ++task) run(task, 0);
    return;
  }

  std::exception_ptr error;
  const auto run_guarded = [&](Index task) {
    try {
      run(task, omp_get_thread_num());
    } catch (...) {
#pragma omp critical(halotile_matmul_error)
      error = std::current_exception();
    }
  };
#pragma omp parallel num_threads(threads)
  if (count <= omp_get_num_threads()) {  // With one each, a queue would only cost time.
    if (omp_get_thread_num() < count) run_guarded(omp_get_thread_num());
  } else {
#pragma omp single nowait
    for (Index task = 0; task < count; ++task) {
#pragma omp task firstprivate(task)
      run_guarded(task);
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace halotile::matmul
