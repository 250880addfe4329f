#include "solvers/laplace/problem/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "src/array/exchange.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::laplace {
namespace {

// Sites lie up to one cell beyond a rank's nodes, and a node field repeats a node round a periodic axis.
constexpr Index kFieldMargin = 3;

Box field_window(const Mesh& mesh, const Box& nodes, const Point& shape) {
  Box window = grow(nodes, {kFieldMargin, kFieldMargin, kFieldMargin});
  for (int a = 0; a < kAxes; ++a) {
    if (!mesh.periodic(a)) window[a] = intersect(window[a], {0, shape[a]});
  }
  return window;
}

// Where `window` holds the `count` indices from `first` on, of an axis that wraps after `period`.
Index in_window(Range window, Index period, Index first, Index count) {
  if (first < window.begin) return first + period;
  return first + count > window.end ? first - period : first;
}

}  // namespace

Sampler::Sampler(const Context& context, const Model& model, const Layout& nodes) : mesh_(&model.mesh) {
  for (const Field& field : model.initial.fields()) fetch(context, field, nodes);
  for (const Rule& rule : model.rules) {
    for (const auto* function : {&rule.where, &rule.coefficient, &rule.drive}) {
      if (!*function) continue;
      for (const Field& field : (*function)->fields()) fetch(context, field, nodes);
    }
  }
}

void Sampler::fetch(const Context& context, const Field& field, const Layout& nodes) {
  const ArrayRef<const double>& from = field.values;
  for (const LocalField& known : fields_) {
    const ArrayRef<const double>& other = known.field->values;
    if (from.layout == other.layout && !context.any(from.data != other.data || from.strides != other.strides)) {
      local_[&field] = &known;
      return;
    }
  }
  LocalField& local = fields_.emplace_back();
  local_[&field] = &local;
  local.field = &field;
  local.shape = from.layout.shape();
  if (context.ranks() == 1 && from.strides[0] == 1) {
    local.values = from.owned();
    return;
  }
  const auto window_of = [&](int rank) { return field_window(*mesh_, nodes.box(rank), local.shape); };
  const auto has = [&](int rank) { return footprint(from.layout, rank); };
  const auto wants = [&](int rank) {
    const Box window = window_of(rank);
    return footprint(window, window.origin(), local.shape, mesh_->grid().periodic);
  };
  const Box window = window_of(context.rank());
  context.collectively([&] { local.copy = Buffer<double>(window.volume()); });
  local.values = View<const double>::dense(local.copy.data(), window);
  Exchange(context, plan_transfers(context.rank(), context.ranks(), has, wants), sizeof(double), HaloMode::kNonblocking)
      .run({from.data, from.strides}, {local.copy.data(), local.values.strides});
}

const double* Sampler::sample(const LocalField& field, const Site& first, std::span<double> scratch) const {
  const bool between_nodes = field.shape != mesh_->cells();
  Point corner = first.cell;
  Point corners{1, 1, 1};
  for (int a = 0; a < kAxes; ++a) {
    if (between_nodes && first.within[a] == 1) ++corner[a];
    if (between_nodes && first.within[a] > 0 && first.within[a] < 1) corners[a] = 2;
    const Index count = corners[a] + (a == 0 ? std::ssize(scratch) - 1 : 0);
    corner[a] = in_window(field.values.box[a], field.shape[a], corner[a], count);
  }
  const double* lowest = &field.values[corner];
  if (product(corners) == 1) return lowest;

  std::ranges::fill(scratch, 0.0);
  for_each_point(Box::of_shape(corners), [&](const Point& offset) {
    double weight = 1;
    for (int a = 0; a < kAxes; ++a) {
      if (corners[a] == 2) weight *= offset[a] == 1 ? first.within[a] : 1 - first.within[a];
    }
    const double* values = lowest + dot(offset, field.values.strides);
    // As differences, so that a field that is constant over the cell gives exactly that constant.
    for (std::size_t i = 0; i < scratch.size(); ++i) scratch[i] += weight * (values[i] - lowest[i]);
  });
  for (std::size_t i = 0; i < scratch.size(); ++i) scratch[i] += lowest[i];
  return scratch.data();
}

template <class Fill>
std::span<const double* const> Sampler::sample_fields(const Function& function, std::size_t count,
                                                      const Fill& fill) const {
  if (function.fields().empty()) return {};
  thread_local std::vector<const double*> samples;
  thread_local std::vector<double> scratch;
  samples.clear();
  scratch.resize(std::max(scratch.size(), function.fields().size() * kBlock));
  for (const Field& field : function.fields()) {
    samples.push_back(fill(*local_.at(&field), std::span(scratch).subspan(samples.size() * kBlock, count)));
  }
  return samples;
}

void Sampler::evaluate_block(const Function& function, const Site& first, std::span<double> values) const {
  const auto in_cells = [&](int axis) { return static_cast<double>(first.cell[axis]) + first.within[axis]; };
  std::array<double, kBlock> room;
  const auto x = std::span(room).first(values.size());
  mesh_->coordinates(0, in_cells(0), x);
  const double y = mesh_->coordinate(1, in_cells(1));
  const double z = mesh_->coordinate(2, in_cells(2));
  const auto sample_row = [&](const LocalField& field, std::span<double> row) { return sample(field, first, row); };
  function({{x, std::span(&y, 1), std::span(&z, 1)}, sample_fields(function, values.size(), sample_row)}, values);
}

