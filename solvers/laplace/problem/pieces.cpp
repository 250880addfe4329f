#include "solvers/laplace/problem/pieces.hpp"

#include <algorithm>
#include <numeric>

#include "src/array/exchange.hpp"
#include "src/comm/exact_sum.hpp"

namespace halotile::laplace {
namespace {

// Stands for the first node of a piece that has a fixed node or ground. It is less than any node's number.
constexpr Index kAnchored = -1;

// Conducting nodes of a row that links join.
struct Strand {
  Range x;
  bool anchored = false;
};

RowLists<Strand> find_strands(const Scene& scene, const Materials& materials, const Network<double>& network) {
  const auto key = [&](Index y, Index z, RowKey& list) {
    list = {materials.shares.row(y, z), network.link[0].row(y, z), network.unknown.row(y, z), network.ground.row(y, z)};
  };
  return {scene.context, scene.owned, key, [&](Index y, Index z, std::vector<Strand>& strands) {
            const auto shares = row_of(materials.shares, y, z);
            const auto link = row_of(network.link[0], y, z);
            const auto unknown = row_of(network.unknown, y, z);
            const auto ground = row_of(network.ground, y, z);
            for (Index x = scene.owned[0].begin; x < scene.owned[0].end; ++x) {
              if (shares[x] == 0) continue;
              if (strands.empty() || link[x - 1] == 0) strands.push_back({{x, x}});
              strands.back().x.end = x + 1;
              strands.back().anchored |= unknown[x] == 0 || ground[x] > 0;
            }
          }};
}

// The strands of a rank, joined into pieces by union-find. Each root knows its piece's first node, or kAnchored.
class Components {
 public:
  Components(const Scene& scene, const Materials& materials, const Network<double>& network)
      : scene_(scene), strands_(find_strands(scene, materials, network)) {
    const Point strides = dense_strides(scene.mesh.nodes());
    for_each_owned_row([&](const Point& row) {
      row_starts_.push_back(std::ssize(ids_));
      for (const Strand& strand : strands_.row(row[1], row[2])) {
        parents_.push_back(std::ssize(ids_));
        ids_.push_back(strand.anchored ? kAnchored : dot(step(row, 0, strand.x.begin), strides));
      }
      for (int axis = 1; axis < scene.mesh.dimensions(); ++axis) {
        if (row[axis] > scene.owned[axis].begin) join_rows(step(row, axis, -1), row, network.link[axis]);
      }
    });
  }

  // Collective. Spreads the least id over each piece's ranks, and returns the ids at this rank's borders.
  std::vector<Index> join_across_ranks(const Materials& materials) {
    const NodeGrid& grid = scene_.grid;
    if (!grid.has_neighbours(0) && !grid.has_neighbours(1) && !grid.has_neighbours(2)) return {};
    const Context& context = scene_.context;
    const std::vector<Crossing> crossings = find_crossings(materials);
    Array<Index> ids;
    context.collectively([&] { ids = Array<Index>(context, grid.layout, grid.halo(1)); });
    Exchange halo(context, plan_halo(context.rank(), grid.layout, grid.halo(1), grid.periodic), sizeof(Index),
                  HaloMode::kNonblocking);
    const View<Index> at = ids.with_halo();
    for (bool changed = true; changed; changed = context.any(changed)) {
      for (const Crossing& crossing : crossings) at[crossing.inside] = ids_[crossing.root];
      halo.run(ids);
      changed = false;
      for (const Crossing& crossing : crossings) {
        const Index beyond = at[crossing.outside];
        changed = changed || beyond < ids_[crossing.root];
        ids_[crossing.root] = std::min(ids_[crossing.root], beyond);
      }
    }
    std::vector<Index> at_borders;
    for (const Crossing& crossing : crossings) {
      if (at_borders.empty() || at_borders.back() != ids_[crossing.root]) at_borders.push_back(ids_[crossing.root]);
    }
    return at_borders;
  }

