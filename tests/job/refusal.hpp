#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>

#include "halotile/error.hpp"

namespace halotile::testing {

/// Checks that `work` throws an InputError whose message holds `expected`.
inline void check_refused(const std::function<void()>& work, const std::string& expected) {
  std::string message = "(nothing was thrown)";
  try {
    work();
  } catch (const InputError& error) {
    message = error.what();
  }
  INFO(message, " should hold: ", expected);
  CHECK(message.find(expected) != std::string::npos);
}

}  // namespace halotile::testing
