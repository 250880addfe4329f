#pragma once

#include <type_traits>
#include <utility>

#include "halotile/box.hpp"
#include "halotile/context.hpp"
#include "halotile/layout.hpp"
#include "halotile/memory.hpp"
#include "halotile/view.hpp"

namespace halotile {

/// A distributed array as one rank sees it, in memory that belongs to someone else.
template <class T>
struct ArrayRef {
  Layout layout;
  int rank = 0;
  T* data = nullptr;  ///< this rank's first entry
  Point strides{};

  /// The rank's entries with x fastest. `leading` is the distance between rows; 0 means without padding.
  [[nodiscard]] static ArrayRef row_major(const Context& context, Layout layout, T* data, Index leading = 0) {
    Point shape = layout.local_shape(context.rank());
    if (leading > 0) shape[0] = leading;
    return {std::move(layout), context.rank(), data, dense_strides(shape)};
  }
  /// The rank's entries with y fastest. `leading` is the distance between columns; 0 means without padding.
  [[nodiscard]] static ArrayRef column_major(const Context& context, const Layout& layout, T* data, Index leading = 0) {
    return row_major(context, layout.transposed(), data, leading).transposed();
  }

  /// This rank's entries, indexed by the points of `layout.box(rank)`.
  [[nodiscard]] View<T> owned() const { return {data, layout.box(rank), strides}; }

  // Neither moves any data.
  [[nodiscard]] ArrayRef transposed() const {
    return {layout.transposed(), rank, data, {strides[1], strides[0], strides[2]}};
  }
  [[nodiscard]] ArrayRef window(const Box& part) const {
    ArrayRef sub{layout.window(part), rank, data, strides};
    if (!sub.owned().box.empty()) sub.data += dot(layout.window_offset(rank, part), strides);
    return sub;
  }

  // NOLINTNEXTLINE(google-explicit-constructor): as T* converts to const T*
  operator ArrayRef<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {layout, rank, data, strides};
  }
};

/// Where a rank's entries lie in its storage; all in entries.
struct Storage {
  Point strides{};
  Index first_owned = 0;
  Index size = 0;

  /// Without a halo the entries are dense. With one, each row's first owned entry starts a cache line, and a vector
  /// may be read from a cache line before any entry to a cache line past it.
  [[nodiscard]] static Storage of(const Point& owned_shape, const Point& halo, Index entry_bytes);
};

/// Has each thread touch its share of fresh memory, so that the pages lie near the threads that will use them.
void touch_pages(const Context& context, void* data, Index bytes);

/// A distributed array that owns its entries, x fastest; they start as zero.
template <class T>
class Array {
 public:
  Array() = default;
  /// Not collective. Only a block layout can have a halo.
  Array(const Context& context, Layout layout, const Point& halo = {})
      : layout_(std::move(layout)),
        rank_(context.rank()),
        box_(layout_.box(rank_)),
        halo_(halo),
        storage_(Storage::of(box_.shape(), halo, sizeof(T))),
        entries_(storage_.size) {
    touch_pages(context, entries_.data(), storage_.size * Index{sizeof(T)});
  }

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] Point shape() const { return layout_.shape(); }
  /// What this rank owns: see Layout::box.
  [[nodiscard]] const Box& box() const { return box_; }
  [[nodiscard]] const Point& halo() const { return halo_; }
  [[nodiscard]] const Point& strides() const { return storage_.strides; }

  /// The first owned entry.
  [[nodiscard]] T* data() { return entries_.data() + storage_.first_owned; }
  [[nodiscard]] const T* data() const { return entries_.data() + storage_.first_owned; }
  [[nodiscard]] View<T> owned() { return {data(), box_, strides()}; }
  [[nodiscard]] View<const T> owned() const { return {data(), box_, strides()}; }
  [[nodiscard]] View<T> with_halo() { return owned().window(grow(box_, halo_)); }
  [[nodiscard]] View<const T> with_halo() const { return owned().window(grow(box_, halo_)); }
  [[nodiscard]] ArrayRef<T> ref() { return {layout_, rank_, data(), strides()}; }
  [[nodiscard]] ArrayRef<const T> ref() const { return {layout_, rank_, data(), strides()}; }
  [[nodiscard]] ArrayRef<const T> cref() const { return ref(); }

  /// Sets each owned entry to `value_at(global point)`, which several threads call at once.
  template <class ValueAt>
  void fill(const Context& context, const ValueAt& value_at) {
    const Point shape = box_.shape();
    const bool cyclic = layout_.is_cyclic();
    context.parallel_for(shape[1] * shape[2], [&](Range rows, int /*thread*/) {
      const View<T> entries = owned();
      for (Index row = rows.begin; row < rows.end; ++row) {
        Point p{box_[0].begin, box_[1].begin + row % shape[1], box_[2].begin + row / shape[1]};
        for (; p[0] < box_[0].end; ++p[0]) entries[p] = value_at(cyclic ? layout_.global(rank_, p) : p);
      }
    });
  }

 private:
  Layout layout_;
  int rank_ = 0;
  Box box_;
  Point halo_{};
  Storage storage_;
  Buffer<T> entries_;
};

}  // namespace halotile
