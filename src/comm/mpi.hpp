#pragma once

// Typed forms of the MPI calls that several parts need.

#include <mpi.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <type_traits>
#include <utility>

#include "halotile/context.hpp"

namespace halotile {

template <class T>
[[nodiscard]] MPI_Datatype mpi_type() {
  if constexpr (std::is_same_v<T, float>) return MPI_FLOAT;
  if constexpr (std::is_same_v<T, double>) return MPI_DOUBLE;
  if constexpr (std::is_same_v<T, std::complex<float>>) return MPI_C_FLOAT_COMPLEX;
  if constexpr (std::is_same_v<T, std::complex<double>>) return MPI_C_DOUBLE_COMPLEX;
  if constexpr (std::is_same_v<T, std::int32_t>) return MPI_INT32_T;
  if constexpr (std::is_same_v<T, std::int64_t>) return MPI_INT64_T;
  if constexpr (std::is_same_v<T, std::uint64_t>) return MPI_UINT64_T;
  if constexpr (std::is_same_v<T, std::byte>) return MPI_BYTE;
}

/// Collective, in place, for fewer than 2^31 values. Floating-point sums that must repeat use ExactSum instead.
template <class T>
void all_reduce(const Context& context, std::span<T> values, MPI_Op op) {
  if (context.ranks() == 1) return;
  const auto timer = context.time("all-reduce", Activity::kWaiting);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), mpi_type<T>(), op, context.comm());
}

/// Whether a destructor may make a collective call. While an exception unwinds, the other ranks may never join it.
[[nodiscard]] inline bool may_clean_up_collectively() { return std::uncaught_exceptions() == 0; }

/// Owns a communicator, or none.
class Communicator {
 public:
  Communicator() = default;
  explicit Communicator(MPI_Comm owned) : comm_(owned) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  Communicator(Communicator&& other) noexcept : comm_(std::exchange(other.comm_, MPI_COMM_NULL)) {}
  Communicator& operator=(Communicator&& other) noexcept {
    std::swap(comm_, other.comm_);
    return *this;
  }
  ~Communicator() {
    if (comm_ != MPI_COMM_NULL && may_clean_up_collectively()) MPI_Comm_free(&comm_);
  }

  /// Collective. Ranks of one colour, ordered by `key`; MPI_UNDEFINED gives none.
  [[nodiscard]] static Communicator split(MPI_Comm parent, int colour, int key) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(parent, colour, key, &comm);
    return Communicator(comm);
  }

  [[nodiscard]] MPI_Comm get() const { return comm_; }
  explicit operator bool() const { return comm_ != MPI_COMM_NULL; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace halotile
