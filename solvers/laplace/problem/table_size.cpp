#include "solvers/laplace/problem/table_size.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "solvers/laplace/problem/hash.hpp"
#include "solvers/laplace/problem/rows.hpp"

namespace halotile::laplace {
namespace {

constexpr int kRanksSampled = 8;
constexpr Index kSamplesAlongAxis2d = 768;
constexpr Index kSamplesAlongAxis3d = 40;

// Indices spread evenly, and symmetrically, over a range.
std::vector<Index> sample_of(Range range, Index most) {
  const Index count = std::min(range.size(), most);
  std::vector<Index> indices(count);
  for (Index i = 0; 2 * i < count; ++i) {
    const Index offset = (2 * i + 1) * range.size() / (2 * count);
    indices[i] = range.begin + offset;
    indices[count - 1 - i] = range.end - 1 - offset;
  }
  return indices;
}

// Equally many cells apart along each axis, as a staircase then has the same share of distinct rows as on the grid.
Point sample_counts(const Point& cells, int dimensions) {
  const Index typical = dimensions == 2 ? kSamplesAlongAxis2d : kSamplesAlongAxis3d;
  const double stride = std::pow(static_cast<double>(product(cells)), 1.0 / dimensions) / static_cast<double>(typical);
  Point counts{};
  for (int a = 0; a < kAxes; ++a) {
    const Index even = std::llround(static_cast<double>(cells[a]) / stride);
    counts[a] = std::min(cells[a], std::clamp(even, typical / 4, typical * 4));
  }
  return counts;
}

// Hashes of what a row follows from.
struct Signature {
  std::uint64_t labels = 0;
  std::uint64_t conductivity = 0;
  std::uint64_t holders = 0;
  std::uint64_t cuts = 0;
  std::uint64_t ground = 0;
  std::uint64_t rhs = 0;
  bool meets_foil = false;
};

// Evaluates the rules at some of the cells of a row.
class RowSigner {
 public:
  RowSigner(const Model& model, std::vector<Index> cells)
      : model_(model), cells_(std::move(cells)), x_(cells_.size()), passes_(cells_.size()), values_(cells_.size()) {
    std::ranges::transform(cells_, x_.begin(), [&](Index x) { return centre(0, x); });
  }

  Signature operator()(Index y, Index z) {
    y_ = centre(1, y);
    z_ = centre(2, z);
    Signature row;
    for (std::size_t label = 0; label < model_.rules.size(); ++label) {
      const Rule& rule = model_.rules[label];
      if (rule.covers_faces()) add_faces(rule, row);
      if (!rule.is_region()) continue;
      if (!contains_row(rule.parts[0].cells, y, z)) continue;
      if (const std::uint64_t shape = select(rule); shape != 0) {
        add_region(rule, mixed(shape, std::uint64_t{label}), row);
      } else if (rule.cuts_links() && rule.where && meets_foil(*rule.where)) {
        row.cuts = row.ground = row.rhs = unique();
        row.meets_foil = true;
      }
    }
    return row;
  }

 private:
  [[nodiscard]] double centre(int axis, Index cell) const {
    return model_.mesh.coordinate(axis, model_.mesh.position(model_.mesh.centre(step({}, axis, cell)))[axis]);
  }

  // For what may differ from every other row.
  [[nodiscard]] std::uint64_t unique() const { return mixed(mixed(1, y_), z_); }

  void evaluate(const Function& function, std::span<const double> x, std::span<double> values) const {
    function({{x, std::span(&y_, 1), std::span(&z_, 1)}, {}}, values);
  }

  [[nodiscard]] double value_at(const Function& function, double x) const {
    double value = 0;
    evaluate(function, {&x, 1}, {&value, 1});
    return value;
  }

  // Sets `passes_`; 0 if the region holds none of the cells.
  std::uint64_t select(const Rule& region) {
    const bool reads_fields = region.where && !region.where->fields().empty();
    std::ranges::fill(passes_, 1.0);
    if (region.where && !reads_fields) evaluate(*region.where, x_, passes_);
    for (std::size_t i = 0; region.box && i < cells_.size(); ++i) {
      if (!region.parts[0].cells[0].contains(cells_[i])) passes_[i] = 0;
    }
    std::uint64_t shape = 0;
    for_each_run(std::span(passes_), 0, [&](Range run) {
      shape = mixed(mixed(shape, static_cast<std::uint64_t>(run.begin)), static_cast<std::uint64_t>(run.end));
    });
    return reads_fields ? unique() : shape;
  }