  template <class Visit>
  void for_each_owned_row(const Visit& visit) const {
    if (!scene_.owned.empty()) for_each_point(Box::of({0, 1}, scene_.owned[1], scene_.owned[2]), visit);
  }

  // Calls `visit(x, id)` for each strand of the row.
  template <class Visit>
  void for_each_strand(const Point& row, const Visit& visit) {
    Index number = first_strand(row);
    for (const Strand& strand : strands_.row(row[1], row[2])) visit(strand.x, ids_[root(number++)]);
  }

 private:
  // A link that leaves the rank's box.
  struct Crossing {
    Point inside;
    Point outside;
    Index root;
  };

  [[nodiscard]] Index first_strand(const Point& row) const {
    return row_starts_[row_number(scene_.owned, row[1], row[2])];
  }

  Index root(Index strand) {
    while (parents_[strand] != strand) strand = parents_[strand] = parents_[parents_[strand]];
    return strand;
  }

  void join(Index one, Index other) {
    const auto [first, second] = std::minmax({root(one), root(other)});
    parents_[second] = first;
    ids_[first] = std::min(ids_[first], ids_[second]);
  }

  void join_rows(const Point& lower, const Point& upper, const RowTable<double>& links) {
    const auto below = strands_.row(lower[1], lower[2]);
    const auto above = strands_.row(upper[1], upper[2]);
    const Row<const double> link = row_of(links, lower[1], lower[2]);
    const Index first_below = first_strand(lower);
    const Index first_above = first_strand(upper);
    for (Index i = 0, j = 0; i < std::ssize(below) && j < std::ssize(above);) {
      const Range both = intersect(below[i].x, above[j].x);
      if (!both.empty() && std::ranges::any_of(link.span(both), [](double g) { return g > 0; })) {
        join(first_below + i, first_above + j);
      }
      ++(below[i].x.end < above[j].x.end ? i : j);
    }
  }

  std::vector<Crossing> find_crossings(const Materials& materials) {
    std::vector<Crossing> crossings;
    for (int axis = 0; axis < kAxes && !scene_.owned.empty(); ++axis) {
      if (!scene_.grid.has_neighbours(axis)) continue;
      for (const Index outward : {-1, 1}) {
        Box face = scene_.owned;
        const Index layer = outward < 0 ? face[axis].begin : face[axis].end - 1;
        face[axis] = {layer, layer + 1};
        for_each_point(face, [&](const Point& node) {
          const Point beyond = step(node, axis, outward);
          if (materials.along_link(scene_.mesh, outward < 0 ? beyond : node, axis) == 0) return;
          const auto row = strands_.row(node[1], node[2]);
          const auto strand = std::ranges::partition_point(row, [&](const Strand& s) { return s.x.end <= node[0]; });
          crossings.push_back({node, beyond, root(first_strand(node) + (strand - row.begin()))});
        });
      }
    }
    return crossings;
  }

