#pragma once

// Changes to single nodes of a table.

#include <algorithm>
#include <vector>

#include "solvers/laplace/problem/rows.hpp"

namespace halotile::laplace {

template <class T>
struct NodeEdit {
  Point node;
  T value;
};

/// A table without halo, in which each edited node has become `combine(old, value)`; it shares the other rows. The
/// edits of one node apply in their order, and those of nodes that are not owned are ignored.
template <class T, class Combine>
[[nodiscard]] RowTable<T> edited(const Context& context, RowTable<T> table, std::vector<NodeEdit<T>> edits,
                                 const Combine& combine) {
  const Box owned = table.owned();
  const auto number = [&](const NodeEdit<T>& edit) { return row_number(owned, edit.node[1], edit.node[2]); };
  std::erase_if(edits, [&](const NodeEdit<T>& edit) { return !owned.contains(edit.node); });
  std::ranges::stable_sort(edits, {}, number);
  const auto rows = groups_of(std::span(edits), number);
  const auto edit_share = [&](Range share, int /*thread*/) {
    std::vector<T> values(owned[0].size());
    for (const auto& row : std::span(rows).subspan(share.begin, share.size())) {
      const Point& first = row[0].node;
      std::copy_n(table.row(first[1], first[2]), values.size(), values.begin());
      const Row<T> by_x{values.data(), owned[0].begin};
      for (const auto& [node, value] : row) by_x[node[0]] = combine(by_x[node[0]], value);
      table.set_row(first[1], first[2], table.intern(values));
    }
  };
  context.parallel_for(std::ssize(rows), edit_share, rows_worth_a_thread(owned[0].size()));
  return table;
}

}  // namespace halotile::laplace
