#pragma once

// Tools for working on rows of nodes, and on each distinct row only once.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "solvers/laplace/operator/node_grid.hpp"
#include "solvers/laplace/operator/row_table.hpp"

namespace halotile::laplace {

/// What a row follows from: see RowGroups.
using RowKey = std::vector<const void*>;

inline void add_number(RowKey& key, Index number) {
  key.push_back(reinterpret_cast<const void*>(number));  // NOLINT(performance-no-int-to-ptr): it is only compared
}

/// Sets the row apart from those at another y, or another z, if something `varies` along that axis.
inline void add_position(RowKey& key, const AxisFlags& varies, Index y, Index z) {
  add_number(key, varies[1] ? y : 0);
  add_number(key, varies[2] ? z : 0);
}

[[nodiscard]] inline bool contains_row(const Box& box, Index y, Index z) {
  return box[1].contains(y) && box[2].contains(z);
}

/// The number of a row of the box, y fastest.
[[nodiscard]] inline Index row_number(const Box& box, Index y, Index z) {
  return (z - box[2].begin) * box[1].size() + (y - box[1].begin);
}

[[nodiscard]] inline Index row_count(const Box& box) { return box.empty() ? 0 : box[1].size() * box[2].size(); }

/// Calls `visit(y, z, thread)` for each row of the box, from several threads.
template <class Visit>
void for_each_row(const Context& context, const Box& box, const Visit& visit) {
  const auto visit_share = [&](Range share, int thread) {
    for (Index row = share.begin; row < share.end; ++row) {
      visit(box[1].begin + row % box[1].size(), box[2].begin + row / box[1].size(), thread);
    }
  };
  if (!box.empty()) context.parallel_for(row_count(box), visit_share, rows_worth_a_thread(box[0].size()));
}

/// Cuts `x` where chunks end, and calls `visit(piece)` for each piece.
template <class Visit>
void for_each_chunk(Range x, const Visit& visit) {
  while (!x.empty()) {
    const Index end = std::min(x.end, round_down(x.begin, kChunk) + kChunk);
    visit(Range{x.begin, end});
    x.begin = end;
  }
}

/// Calls `visit(range)` for each run of values that are not zero; the first value has the index `first`.
template <class T, class Visit>
void for_each_run(std::span<T> values, Index first, const Visit& visit) {
  for (auto end = values.begin(); end != values.end();) {
    const auto begin = std::find_if(end, values.end(), [](T value) { return value != 0; });
    end = std::find(begin, values.end(), 0);
    if (begin != end) visit(Range{first + (begin - values.begin()), first + (end - values.begin())});
  }
}

template <class Items>
void sort_without_repeats(Items& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// Cuts the items into groups of neighbours that have the same key.
template <class T, class Key>
[[nodiscard]] std::vector<std::span<T>> groups_of(std::span<T> items, const Key& key) {
  std::vector<std::span<T>> groups;
  for (auto begin = items.begin(), end = begin; begin != items.end(); begin = end) {
    end = std::find_if(begin, items.end(), [&](T& item) { return std::invoke(key, item) != std::invoke(key, *begin); });
    groups.emplace_back(begin, end);
  }
  return groups;
}

/// The sum of `term(i)` for i in `range`, in an order that vectorises and depends only on the range's size.
template <class Term>
[[nodiscard]] double sum_over(Range range, const Term& term) {
  constexpr Index kLanes = 4;
  std::array<double, kLanes> lanes{};
  Index i = range.begin;
  for (; i + kLanes <= range.end; i += kLanes) {
    for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
  }
  double rest = 0;
  for (; i < range.end; ++i) rest += term(i);
  return ((lanes[0] + lanes[2]) + (lanes[1] + lanes[3])) + rest;
}

/// A row of values, indexed by x.
template <class T>
struct Row {
  T* data = nullptr;
  Index first = 0;  ///< the x of data[0]

  T& operator[](Index x) const { return data[x - first]; }
  [[nodiscard]] std::span<T> span(Range x) const { return {&(*this)[x.begin], static_cast<std::size_t>(x.size())}; }
};

template <class T>
[[nodiscard]] Row<const T> row_of(const RowTable<T>& table, Index y, Index z) {
  return {table.row(y, z), table.owned()[0].begin};
}

template <class T>
[[nodiscard]] Row<T> row_of(const View<T>& view, Index y, Index z) {
  return {view.at(view.box[0].begin, y, z), view.box[0].begin};
}

/// Room for a row, kept by the thread because a fresh one costs as much as filling it. Each `kWhich` has its own.
template <int kWhich>
Row<double> scratch_row(Range x) {
  thread_local std::vector<double> values;
  values.resize(std::max<std::size_t>(values.size(), x.size()));
  return {values.data(), x.begin};
}

/// A table on `box`. `key(y, z, key)` lists what a row follows from; `compute(y, z, row)` fills a row of zeros.
template <class T>
[[nodiscard]] RowTable<T> make_table(const Context& context, const Box& box, const RowGroups::Sources& key,
                                     const std::function<void(Index y, Index z, Row<T> row)>& compute) {
  RowTable<T> table(box);
  fill_rows(context, table, RowGroups(box, key), [&](Index y, Index z, std::span<T> values) {
    std::ranges::fill(values, T{});
    compute(y, z, {values.data(), box[0].begin});
  });
  return table;
}

/// A short list for each row of a box. Rows with equal keys share one.
template <class T>
class RowLists {
 public:
  RowLists() = default;
  /// `compute(y, z, list)` fills an empty list; several threads call it.
  RowLists(const Context& context, const Box& box, const RowGroups::Sources& key,
           const std::function<void(Index y, Index z, std::vector<T>& list)>& compute)
      : groups_(box, key), lists_(groups_.size()) {
    const auto fill_share = [&](Range share, int /*thread*/) {
      std::vector<T> list;
      for (Index group = share.begin; group < share.end; ++group) {
        list.clear();
        compute(groups_.first(group)[1], groups_.first(group)[2], list);
        lists_[group].assign(list.begin(), list.end());
      }
    };
    context.parallel_for(groups_.size(), fill_share, rows_worth_a_thread(box[0].size()));
  }

  /// Its `data()` serves as a key, and is null for an empty list.
  [[nodiscard]] std::span<const T> row(Index y, Index z) const {
    if (lists_.empty()) return {};
    return lists_[groups_.of(y, z)];
  }
  /// Every list, once.
  [[nodiscard]] const std::vector<CountedVector<T>>& distinct() const { return lists_; }
  [[nodiscard]] std::vector<CountedVector<T>>& distinct() { return lists_; }

 private:
  RowGroups groups_;
  std::vector<CountedVector<T>> lists_;
};

}  // namespace halotile::laplace
