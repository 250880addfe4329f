#pragma once

#include <type_traits>

#include "halotile/array.hpp"
#include "halotile/collectives.hpp"
#include "halotile/context.hpp"

namespace halotile {

/// The untyped form of `redistribute`; strides count entries.
void redistribute_bytes(const Context& context, const ArrayRef<const void>& from, const ArrayRef<void>& to,
                        Index entry_bytes, AllToAll route = AllToAll::kAuto);

/// Collective. Copies an array into another of the same shape, whatever their layouts and strides. The two must not
/// overlap. With `Layout::on_rank` it scatters or gathers; with `ArrayRef::transposed` it transposes.
template <class T>
void redistribute(const Context& context, const std::type_identity_t<ArrayRef<const T>>& from, const ArrayRef<T>& to,
                  AllToAll route = AllToAll::kAuto) {
  redistribute_bytes(context, {from.layout, from.rank, from.data, from.strides},
                     {to.layout, to.rank, to.data, to.strides}, sizeof(T), route);
}

}  // namespace halotile