void Sampler::evaluate(const Function& function, const Site& first, std::span<double> values) const {
  if (values.empty()) return;
  Site site = first;
  for (int a = 0; a < kAxes; ++a) site.cell[a] = mesh_->wrapped(a, site.cell[a]);
  if (!function.varies(0)) {
    evaluate_block(function, site, values.first(1));
    std::ranges::fill(values.subspan(1), values[0]);
    return;
  }
  while (!values.empty()) {
    Index count = std::min(std::ssize(values), kBlock);
    if (mesh_->periodic(0)) count = std::min(count, mesh_->cells()[0] - site.cell[0]);
    evaluate_block(function, site, values.first(count));
    values = values.subspan(count);
    site.cell[0] = mesh_->wrapped(0, site.cell[0] + count);
  }
}

double Sampler::finite_at(const Function& function, const Site& site) const {
  double value = 0;
  evaluate(function, site, {&value, 1});
  if (!std::isfinite(value)) refuse_value(function, site, value, "finite");
  return value;
}

bool Sampler::is_zero(const Function& function) const { return function.is_constant() && finite_at(function, {}) == 0; }

void Sampler::require_finite(const Function& function, const Site& first, std::span<const double> values) const {
  const auto poison = [&](Index i) { return values[i] * 0; };
  if (sum_over({0, std::ssize(values)}, poison) == 0) return;
  const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  refuse_value(function, {step(first.cell, 0, bad - values.begin()), first.within}, *bad, "finite");
}

void Sampler::refuse_value(const Function& function, const Site& site, double value, std::string_view must) const {
  const std::string text = std::isnan(value) ? "NaN" : fmt::format("{:g}", value);
  refuse(function.origin(), fmt::format("it is {} at {}, but must be {}", text, mesh_->describe(site), must));
}

void Sampler::for_each_passing(const Rule& rule, Site site, Range x, const std::function<void(Range)>& visit) const {
  if (x.empty()) return;
  if (!rule.where) return visit(x);
  std::array<double, kBlock> block;
  for (site.cell[0] = x.begin; site.cell[0] < x.end; site.cell[0] += kBlock) {
    const auto passes = std::span(block).first(std::min(kBlock, x.end - site.cell[0]));
    evaluate(*rule.where, site, passes);
    require_finite(*rule.where, site, passes);
    for_each_run(passes, site.cell[0], visit);
  }
}

void Sampler::find_inside(const Rule& region, std::span<const Position> points, std::span<bool> inside) const {
  const std::size_t count = points.size();
  std::ranges::fill(inside, true);
  std::array<std::array<double, kBlock>, kAxes> at;
  std::array<std::array<double, kBlock>, kAxes> coordinates;
  Points asked;
  for (int a = 0; a < kAxes; ++a) {
    const auto cells = static_cast<double>(mesh_->cells()[a]);
    for (std::size_t i = 0; i < count; ++i) {
      const double given = points[i][a];
      at[a][i] = given < 0 ? given + cells : given > cells ? given - cells : given;
      coordinates[a][i] = mesh_->coordinate(a, at[a][i]);
    }
    asked.coordinates[a] = std::span(coordinates[a]).first(count);
    for (std::size_t i = 0; region.box && i < count; ++i) {
      inside[i] &= at[a][i] >= (*region.box)[a].low - kTouching && at[a][i] <= (*region.box)[a].high + kTouching;
    }
  }
  if (!region.where || count == 0) return;

  const auto site = [&](std::size_t i) { return site_at({at[0][i], at[1][i], at[2][i]}); };
  asked.fields = sample_fields(*region.where, count, [&](const LocalField& field, std::span<double> values) {
    for (std::size_t i = 0; i < count; ++i) values[i] = *sample(field, site(i), values.subspan(i, 1));
    return values.data();
  });
  std::array<double, kBlock> passes;
  (*region.where)(asked, std::span(passes).first(count));
  for (std::size_t i = 0; i < count; ++i) {
    if (inside[i] && !std::isfinite(passes[i])) refuse_value(*region.where, site(i), passes[i], "finite");
    inside[i] &= passes[i] != 0;
  }
}

void add_variation(AxisFlags& varies, const std::optional<Function>& function) {
  for (int a = 0; a < kAxes; ++a) varies[a] = varies[a] || (function && function->varies(a));
}

void Selections::note(Label label) {
  const std::atomic_ref selected(selected_[label]);
  if (selected.load(std::memory_order_relaxed) == 0) selected.store(1, std::memory_order_relaxed);
}

void Selections::require(const Context& context, std::span<const Label> labels, std::string_view thing) {
  all_reduce(context, std::span(selected_), MPI_MAX);
  context.collectively([&] {
    for (const Label label : labels) {
      if (selected_[label] != 0) continue;
      refuse(model_->rules[label].origin,
             fmt::format("it selects nothing: no {} lies in it; check its place and size, or refine the grid", thing));
    }
  });
}

}  // namespace halotile::laplace
