#include "solvers/laplace/problem/table_size.hpp"

#include <algorithm>
#include <unordered_set>

#include "solvers/laplace/problem/hash.hpp"
#include "solvers/laplace/problem/rows.hpp"

namespace halotile::laplace {
namespace {

constexpr int kRanksSampled = 8;
constexpr Index kSamplesAlongAxis2d = 384;
constexpr Index kSamplesAlongAxis3d = 48;

// The shares of a box's rows that differ from all others, table by table.
struct Variety {
  double labels = 0;
  double conductivity = 0;
  double links = 0;
  double holders = 0;
  double rhs = 0;
};

// Cells spread evenly, and symmetrically, over a range.
std::vector<Index> sample_of(Range range, Index most) {
  const Index count = std::min(range.size(), most);
  std::vector<Index> cells(count);
  for (Index i = 0; 2 * i < count; ++i) {
    const Index offset = (2 * i + 1) * range.size() / (2 * count);
    cells[i] = range.begin + offset;
    cells[count - 1 - i] = range.end - 1 - offset;
  }
  return cells;
}

// Hashes of what a row of each table follows from.
class RowSignatures {
 public:
  RowSignatures(const Model& model, std::span<const Index> xs, Index y, Index z)
      : mesh_(model.mesh), xs_(xs), y_(y), z_(z), x_(xs.size()), passes_(xs.size()), values_(xs.size()) {
    std::ranges::transform(xs, x_.begin(), [&](Index x) { return centre(0, x); });
    for (const Rule& rule : model.rules) {
      ++label_;
      if (rule.role != Role::kMaterial && rule.role != Role::kFluid && rule.role != Role::kElectrode) continue;
      if (contains_row(rule.parts[0].cells, y, z)) add(rule);
    }
  }

  std::uint64_t labels = 0;
  std::uint64_t conductivity = 0;
  std::uint64_t holders = 0;
  std::uint64_t cuts = 0;
  std::uint64_t source = 0;

 private:
  [[nodiscard]] double centre(int axis, Index cell) const {
    return mesh_.coordinate(axis, static_cast<double>(cell) + mesh_.centre({}).within[axis]);
  }
  static void mix(std::uint64_t& hash, double value) { hash = mixed(hash, value); }
  void mix_position(std::uint64_t& hash) const {
    mix(hash, static_cast<double>(y_));
    mix(hash, static_cast<double>(z_));
  }
  void evaluate(const Function& function, std::span<const double> x, std::span<double> values) const {
    const double y = centre(1, y_);
    const double z = centre(2, z_);
    function({{x, std::span(&y, 1), std::span(&z, 1)}, {}}, values);
  }

  void add(const Rule& rule) {
    const bool reads_fields = rule.where && !rule.where->fields().empty();
    std::ranges::fill(passes_, 1.0);
    if (rule.where && !reads_fields) evaluate(*rule.where, x_, passes_);
    std::uint64_t shape = 0;
    for (std::size_t i = 0; i < xs_.size(); ++i) {
      if (!rule.parts[0].cells[0].contains(xs_[i])) passes_[i] = 0;
      if (passes_[i] != 0) mix(shape, static_cast<double>(label_ * xs_.size() + i));
    }
    if (reads_fields) mix_position(shape);
    if (shape == 0) return;
    if (rule.role == Role::kElectrode) {
      holders = mixed(holders, shape);
      if (rule.where && !rule.drawn_by_cells) add_cuts(*rule.where);
      return;
    }
    labels = mixed(labels, shape);
    if (rule.coefficient) conductivity = mixed(conductivity, shape);
    if (rule.role == Role::kFluid) return;
    if (rule.coefficient) add_values(conductivity, *rule.coefficient);
    if (rule.drive) add_values(source, *rule.drive);
  }

  void add_values(std::uint64_t& hash, const Function& function) {
    if (!function.fields().empty()) return mix_position(hash);
    evaluate(function, x_, values_);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (passes_[i] != 0 && values_[i] != 0) hash = mixed(mixed(hash, std::uint64_t{i}), values_[i]);
    }
  }

  void add_cuts(const Function& where) {
    if (!where.fields().empty()) return mix_position(cuts);
    const auto inside = [&](double x) {
      double value = 0;
      evaluate(where, {&x, 1}, {&value, 1});
      return value != 0;
    };
    const auto change = std::ranges::adjacent_find(passes_, [](double a, double b) { return (a != 0) != (b != 0); });
    if (change == passes_.end()) return;
    const auto i = change - passes_.begin();
    Interval bracket{x_[i], x_[i + 1]};
    for (int steps = 16; steps > 0; --steps) {
      const double middle = (bracket.low + bracket.high) / 2;
      (inside(middle) == (*change != 0) ? bracket.low : bracket.high) = middle;
    }
    mix(cuts, bracket.low);
  }

  const Mesh& mesh_;
  std::span<const Index> xs_;
  Index y_;
  Index z_;
  std::size_t label_ = 0;
  std::vector<double> x_;
  std::vector<double> passes_;
  std::vector<double> values_;
};

Variety variety_in(const Model& model, const Box& nodes) {
  const Box cells = intersect(nodes, Box::of_shape(model.mesh.cells()));
  if (cells.empty()) return {};
  const Index most = model.mesh.dimensions() == 2 ? kSamplesAlongAxis2d : kSamplesAlongAxis3d;
  const std::vector<Index> xs = sample_of(cells[0], most);
  std::array<std::unordered_set<std::uint64_t>, 5> seen;
  double rows = 0;
  for (const Index z : sample_of(cells[2], most)) {
    for (const Index y : sample_of(cells[1], most)) {
      const RowSignatures row(model, xs, y, z);
      seen[0].insert(row.labels);
      seen[1].insert(row.conductivity);
      seen[2].insert(mixed(row.conductivity, row.cuts));
      seen[3].insert(row.holders);
      seen[4].insert(row.source);
      ++rows;
    }
  }
  const auto share = [&](int table) { return static_cast<double>(seen[table].size() - 1) / rows; };
  return {share(0), share(1), share(2), share(3), share(4)};
}

Index table_bytes(const Model& model, const Box& nodes, const Variety& variety) {
  constexpr double kTables = 10;  // each with a pointer for each row
  constexpr double kLists = 3;    // each with a group for each row
  const double links = model.mesh.dimensions() * sizeof(double);
  const double per_node = variety.labels * 2 * sizeof(Label) + variety.conductivity * sizeof(double) +
                          variety.links * links + variety.holders * (sizeof(Label) + 1) + variety.rhs * sizeof(double);
  const double per_row = kTables * sizeof(void*) + kLists * sizeof(std::int32_t);
  return static_cast<Index>(per_node * static_cast<double>(nodes.volume()) +
                            per_row * static_cast<double>(row_count(nodes)));
}

}  // namespace

TableSize estimate_tables(const Model& model, const NodeGrid& grid) {
  const int ranks = grid.layout.ranks_needed();
  TableSize largest;
  for (const Index rank : sample_of({0, ranks}, kRanksSampled)) {
    const Box nodes = grid.layout.box(static_cast<int>(rank));
    const Variety variety = variety_in(model, nodes);
    largest.bytes = std::max(largest.bytes, table_bytes(model, nodes, variety));
    largest.distinct = std::max(largest.distinct, variety.links);
  }
  return largest;
}

}  // namespace halotile::laplace
