#pragma once

// Values on a rank's nodes, as a pointer for each row along x. Equal rows are stored once, so a problem of a few
// materials costs almost no memory, its coefficients stay in cache, and what follows from a row is computed once.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "halotile/box.hpp"
#include "halotile/context.hpp"
#include "halotile/memory.hpp"

namespace halotile::laplace {

/// Stores distinct rows of `width` entries with `margin` more at each end. A row is known by its first entry after the
/// margin, which starts a cache line; a cache line of zeros lies beyond each margin.
class RowPool {
 public:
  RowPool(Index width, Index margin, Index entry_bytes);

  [[nodiscard]] Index margin() const { return margin_bytes_ / entry_bytes_; }
  [[nodiscard]] Index entry_bytes() const { return entry_bytes_; }
  [[nodiscard]] const void* zeros() const { return zeros_; }
  /// The stored row that equals `values`, which include the margins. Several threads may call it at once.
  const void* intern(const void* values);

 private:
  // Each thread fills blocks of its own, so that the rows that it stores in turn can be read as one stream.
  struct Shelf {
    std::vector<Buffer<std::byte>> blocks;
    std::span<std::byte> unused;
    Index rows = 0;
  };

  [[nodiscard]] const std::byte* find(std::uint64_t hash, const void* values) const;
  [[nodiscard]] std::byte* next_row(Shelf& shelf) const;

  Index entry_bytes_;
  Index margin_bytes_;
  Index row_bytes_;
  Index lead_bytes_;  // from the start of a row's slot to its first entry after the margin
  Index slot_bytes_;
  std::mutex mutex_;
  std::unordered_multimap<std::uint64_t, const std::byte*> rows_by_hash_;
  std::map<std::thread::id, Shelf> shelves_;
  const void* zeros_ = nullptr;
};

/// A RowTable of any entry type. Copies share the stored rows.
class UntypedRowTable {
 public:
  UntypedRowTable() = default;
  /// All zeros.
  UntypedRowTable(const Box& owned, const Point& halo, Index entry_bytes)
      : UntypedRowTable(owned, halo, std::make_shared<RowPool>(owned[0].size(), halo[0], entry_bytes)) {}
  /// The pool's margin may be less than halo[0] where the entries beyond it are zeros.
  UntypedRowTable(const Box& owned, const Point& halo, std::shared_ptr<RowPool> pool);

  [[nodiscard]] const Box& owned() const { return owned_; }
  /// With the halo.
  [[nodiscard]] const Box& box() const { return box_; }
  [[nodiscard]] const std::shared_ptr<RowPool>& pool() const { return pool_; }

  [[nodiscard]] const void* untyped_row(Index y, Index z) const { return rows_[row_number(y, z)]; }
  [[nodiscard]] bool is_zero(Index y, Index z) const { return untyped_row(y, z) == pool_->zeros(); }
  /// `stored` comes from this table's pool. Several threads may set different rows at once.
  void set_row(Index y, Index z, const void* stored) { rows_[row_number(y, z)] = stored; }

 private:
  [[nodiscard]] Index row_number(Index y, Index z) const {
    return (z - box_[2].begin) * (box_[1].end - box_[1].begin) + (y - box_[1].begin);
  }

  Box owned_;
  Box box_;
  std::shared_ptr<RowPool> pool_;
  CountedVector<const void*> rows_;
};

template <class T>
class RowTable : public UntypedRowTable {
 public:
  RowTable() = default;
  /// All zeros.
  explicit RowTable(const Box& owned, const Point& halo = {}) : UntypedRowTable(owned, halo, sizeof(T)) {}
  explicit RowTable(UntypedRowTable untyped) : UntypedRowTable(std::move(untyped)) {}

  /// The row's entry at the first owned x, aligned as in an Array with a halo.
  [[nodiscard]] const T* row(Index y, Index z) const { return static_cast<const T*>(untyped_row(y, z)); }
  [[nodiscard]] T operator[](const Point& node) const { return row(node[1], node[2])[node[0] - owned()[0].begin]; }

  /// Stores values for every x of `box()`, for `set_row`. Several threads may call it at once.
  const T* intern(std::span<const T> values) { return static_cast<const T*>(pool()->intern(values.data())); }
};

/// The rows of a box, grouped by the stored rows from which something about them follows.
class RowGroups {
 public:
  /// `sources(y, z, list)` appends those stored rows to the list.
  using Sources = std::function<void(Index y, Index z, std::vector<const void*>& list)>;

  RowGroups() = default;
  RowGroups(const Box& box, const Sources& sources);

  [[nodiscard]] Index size() const { return std::ssize(first_); }
  [[nodiscard]] Index of(Index y, Index z) const { return entry(y, z).group; }
  /// The first row after y that lies in another group, or some row before that one.
  [[nodiscard]] Index end_of_like(Index y, Index z) const { return y + entry(y, z).like_rows; }
  /// The first node of the group's first row.
  [[nodiscard]] const Point& first(Index group) const { return first_[group]; }
  /// The same rows in fewer groups: each joins `leaders[group]`, which is itself or an earlier leader.
  [[nodiscard]] RowGroups merged(std::span<const Index> leaders) const;
  /// Gives each row of the box the stored row of its group.
  void assign(UntypedRowTable& table, const std::function<const void*(Index group)>& stored) const;

 private:
  struct Entry {
    std::int32_t group;
    std::int32_t like_rows;  // from this one on
  };

  void count_like_rows();
  [[nodiscard]] const Entry& entry(Index y, Index z) const {
    return entries_[(z - box_[2].begin) * (box_[1].end - box_[1].begin) + (y - box_[1].begin)];
  }

  Box box_;
  CountedVector<Entry> entries_;
  std::vector<Point> first_;
};

/// How many rows of `width` entries are worth a thread of their own.
[[nodiscard]] inline Index rows_worth_a_thread(Index width) { return ceil_div(Index{1} << 14, width + 1); }

/// Fills the table's rows that `groups` covers. `compute(y, z, values)` is called once a group, from several threads,
/// and writes the values for every x of `table.box()`.
template <class T, class Compute>
void fill_rows(const Context& context, RowTable<T>& table, const RowGroups& groups, const Compute& compute) {
  const Index width = table.box()[0].size();
  std::vector<const T*> stored(groups.size());
  const auto fill_share = [&](Range share, int /*thread*/) {
    std::vector<T> values(width);
    for (Index group = share.begin; group < share.end; ++group) {
      compute(groups.first(group)[1], groups.first(group)[2], std::span(values));
      stored[group] = table.intern(values);
    }
  };
  context.parallel_for(groups.size(), fill_share, rows_worth_a_thread(width));
  groups.assign(table, [&](Index group) { return stored[group]; });
}

}  // namespace halotile::laplace
