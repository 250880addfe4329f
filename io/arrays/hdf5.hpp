// The parts of HDF5's C interface that readers and writers share. A failed call throws Hdf5Error.
#pragma once

#include <hdf5.h>

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "halotile/error.hpp"
#include "io/arrays/file.hpp"
#include "io/arrays/number_type.hpp"

#ifndef H5_HAVE_PARALLEL
#error "halotile needs an HDF5 that was built with MPI"
#endif

namespace halotile::io {

/// Gives the innermost cause on HDF5's error stack. Readers turn it into an InputError.
class Hdf5Error : public RunError {
 public:
  Hdf5Error();
};

template <class Status>
Status checked(Status status) {
  if (status < 0) throw Hdf5Error();
  return status;
}

/// Owns any HDF5 identifier, and converts to it.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)
  /// Closing a file writes to it, and the destructor cannot report a failure.
  void close() { checked(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }
  /// Leaves the object open for good.
  void abandon() { id_ = H5I_INVALID_HID; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

[[nodiscard]] bool has_hdf5_signature(const File& file);

/// For one process, and without HDF5's file locks, which many cluster file systems lack.
[[nodiscard]] Handle serial_access();
[[nodiscard]] Handle open_for_reading(const std::filesystem::path& path);

/// In memory. A complex number is a compound of the two named parts.
[[nodiscard]] Handle native_type(NumberType type, const char* real = "r", const char* imaginary = "i");

[[nodiscard]] Handle simple_space(const std::vector<hsize_t>& extents);
[[nodiscard]] std::vector<hsize_t> extents_of(hid_t dataset);

/// One range on each axis of a dataset.
struct Hyperslab {
  std::vector<hsize_t> start;
  std::vector<hsize_t> count;

  void add_axis(Range range);
  // `entries` is dense.
  void read(hid_t dataset, hid_t type, void* entries) const;
  void write(hid_t dataset, hid_t type, const void* entries) const;
};

[[nodiscard]] bool has_attribute(hid_t object, const char* name);
/// Empty if there is no such attribute, or it is not one string.
[[nodiscard]] std::string text_attribute(hid_t object, const char* name);
/// The bytes of an attribute's values as `type`; empty if there is none, or it does not hold numbers.
[[nodiscard]] std::string number_attribute(hid_t object, const char* name, hid_t type);
[[nodiscard]] std::optional<double> real_attribute(hid_t object, const char* name);

}  // namespace halotile::io
