#pragma once

#include "halotile/context.hpp"
#include "solvers/laplace/operator/node_grid.hpp"
#include "solvers/laplace/operator/row_table.hpp"

namespace halotile::laplace {

[[nodiscard]] UntypedRowTable fetch_untyped_rows(const Context& context, const UntypedRowTable& table,
                                                 const Layout& layout, const NodeGrid& onto, const Point& halo);

/// Collective. The values that the ranks own under `layout`, on the boxes of `onto` grown by `halo`; zeros outside the
/// grid. Where rows stay whole, the two tables share them.
template <class T>
[[nodiscard]] RowTable<T> fetch_rows(const Context& context, const RowTable<T>& table, const Layout& layout,
                                     const NodeGrid& onto, const Point& halo) {
  return RowTable<T>(fetch_untyped_rows(context, table, layout, onto, halo));
}

/// Collective. The same on one grid.
template <class T>
[[nodiscard]] RowTable<T> with_halo(const Context& context, const RowTable<T>& table, const NodeGrid& grid,
                                    const Point& halo) {
  return fetch_rows(context, table, grid.layout, grid, halo);
}

}  // namespace halotile::laplace
