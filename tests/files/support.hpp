#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "halotile/array.hpp"
#include "halotile/error.hpp"

namespace halotile::testing {

/// A temporary folder that all ranks share. Its calls are collective.
class Folder {
 public:
  explicit Folder(const Context& context) : context_(&context) {
    std::string name = std::filesystem::temp_directory_path() / "halotile-XXXXXX";
    if (context.rank() == 0) REQUIRE(mkdtemp(name.data()) != nullptr);
    context.broadcast(name);
    path_ = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    context_->barrier();
    if (context_->rank() == 0) std::filesystem::remove_all(path_);
  }

  [[nodiscard]] std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  [[nodiscard]] std::filesystem::path save(const std::string& name, const std::string& bytes) const {
    context_->barrier();
    if (context_->rank() == 0) std::ofstream(path_ / name, std::ios::binary) << bytes;
    context_->barrier();
    return path_ / name;
  }

 private:
  const Context* context_;
  std::filesystem::path path_;
};

/// How many of this rank's entries differ from `expected(global point)`. NaN differs from everything.
template <class T, class Expected>
Index count_wrong(const Context& context, const Array<T>& array, const Expected& expected) {
  Index wrong = 0;
  const View<const T> owned = array.owned();
  for_each_point(owned.box, [&](const Point& p) {
    wrong += owned[p] == expected(array.layout().global(context.rank(), p)) ? 0 : 1;
  });
  return wrong;
}

/// The message of the InputError that `work` throws; empty if it throws none.
template <class Work>
std::string refusal_of(const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

inline bool mentions(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// A .npy file's bytes before its entries.
inline std::string npy_header(const std::string& dictionary) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary;
}

}  // namespace halotile::testing
