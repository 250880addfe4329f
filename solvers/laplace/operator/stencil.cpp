#include "solvers/laplace/operator/stencil.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "solvers/laplace/operator/row_exchange.hpp"

namespace halotile::laplace {
namespace {

// A shorter stretch is not worth a run of its own.
constexpr Index kShortestRun = 16;

template <class T>
void invert_diagonal(const StencilRow<T>& row, int dimensions, Range xs, T* inverse) {
  std::copy(row.ground + xs.begin, row.ground + xs.end, inverse + xs.begin);
  for (int a = 0; a < dimensions; ++a) {
    const T* lower = row.lower[a];
    const T* upper = row.upper[a];
    for (Index x = xs.begin; x < xs.end; ++x) inverse[x] += lower[x] + upper[x];
  }
  for (Index x = xs.begin; x < xs.end; ++x) {
    const T active = row.unknown[x] != 0 && inverse[x] > 0 ? 1 : 0;
    inverse[x] = active / (inverse[x] + (1 - active));  // without a branch, so that it is vectorised
  }
}

// The end of the stretch from `begin` on in which the values equal the first.
template <class T>
Index end_of_equal(const T* values, Index begin, Index end) {
  constexpr Index kStep = 64;
  Index x = begin + 1;
  if (x < end && values[x] != values[begin]) return x;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are enough, and the loop below sees to the rest
  while (x + kStep <= end && std::memcmp(values + x, values + x - 1, kStep * sizeof(T)) == 0) x += kStep;
  while (x < end && values[x] == values[begin]) ++x;
  return x;
}

// The nodes from `begin` on that have its coefficients, and their form.
template <class T>
Run stretch_from(const StencilRow<T>& row, int dimensions, Index begin, Index end) {
  end = end_of_equal(row.inverse_diagonal, begin, end);
  if (row.inverse_diagonal[begin] == 0) return {{begin, end}, Form::kNone};
  if (end == begin + 1) return {{begin, end}, Form::kGeneral};
  end = end_of_equal(row.ground, begin, end);
  bool unit = row.ground[begin] == 0;
  for (int a = 0; a < dimensions; ++a) {
    end = end_of_equal(row.upper[a], begin, end_of_equal(row.lower[a], begin, end));
    unit = unit && row.lower[a][begin] == 1 && row.upper[a][begin] == 1;
  }
  if (row.lower[0][begin] != row.upper[0][begin]) return {{begin, end}, Form::kGeneral};
  return {{begin, end}, unit ? Form::kUnit : Form::kUniform};
}

template <class T>
bool has_only_links(const StencilRow<T>& row, Range xs) {
  // Within these, it makes no difference that the kernels flush denormals.
  constexpr T kLeast = 1e-20;
  constexpr T kMost = 1e20;
  Index count = 0;
  for (Index x = xs.begin; x < xs.end; ++x) {
    const T inverse = row.inverse_diagonal[x];
    count += int{row.ground[x] == 0} & int{inverse > kLeast} & int{inverse < kMost};
  }
  return count == xs.size();
}

template <class T>
std::vector<Run> find_runs(const StencilRow<T>& row, int dimensions, Range xs) {
  std::vector<Run> runs;
  for (Index x = xs.begin; x < xs.end;) {
    Run run = stretch_from(row, dimensions, x, xs.end);
    x = run.x.end;
    if (run.form == Form::kNone) continue;
    if (run.x.size() < kShortestRun) run.form = Form::kGeneral;
    const bool joins_last = run.form == Form::kGeneral && !runs.empty() && runs.back().form == Form::kGeneral &&
                            run.x.begin - runs.back().x.end < kShortestRun;
    if (joins_last) {
      runs.back().x.end = run.x.end;
    } else {
      runs.push_back(run);
    }
  }
  for (Run& run : runs) run.only_links = run.form == Form::kGeneral && has_only_links(row, run.x);
  return runs;
}

std::vector<Run> in_whole_chunks(std::span<const Run> runs, Index width) {
  std::vector<Run> chunks;
  const auto append = [&](Range xs, Form form) {
    xs = intersect(xs, {chunks.empty() ? 0 : chunks.back().x.end, width});
    if (xs.empty()) return;
    if (form == Form::kGeneral && !chunks.empty() && chunks.back().form == form && chunks.back().x.end == xs.begin) {
      chunks.back().x.end = xs.end;
    } else {
      chunks.push_back({xs, form});
    }
  };
  for (const Run& run : runs) {
    const Range xs = intersect(run.x, Range{0, width});
    if (xs.empty()) continue;
    append({round_down(xs.begin, kChunk), round_up(xs.begin, kChunk)}, Form::kGeneral);
    append({round_up(xs.begin, kChunk), round_down(xs.end, kChunk)}, run.form);
    append({round_down(xs.end, kChunk), round_up(xs.end, kChunk)}, Form::kGeneral);
  }
  return chunks;
}

// Joins each group whose runs are all general to the last such one, if they have the same runs.
template <class T>
std::optional<RowGroups> patterns_of(const RowGroups& groups, std::span<const StencilRow<T>> rows) {
  std::vector<Index> leaders(rows.size());
  std::optional<Index> last;
  bool any_joined = false;
  for (Index group = 0; group < std::ssize(rows); ++group) {
    leaders[group] = group;
    const std::vector<Run>& runs = rows[group].runs;
    if (runs.empty() || std::ranges::any_of(runs, [](const Run& run) { return run.form != Form::kGeneral; })) continue;
    if (!last || rows[*last].runs != runs) last = group;
    leaders[group] = *last;
    any_joined = any_joined || *last != group;
  }
  return any_joined ? std::optional(groups.merged(leaders)) : std::nullopt;
}

}  // namespace

template <class T>
Stencil<T>::Stencil(const Context& context, const Network<T>& network, Index depth)
    : grid_(network.grid), owned_(grid_.layout.box(context.rank())) {
  const int dimensions = grid_.dimensions;
  Point reach{};
  for (int a = 0; a < dimensions; ++a) reach[a] = grid_.has_neighbours(a) ? depth : 0;
  box_ = grow(owned_, reach);
  const Point halo = grid_.halo(depth + 1);
  for (int a = 0; a < dimensions; ++a) link_[a] = with_halo(context, network.link[a], grid_, halo);
  ground_ = with_halo(context, network.ground, grid_, reach);
  unknown_ = with_halo(context, network.unknown, grid_, reach);

  const auto links_at = [&](Index y, Index z) {
    StencilRow<T> row;
    for (int a = 0; a < dimensions; ++a) {
      row.upper[a] = link_[a].row(y, z);
      row.lower[a] = a == 0 ? row.upper[a] - 1 : link_[a].row(a == 1 ? y - 1 : y, a == 2 ? z - 1 : z);
    }
    row.ground = ground_.row(y, z);
    row.unknown = unknown_.row(y, z);
    return row;
  };
  groups_ = RowGroups(box_, [&](Index y, Index z, std::vector<const void*>& list) {
    const StencilRow<T> row = links_at(y, z);
    list.assign({row.upper[0], row.lower[1], row.upper[1], row.lower[2], row.upper[2], row.ground, row.unknown});
  });

  const Index width = owned_[0].size();
  const Range xs{-reach[0], width + reach[0]};
  inverse_diagonals_ = std::make_shared<RowPool>(width, reach[0], sizeof(T));
  rows_.resize(groups_.size());
  const auto prepare = [&](Range share, int /*thread*/) {
    std::vector<T> inverse(xs.size());
    for (Index group = share.begin; group < share.end; ++group) {
      const auto [x, y, z] = groups_.first(group);
      StencilRow<T>& row = rows_[group] = links_at(y, z);
      invert_diagonal(row, dimensions, xs, inverse.data() + reach[0]);
      row.inverse_diagonal = static_cast<const T*>(inverse_diagonals_->intern(inverse.data()));
      row.runs = find_runs(row, dimensions, xs);
      row.chunks = in_whole_chunks(row.runs, width);
    }
  };
  context.parallel_for(groups_.size(), prepare, rows_worth_a_thread(width));
  patterns_ = patterns_of<T>(groups_, rows_);
}

template class Stencil<float>;
template class Stencil<double>;

}  // namespace halotile::laplace