  const Scene& scene_;
  RowLists<Strand> strands_;
  CountedVector<Index> row_starts_;
  CountedVector<Index> parents_;
  CountedVector<Index> ids_;
};

// Collective. The union of the ranks' ids, without kAnchored.
CountedVector<Index> union_over_ranks(const Context& context, std::vector<Index> ids) {
  sort_without_repeats(ids);
  std::erase(ids, kAnchored);
  const int count = static_cast<int>(ids.size());
  std::vector<int> counts(context.ranks());
  MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, context.comm());
  std::vector<int> starts(context.ranks() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  CountedVector<Index> all(starts.back());
  MPI_Allgatherv(ids.data(), count, MPI_INT64_T, all.data(), counts.data(), starts.data(), MPI_INT64_T, context.comm());
  sort_without_repeats(all);
  return all;
}

}  // namespace

FloatingPieces::FloatingPieces(const Scene& scene, const Materials& materials, const Network<double>& network)
    : nodes_(scene.mesh.nodes()), owned_(scene.owned) {
  Components components(scene, materials, network);
  shared_ids_ = union_over_ranks(scene.context, components.join_across_ranks(materials));

  components.for_each_owned_row([&](const Point& row) {
    row_starts_.push_back(std::ssize(segments_));
    components.for_each_strand(row, [&](Range strand, Index id) {
      if (id == kAnchored) return;
      if (ids_.empty() || ids_.back() != id) ids_.push_back(id);
      const auto narrow = [](Index index) { return static_cast<std::int32_t>(index); };
      for_each_chunk(strand, [&](Range x) {
        segments_.push_back({narrow(x.begin), narrow(x.end), narrow(row[1]), narrow(row[2]), id});
      });
    });
  });
  row_starts_.push_back(std::ssize(segments_));
  segments_.shrink_to_fit();
  sort_without_repeats(ids_);
  index_segments_by_piece();
  for (Index piece = 0; piece < size(); ++piece) total_ += owned_.contains(first_node(piece)) ? 1 : 0;
  total_ = scene.context.sum(total_);
}

void FloatingPieces::index_segments_by_piece() {
  piece_starts_.assign(ids_.size() + 1, 0);
  for (Segment& segment : segments_) {
    segment.piece = std::ranges::lower_bound(ids_, segment.piece) - ids_.begin();
    ++piece_starts_[segment.piece];
  }
  std::partial_sum(piece_starts_.begin(), piece_starts_.end(), piece_starts_.begin());
  by_piece_.resize(segments_.size());
  for (Index s = 0; s < std::ssize(segments_); ++s) by_piece_[--piece_starts_[segments_[s].piece]] = s;
}

Point FloatingPieces::first_node(Index piece) const {
  const Index id = ids_[piece];
  return {id % nodes_[0], id / nodes_[0] % nodes_[1], id / nodes_[0] / nodes_[1]};
}

std::span<const FloatingPieces::Segment> FloatingPieces::row(Index y, Index z) const {
  if (segments_.empty()) return {};
  const Index row = row_number(owned_, y, z);
  return std::span(segments_).subspan(row_starts_[row], row_starts_[row + 1] - row_starts_[row]);
}

std::vector<double> FloatingPieces::sum(const Context& context,
                                        const std::function<double(const Segment&)>& term) const {
  Buffer<double> terms(std::ssize(segments_));
  const auto compute_share = [&](Range share, int /*thread*/) {
    for (Index s = share.begin; s < share.end; ++s) terms[s] = term(segments_[s]);
  };
  context.parallel_for(terms.size(), compute_share, rows_worth_a_thread(kChunk));
  const auto sum_here = [&](Index piece) {
    ExactSum total;
    for (Index i = piece_starts_[piece]; i < piece_starts_[piece + 1]; ++i) total.add(terms[by_piece_[i]]);
    return total;
  };

  std::vector<double> sums(ids_.size());
  for (Index piece = 0; piece < size(); ++piece) {
    if (!std::ranges::binary_search(shared_ids_, ids_[piece])) sums[piece] = sum_here(piece).value();
  }
  // In batches, as an ExactSum is large.
  constexpr Index kBatch = 256;
  for (Index first = 0; first < std::ssize(shared_ids_); first += kBatch) {
    const auto ids = std::span(shared_ids_).subspan(first, std::min(kBatch, std::ssize(shared_ids_) - first));
    const auto for_each_here = [&](const auto& visit) {
      for (std::size_t i = 0; i < ids.size(); ++i) {
        const auto found = std::ranges::lower_bound(ids_, ids[i]);
        if (found != ids_.end() && *found == ids[i]) visit(i, found - ids_.begin());
      }
    };
    std::vector<ExactSum> batch(ids.size());
    for_each_here([&](std::size_t i, Index piece) { batch[i] = sum_here(piece); });
    sum_over_ranks(context, batch);
    for_each_here([&](std::size_t i, Index piece) { sums[piece] = batch[i].value(); });
  }
  return sums;
}

}  // namespace halotile::laplace
