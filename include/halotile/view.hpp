#pragma once

#include <type_traits>

#include "halotile/box.hpp"

namespace halotile {

/// The strides, in entries, of an array without padding whose x varies fastest: for a matrix, row-major.
[[nodiscard]] constexpr Point dense_strides(const Point& shape) { return {1, shape[0], shape[0] * shape[1]}; }

/// One rank's entries of `box`, in memory that belongs to someone else. It is indexed by the points of `box`.
template <class T>
struct View {
  T* data = nullptr;  ///< the entry at box.origin()
  Box box;
  Point strides{};

  [[nodiscard]] static View dense(T* data, const Box& box) { return {data, box, dense_strides(box.shape())}; }

  [[nodiscard]] T* at(Index x, Index y, Index z = 0) const {
    return data + dot({x - box[0].begin, y - box[1].begin, z - box[2].begin}, strides);
  }
  T& operator()(Index x, Index y, Index z = 0) const { return *at(x, y, z); }
  T& operator[](const Point& p) const { return *at(p[0], p[1], p[2]); }

  [[nodiscard]] View window(const Box& part) const {
    return {part.empty() ? nullptr : &(*this)[part.origin()], part, strides};
  }

  // NOLINTNEXTLINE(google-explicit-constructor): as T* converts to const T*
  operator View<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, box, strides};
  }
};

}  // namespace halotile
