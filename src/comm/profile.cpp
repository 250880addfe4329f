#include "halotile/profile.hpp"

#include <omp.h>

#include <algorithm>
#include <utility>

namespace halotile {

Profile::Timer::Timer(Profile& profile, std::string_view name, Activity activity)
    : profile_(&profile),
      outer_(std::exchange(profile.innermost_, this)),
      name_(name),
      activity_(activity),
      begin_(profile.now()) {}

Profile::Timer::~Timer() {
  const double elapsed = seconds();
  profile_->innermost_ = outer_;
  if (outer_ != nullptr) outer_->nested_seconds_ += elapsed;
  profile_->activity_seconds_[static_cast<int>(activity_)] += elapsed - nested_seconds_;

  auto& phases = profile_->phases_;
  auto phase = std::find_if(phases.begin(), phases.end(), [&](const Phase& p) { return p.name == name_; });
  if (phase == phases.end()) phase = phases.insert(phase, Phase{name_});
  phase->seconds += elapsed;
  ++phase->calls;
  if (profile_->tracing_) profile_->record(name_, activity_, begin_);
}

double Profile::seconds(std::string_view phase) const {
  const auto found = std::find_if(phases_.begin(), phases_.end(), [&](const Phase& p) { return p.name == phase; });
  return found == phases_.end() ? 0 : found->seconds;
}

void Profile::record(std::string_view name, Activity activity, double begin) {
  constexpr std::size_t kMostEvents = 1'000'000;
  const Event event{name, activity, omp_get_thread_num(), begin, now()};
  const std::lock_guard lock(events_mutex_);
  if (events_.size() < kMostEvents) events_.push_back(event);
}

}  // namespace halotile