  // For a test that holds at none of the cells: whether it may hold between two of them.
  [[nodiscard]] bool meets_foil(const Function& test) const {
    if (!test.has_judge() || !test.fields().empty()) return false;
    std::vector<Interval> x;
    for (std::size_t i = 1; i < x_.size(); ++i) x.push_back({x_[i - 1], x_[i]});
    const std::vector<Interval> y(x.size(), {y_, y_});
    const std::vector<Interval> z(x.size(), {z_, z_});
    std::vector<Verdict> verdicts(x.size());
    test.judge({{x, y, z}, {}}, verdicts);
    return std::ranges::count(verdicts, Verdict::kUnknown) > 0;
  }

  // Of the function's values in the selected cells.
  std::uint64_t of_values(const Function& function) {
    if (!function.fields().empty()) return unique();
    if (!function.varies(1) && !function.varies(2)) return function.varies(0) || value_at(function, 0) != 0 ? 1 : 0;
    evaluate(function, x_, values_);
    std::uint64_t hash = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (passes_[i] != 0 && values_[i] != 0) hash = mixed(hash + i, values_[i]);
    }
    return hash;
  }

  // Of the place where the row first crosses the region's curved surface, if it does.
  [[nodiscard]] std::uint64_t of_surface(const Rule& region) const {
    if (!region.where) return 0;
    if (!region.where->fields().empty()) return unique();
    const auto change = std::ranges::adjacent_find(passes_, [](double a, double b) { return (a != 0) != (b != 0); });
    if (change == passes_.end()) return 0;
    Interval bracket{x_[change - passes_.begin()], x_[change - passes_.begin() + 1]};
    for (int steps = 12; steps > 0; --steps) {
      const double middle = (bracket.low + bracket.high) / 2;
      ((value_at(*region.where, middle) != 0) == (*change != 0) ? bracket.low : bracket.high) = middle;
    }
    return mixed(1, bracket.low);
  }

  void add_region(const Rule& rule, std::uint64_t shape, Signature& row) {
    const auto add = [&](std::uint64_t& hash, std::uint64_t part) {
      hash = part == 0 ? hash : mixed(hash + shape, part);
    };
    add(rule.role == Role::kElectrode ? row.holders : row.labels, 1);
    if (rule.role == Role::kMaterial) {
      if (rule.coefficient) add(row.conductivity, 1 + of_values(*rule.coefficient));
      if (rule.drive) add(row.rhs, of_values(*rule.drive));
    } else if (rule.role == Role::kFluid) {
      // The areas of mirrored steps differ by rounding.
      const bool mirrored = y_ > centre(1, model_.mesh.cells()[1] / 2);
      const std::uint64_t surface = of_surface(rule) * (mirrored ? 3 : 1);
      add(row.conductivity, 1);
      add(row.ground, surface);
      if (of_values(*rule.drive) != 0) add(row.rhs, surface);
    } else if (rule.cuts_links()) {
      const std::uint64_t surface = of_surface(rule);
      add(row.cuts, surface);
      if (surface != 0 && !rule.drive->is_constant()) {
        add(row.rhs, surface + of_values(*rule.drive));
      }
    }
  }

  // Only the faces across x touch many rows.
  void add_faces(const Rule& rule, Signature& row) const {
    for (const Part& face : rule.parts) {
      if (face.normal != 0) continue;
      const double x = model_.mesh.coordinate(0, static_cast<double>(face.nodes[0].begin));
      const auto at_face = [&](const Function& f) { return f.fields().empty() ? mixed(1, value_at(f, x)) : unique(); };
      if (rule.coefficient) row.ground = mixed(row.ground, at_face(*rule.coefficient));
      row.rhs = mixed(row.rhs, at_face(*rule.drive));
    }
  }

  const Model& model_;
  std::vector<Index> cells_;
  std::vector<double> x_;
  double y_ = 0;
  double z_ = 0;
  std::vector<double> passes_;
  std::vector<double> values_;
};

// The share of a sample's rows that differ from the others.
class Variety {
 public:
  void add(std::uint64_t hash) {
    seen_.insert(hash);
    changes_ += rows_++ > 0 && hash != last_ ? 1 : 0;
    last_ = hash;
  }
  [[nodiscard]] double share() const { return static_cast<double>(seen_.size() - 1) / rows_; }
  // The share that differs from the row before.
  [[nodiscard]] double change() const { return changes_ / rows_; }

