#include "src/app/console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "src/app/units.hpp"

namespace halotile::app {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kShortestInterval = 2;
constexpr double kLongestInterval = 300;
/// Of the time so far, so that an hour's run prints about forty lines.
constexpr double kIntervalShare = 0.2;

const Clock::time_point kProgramStart = Clock::now();

/// In one write, so that mpiexec keeps it whole. A closed stderr is no reason to lose a run.
void print_line(std::string_view line) { std::fputs(fmt::format("halotile: {}\n", line).c_str(), stderr); }

}  // namespace

void print_error(std::string_view message) { print_line(fmt::format("error: {}", message)); }

double elapsed_seconds() { return std::chrono::duration<double>(Clock::now() - kProgramStart).count(); }

Console::Console(bool speaks) {
  if (speaks) printer_ = std::thread(&Console::print_until_closed, this);
}

Console::~Console() {
  if (!speaks()) return;
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  closing_.notify_one();
  printer_.join();
}

void Console::note(std::string_view line) const {
  if (speaks()) print_line(line);
}

void Console::set_status(std::string status, std::optional<double> seconds_left) {
  const std::lock_guard lock(mutex_);
  status_ = std::move(status);
  expected_end_ = seconds_left ? std::optional(elapsed_seconds() + *seconds_left) : std::nullopt;
}

void Console::print_until_closed() {
  std::unique_lock lock(mutex_);
  std::chrono::duration<double> wait(kShortestInterval - elapsed_seconds());
  while (!closing_.wait_for(lock, wait, [&] { return closed_; })) {
    const double now = elapsed_seconds();
    const double left = expected_end_.value_or(now) - now;
    print_line(fmt::format("[{}] {}{}", format_duration(now), status_,
                           left > 0 ? ", about " + format_duration(left) + " left" : ""));
    wait = std::chrono::duration<double>(std::clamp(kIntervalShare * now, kShortestInterval, kLongestInterval));
  }
}

}  // namespace halotile::app
