// MPI's own accumulate forbids repeated entries in one call and is slow for scattered ones. So a batch locks an owner,
// fetches the runs of storage that hold its entries, works on them here and puts them back.

#include "halotile/remote_access.hpp"

#include <algorithm>
#include <complex>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "halotile/error.hpp"
#include "src/array/copy.hpp"
#include "src/comm/mpi.hpp"
#include "src/comm/window.hpp"

namespace halotile {
namespace {

// Fetching a gap this short costs less than starting another transfer.
constexpr Index kLongestGapBytes = 2048;
constexpr Index kStageBytes = Index{256} << 10;

enum class Access { kRead, kChange };

// An entry of a batch, and where it lies in its owner's storage.
struct Wanted {
  Index offset;
  Index in_batch;
};

std::string describe(const Point& p) {
  return "(" + std::to_string(p[0]) + ", " + std::to_string(p[1]) + ", " + std::to_string(p[2]) + ")";
}

// A radix sort, which keeps repeated entries in the batch's order.
void sort_by_offset(CountedVector<Wanted>& entries) {
  const auto before = [](const Wanted& a, const Wanted& b) { return a.offset < b.offset; };
  if (std::is_sorted(entries.begin(), entries.end(), before)) return;
  constexpr int kBits = 9;
  constexpr Index kMask = (1 << kBits) - 1;
  const Index largest = std::max_element(entries.begin(), entries.end(), before)->offset;
  CountedVector<Wanted> sorted(entries.size());
  for (int shift = 0; largest >> shift > 0; shift += kBits) {
    std::array<Index, kMask + 1> starts{};
    for (const Wanted& entry : entries) ++starts[entry.offset >> shift & kMask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});
    for (const Wanted& entry : entries) sorted[starts[entry.offset >> shift & kMask]++] = entry;
    entries.swap(sorted);
  }
}

// Runs of an owner's storage that are fetched together, and lie one after the other in the stage.
struct Fetch {
  std::vector<Range> runs;
  std::size_t entries = 0;  // how many of the wanted ones they hold
};

// Takes as many of the sorted entries as fit the stage, and turns their offsets into places in it.
Fetch plan_fetch(std::span<Wanted> sorted, Index entry_bytes) {
  Fetch fetch;
  Index staged = 0;
  for (Wanted& entry : sorted) {
    const bool joins = !fetch.runs.empty() && (entry.offset - fetch.runs.back().end) * entry_bytes <= kLongestGapBytes;
    staged += joins ? entry.offset + 1 - fetch.runs.back().end : 1;
    if (staged * entry_bytes > kStageBytes) break;
    if (!joins) fetch.runs.push_back({entry.offset, entry.offset});
    fetch.runs.back().end = entry.offset + 1;
    entry.offset = staged - 1;
    ++fetch.entries;
  }
  return fetch;
}

}  // namespace

template <class T>
class RemoteAccess<T>::Owners {
 public:
  Owners(const Context& context, const ArrayRef<T>& array)
      : context_(&context), array_(array), strides_(context.ranks()) {
    context.collectively([&] { array.layout.require_within(context.ranks()); });
    MPI_Allgather(array.strides.data(), kAxes, MPI_INT64_T, strides_.data(), kAxes, MPI_INT64_T, context.comm());
    if (context.ranks() == 1) return;  // Open MPI has no such window for a single rank, which needs none
    const Point shape = array.layout.local_shape(context.rank());
    const Index size = product(shape) == 0 ? 0 : dot({shape[0] - 1, shape[1] - 1, shape[2] - 1}, array.strides) + 1;
    make_window(context, [&] {
      return MPI_Win_create(array.data, size * kBytes, kBytes, MPI_INFO_NULL, context.comm(), &window_);
    });
  }
  Owners(const Owners&) = delete;
  Owners& operator=(const Owners&) = delete;
  ~Owners() {
    if (window_ != MPI_WIN_NULL && may_clean_up_collectively()) MPI_Win_free(&window_);
  }