 private:
  std::unordered_set<std::uint64_t> seen_;
  std::uint64_t last_ = 0;
  double rows_ = 0;
  double changes_ = 0;
};

// With what each thread's last block of a RowPool leaves unused, on average.
double pool_bytes(double row_bytes, int threads) { return row_bytes + std::min(row_bytes / 5, threads * 0x1p21); }

TableSize tables_on(const Model& model, const Box& nodes, int threads) {
  const Box cells = intersect(nodes, Box::of_shape(model.mesh.cells()));
  if (cells.empty()) return {};
  const bool flat = model.mesh.dimensions() == 2;
  const Point samples = sample_counts(cells.shape(), model.mesh.dimensions());
  RowSigner sign(model, sample_of(cells[0], samples[0]));
  const std::vector<Index> ys = sample_of(cells[1], samples[1]);
  Variety labels, conductivity, along_x, across_x, holders, ground, rhs,
      stencils;  // NOLINT(readability-isolate-declaration)
  double foil_rows = 0;
  for (const Index z : sample_of(cells[2], samples[2])) {
    std::vector<Signature> rows;
    rows.reserve(ys.size());
    for (const Index y : ys) rows.push_back(sign(y, z));
    const auto links = [&](Index j) {
      const Signature& row = rows[std::clamp<Index>(j, 0, std::ssize(rows) - 1)];
      return mixed(row.conductivity, row.cuts);
    };
    for (Index j = 0; j < std::ssize(rows); ++j) {
      const Signature& row = rows[j];
      // Links across x also follow from the rows on either side, in either order.
      const std::uint64_t neighbourhood = mixed(links(j), links(j - 1) + links(j + 1));
      labels.add(row.labels);
      conductivity.add(row.conductivity);
      along_x.add(links(j));
      across_x.add(neighbourhood);
      holders.add(row.holders);
      foil_rows += row.meets_foil ? 1 : 0;
      ground.add(row.ground);
      rhs.add(row.rhs == 0 ? 0 : mixed(row.rhs, row.labels));
      stencils.add(mixed(neighbourhood, row.ground));
    }
  }
  const auto rows = static_cast<double>(row_count(nodes));
  const auto table = [&](double share, Index entry_bytes) {
    const Index row_bytes = kCacheLineBytes + round_up(nodes[0].size() * entry_bytes, kCacheLineBytes);
    return pool_bytes(share * rows * static_cast<double>(row_bytes), threads);
  };
  constexpr double kPointersAndGroups = 10 * sizeof(void*) + 3 * sizeof(std::int32_t);
  double bytes = kPointersAndGroups * rows + table(labels.share(), 2 * sizeof(Label)) +
                 table(holders.share(), sizeof(Label)) + 2 * table(std::max(holders.share(), conductivity.share()), 1);
  for (const Variety* doubles : {&conductivity, &along_x, &across_x, &ground, &rhs}) {
    bytes += (doubles == &across_x && !flat ? 2 : 1) * table(doubles->share(), sizeof(double));
  }
  // A few rows pass between the samples at the rim of any body.
  constexpr double kRimShare = 0.1;
  const auto sampled_rows = static_cast<double>(samples[1] * samples[2]);
  const double unmirrored = std::min(stencils.change(), 2 * stencils.share());
  return {static_cast<Index>(bytes), stencils.share(), (stencils.share() + unmirrored) / 2,
          foil_rows > kRimShare * sampled_rows};
}

}  // namespace

TableSize estimate_tables(const Model& model, const NodeGrid& grid, int threads) {
  TableSize largest;
  for (const Index rank : sample_of({0, grid.layout.ranks_needed()}, kRanksSampled)) {
    const TableSize size = tables_on(model, grid.layout.box(static_cast<int>(rank)), threads);
    largest = {std::max(largest.bytes, size.bytes), std::max(largest.distinct, size.distinct),
               std::max(largest.distinct_if_coarsened, size.distinct_if_coarsened),
               largest.has_foils || size.has_foils};
  }
  return largest;
}

}  // namespace halotile::laplace
