// What a run says on stderr: errors, hints and progress.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace halotile::app {

void print_error(std::string_view message);

/// Seconds since the program started.
double elapsed_seconds();

/// Hints and progress, as whole lines that suit a batch log. A thread prints the latest status after two seconds and
/// then at widening intervals, so that steps which cannot report on themselves are covered too.
class Console {
 public:
  /// Only one rank's console should speak.
  explicit Console(bool speaks);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  [[nodiscard]] bool speaks() const { return printer_.joinable(); }
  void note(std::string_view line) const;
  /// `seconds_left` counts down from now.
  void set_status(std::string status, std::optional<double> seconds_left = std::nullopt);

 private:
  void print_until_closed();

  std::mutex mutex_;
  std::condition_variable closing_;
  bool closed_ = false;
  std::string status_ = "starting";
  std::optional<double> expected_end_;
  std::thread printer_;
};

}  // namespace halotile::app
