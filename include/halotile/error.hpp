#pragma once

#include <stdexcept>

namespace halotile {

/// The base of everything that halotile throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// Whether every rank throws this same error, so that the caller may go on with collective calls.
  /// Otherwise other ranks may be waiting for this one, and the caller should abort the job.
  [[nodiscard]] bool on_every_rank() const { return on_every_rank_; }

 private:
  friend class Context;
  bool on_every_rank_ = false;
};

/// What was asked for is wrong; the message says what to change.
class InputError : public Error {
 public:
  using Error::Error;
};

/// What was asked for is fine, but the disk, the memory or MPI failed.
class RunError : public Error {
 public:
  using Error::Error;
};

}  // namespace halotile
