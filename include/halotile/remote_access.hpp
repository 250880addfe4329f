#pragma once

#include <memory>
#include <span>

#include "halotile/array.hpp"
#include "halotile/context.hpp"

namespace halotile {

/// Lets each rank read and change any entries of a distributed array, without the owners taking part.
/// T is float, double, a complex of either, or std::int64_t, whose sums wrap round.
///
/// `get`, `put` and `add` are not collective. Each takes a batch of global points ({column, row, 0} in a matrix) with
/// one value a point, and locks each owner once, so that the batch is atomic there. Entries are taken in the batch's
/// order, repeated ones too, and are complete at their owners on return. A point outside the array is an InputError,
/// and then nothing changes.
///
/// While this object lives, use the array's storage only through it, the padding between rows included.
template <class T>
class RemoteAccess {
 public:
  /// Collective. Works on the array where it lies.
  RemoteAccess(const Context& context, const ArrayRef<T>& array);
  RemoteAccess(const RemoteAccess&) = delete;
  RemoteAccess& operator=(const RemoteAccess&) = delete;
  /// Collective. Afterwards the array holds every rank's changes.
  ~RemoteAccess();

  void get(std::span<const Point> points, std::span<T> values) const;
  void put(std::span<const Point> points, std::span<const T> values);
  void add(std::span<const Point> points, std::span<const T> values);

 private:
  class Owners;
  std::unique_ptr<Owners> owners_;
};

}  // namespace halotile