  // Calls `visit(entry, place in the batch)` for each point, with its owner locked.
  template <class Visit>
  void visit(std::span<const Point> points, std::size_t values, Access access, const Visit& visit) const {
    if (values != points.size()) throw InputError("a batch needs one value for each point");
    const auto timer = context_->time("one-sided access", Activity::kCommunication);
    std::vector<CountedVector<Wanted>> by_owner = locate(points);
    Buffer<T> stage(window_ == MPI_WIN_NULL ? 0 : kStageBytes / kBytes);
    // Each rank starts with itself, so that they do not all queue for rank 0.
    for (int step = 0; step < context_->ranks(); ++step) {
      const int owner = (context_->rank() + step) % context_->ranks();
      CountedVector<Wanted>& entries = by_owner[owner];
      if (entries.empty()) continue;
      if (step > 0) sort_by_offset(entries);
      if (window_ != MPI_WIN_NULL) {
        MPI_Win_lock(access == Access::kRead ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, owner, 0, window_);
      }
      if (step == 0) {
        for (const Wanted& entry : entries) visit(array_.data[entry.offset], entry.in_batch);
      } else {
        visit_remote(owner, entries, stage.data(), access, visit);
      }
      if (window_ != MPI_WIN_NULL) MPI_Win_unlock(owner, window_);
    }
  }

 private:
  static constexpr int kBytes = sizeof(T);

  [[nodiscard]] std::vector<CountedVector<Wanted>> locate(std::span<const Point> points) const {
    const Layout& layout = array_.layout;
    const Box whole = Box::of_shape(layout.shape());
    std::vector<CountedVector<Wanted>> by_owner(context_->ranks());
    for (Index i = 0; i < std::ssize(points); ++i) {
      const Point& point = points[i];
      if (!whole.contains(point)) {
        throw InputError("the point " + describe(point) + " lies outside an array of shape " + describe(whole.shape()));
      }
      const auto [owner, local] = layout.locate(point);
      by_owner[owner].push_back({dot(local, strides_[owner]), i});
    }
    return by_owner;
  }

  template <class Visit>
  void visit_remote(int owner, std::span<Wanted> sorted, T* stage, Access access, const Visit& visit) const {
    while (!sorted.empty()) {
      const Fetch fetch = plan_fetch(sorted, kBytes);
      transfer(MPI_Get, owner, fetch.runs, stage);
      for (const Wanted& entry : sorted.first(fetch.entries)) visit(stage[entry.offset], entry.in_batch);
      if (access == Access::kChange) transfer(MPI_Put, owner, fetch.runs, stage);
      sorted = sorted.subspan(fetch.entries);
    }
  }

  template <class GetOrPut>
  void transfer(GetOrPut get_or_put, int owner, const std::vector<Range>& runs, T* stage) const {
    for (const Range& run : runs) {
      const auto bytes = static_cast<int>(run.size() * kBytes);
      get_or_put(stage, bytes, MPI_BYTE, owner, run.begin, bytes, MPI_BYTE, window_);
      context_->profile().count_sent(bytes);
      stage += run.size();
    }
    MPI_Win_flush(owner, window_);
  }

  const Context* context_;
  ArrayRef<T> array_;
  std::vector<Point> strides_;  // of each rank's storage
  MPI_Win window_ = MPI_WIN_NULL;
};

template <class T>
RemoteAccess<T>::RemoteAccess(const Context& context, const ArrayRef<T>& array)
    : owners_(std::make_unique<Owners>(context, array)) {}

template <class T>
RemoteAccess<T>::~RemoteAccess() = default;

template <class T>
void RemoteAccess<T>::get(std::span<const Point> points, std::span<T> values) const {
  owners_->visit(points, values.size(), Access::kRead, [&](const T& entry, Index i) { values[i] = entry; });
}

template <class T>
void RemoteAccess<T>::put(std::span<const Point> points, std::span<const T> values) {
  owners_->visit(points, values.size(), Access::kChange, [&](T& entry, Index i) { entry = values[i]; });
}

template <class T>
void RemoteAccess<T>::add(std::span<const Point> points, std::span<const T> values) {
  owners_->visit(points, values.size(), Access::kChange, [&](T& entry, Index i) { add_wrapping(entry, values[i]); });
}

template class RemoteAccess<float>;
template class RemoteAccess<double>;
template class RemoteAccess<std::complex<float>>;
template class RemoteAccess<std::complex<double>>;
template class RemoteAccess<std::int64_t>;

}  // namespace halotile
