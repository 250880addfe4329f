#include "halotile/context.hpp"

#include <array>
#include <cmath>
#include <exception>
#include <limits>
#include <new>
#include <vector>

#include "halotile/error.hpp"
#include "src/comm/machine.hpp"
#include "src/comm/mpi.hpp"

namespace halotile {
namespace {

struct Failure {
  bool happened = false;
  bool bad_input = false;
  std::string message;
};

Failure attempt(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const InputError& error) {
    return {true, true, error.what()};
  } catch (const std::bad_alloc&) {
    return {true, false, "out of memory"};
  } catch (const std::exception& error) {
    return {true, false, error.what()};
  }
}

std::string unknown_simd_message(const std::string& name) {
  std::string message = "simd '" + name + "' is not available on every rank; this CPU has:";
  for (const std::string& target : simd_targets()) message += " " + target;
  return message;
}

}  // namespace

Context::Context(MPI_Comm comm, const ContextOptions& options)
    : comm_(comm), simd_(select_simd(comm, options.simd)), profile_(std::make_unique<Profile>(options.trace)) {
  MPI_Comm_rank(comm, &rank_);
  MPI_Comm_size(comm, &ranks_);
  if (simd_.empty()) collectively([&] { throw InputError(unknown_simd_message(options.simd)); });
  const CoreShare share = share_cores(comm, options.threads);
  threads_ = share.threads;
  host_ = share.host;
  MPI_Comm_dup(comm, &comm_);
  // No return code is checked, so a failed MPI call must not return.
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
}

Context::~Context() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized == 0 && may_clean_up_collectively()) MPI_Comm_free(&comm_);
}

void Context::collectively(const std::function<void()>& work) const {
  Failure failure = attempt(work);
  const Index first = min(Index{failure.happened ? rank_ : ranks_});
  if (first == ranks_) return;
  broadcast(failure.message, static_cast<int>(first));
  const auto shared = [](auto error) {
    error.on_every_rank_ = true;
    return error;
  };
  if (any(rank_ == first && failure.bad_input)) throw shared(InputError(failure.message));
  throw shared(RunError(failure.message));
}

void Context::parallel_for(Index count, const std::function<void(Range, int)>& body, Index grain) const {
  if (count <= 0) return;
  const auto shares = static_cast<int>(std::clamp<Index>(count / std::max<Index>(grain, 1), 1, threads_));
  if (shares == 1) return body({0, count}, 0);

  std::vector<std::exception_ptr> errors(shares);
  // The team keeps its size, since OpenMP runtimes end and restart threads when it changes.
#pragma omp parallel for schedule(static, 1) num_threads(threads_)
  for (int share = 0; share < shares; ++share) {
    try {
      body(even_share(count, shares, share), share);
    } catch (...) {
      errors[share] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void Context::barrier() const {
  const auto timer = time("barrier", Activity::kWaiting);
  MPI_Barrier(comm_);
}

void Context::broadcast(std::string& text, int root) const {
  const auto timer = time("broadcast", Activity::kWaiting);
  int length = static_cast<int>(text.size());
  MPI_Bcast(&length, 1, MPI_INT, root, comm_);
  text.resize(length);
  MPI_Bcast(text.data(), length, MPI_CHAR, root, comm_);
}

double Context::max(double value) const {
  // What MPI_MAX makes of a NaN depends on the order of the ranks.
  std::array<double, 2> value_and_nan{value, std::isnan(value) ? 1.0 : 0.0};
  all_reduce<double>(*this, value_and_nan, MPI_MAX);
  return value_and_nan[1] > 0 ? std::numeric_limits<double>::quiet_NaN() : value_and_nan[0];
}

Index Context::max(Index value) const {
  all_reduce<Index>(*this, {&value, 1}, MPI_MAX);
  return value;
}

Index Context::sum(Index value) const {
  all_reduce<Index>(*this, {&value, 1}, MPI_SUM);
  return value;
}

}  // namespace halotile
