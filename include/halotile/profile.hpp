#pragma once

#include <array>
#include <chrono>
#include <mutex>
#include <string_view>
#include <vector>

#include "halotile/box.hpp"

namespace halotile {

enum class Activity { kCompute, kCommunication, kWaiting, kIo };
constexpr int kActivities = 4;
constexpr std::array<const char*, kActivities> kActivityNames{"compute", "communication", "waiting", "io"};

/// Where one rank's time went, and what it sent. Names must be string literals.
class Profile {
 public:
  /// All timers of one name.
  struct Phase {
    std::string_view name;
    double seconds = 0;  ///< with the timers nested in it
    Index calls = 0;
  };

  /// One bar of the timeline, in seconds since the profile was made.
  struct Event {
    std::string_view name;
    Activity activity = Activity::kCompute;
    int thread = 0;
    double begin = 0;
    double end = 0;
  };

  /// Marks its lifetime on the timeline, from any thread. It costs one test while tracing is off.
  class Span {
   public:
    Span(Profile& profile, std::string_view name, Activity activity = Activity::kCompute)
        : profile_(&profile), name_(name), activity_(activity), begin_(profile.tracing_ ? profile.now() : 0) {}
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span() {
      if (profile_->tracing_) profile_->record(name_, activity_, begin_);
    }

   private:
    Profile* profile_;
    std::string_view name_;
    Activity activity_;
    double begin_;
  };

  /// Charges its lifetime to a phase and, less that of nested timers, to an activity; it is on the timeline too.
  /// Only for the thread that calls MPI.
  class Timer {
   public:
    Timer(Profile& profile, std::string_view name, Activity activity = Activity::kCompute);
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer();

    [[nodiscard]] double seconds() const { return profile_->now() - begin_; }

   private:
    Profile* profile_;
    Timer* outer_;
    std::string_view name_;
    Activity activity_;
    double begin_;
    double nested_seconds_ = 0;
  };

  explicit Profile(bool tracing) : tracing_(tracing) {}

  /// Seconds since the profile was made.
  [[nodiscard]] double now() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  [[nodiscard]] double seconds(Activity activity) const { return activity_seconds_[static_cast<int>(activity)]; }
  [[nodiscard]] double seconds(std::string_view phase) const;
  [[nodiscard]] const std::vector<Phase>& phases() const { return phases_; }
  [[nodiscard]] bool tracing() const { return tracing_; }
  /// The first million events, so that a long run cannot fill the memory with them.
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }

  [[nodiscard]] Index sent_bytes() const { return sent_bytes_; }
  void count_sent(Index bytes) { sent_bytes_ += bytes; }

 private:
  using Clock = std::chrono::steady_clock;

  void record(std::string_view name, Activity activity, double begin);

  Clock::time_point start_ = Clock::now();
  bool tracing_;
  Timer* innermost_ = nullptr;
  std::array<double, kActivities> activity_seconds_{};
  std::vector<Phase> phases_;
  Index sent_bytes_ = 0;
  std::mutex events_mutex_;
  std::vector<Event> events_;
};

}  // namespace halotile
