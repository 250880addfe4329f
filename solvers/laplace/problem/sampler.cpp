#include "solvers/laplace/problem/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace halotile::laplace {

Sampler::Sampler(const Context& context, const Model& model, const Layout& nodes) : mesh_(&model.mesh) {
  fetch(context, model.initial, nodes);
  for (const Rule& rule : model.rules) {
    for (const auto* function : {&rule.where, &rule.coefficient, &rule.drive}) {
      if (*function) fetch(context, **function, nodes);
    }
  }
}

void Sampler::fetch(const Context& context, const Function& function, const Layout& nodes) {
  for (const Field& field : function.fields()) {
    const auto known = std::ranges::find_if(fields_, [&](const LocalField& f) { return f.stands_for(context, field); });
    local_[&field] = known != fields_.end() ? &*known : &fields_.emplace_back(context, *mesh_, field, nodes);
  }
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
    samples.push_back(fill(local(field), std::span(scratch).subspan(samples.size() * kBlock, count)));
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
  const auto sample_row = [&](const LocalField& field, std::span<double> row) { return field.sample(first, row); };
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
    for (std::size_t i = 0; i < count; ++i) values[i] = *field.sample(site(i), values.subspan(i, 1));
    return values.data();
  });
  std::array<double, kBlock> passes;
  (*region.where)(asked, std::span(passes).first(count));
  for (std::size_t i = 0; i < count; ++i) {
    if (inside[i] && !std::isfinite(passes[i])) refuse_value(*region.where, site(i), passes[i], "finite");
    inside[i] &= passes[i] != 0;
  }
}

void Sampler::judge_test(const Function& test, std::span<const Extent> extents, bool as_points,
                         std::span<Verdict> verdicts) const {
  const std::size_t count = extents.size();
  thread_local std::vector<Interval> room;
  room.resize(std::max(room.size(), (kAxes + test.fields().size()) * count));
  Boxes boxes{.coordinates = {}, .fields = {}, .as_points = as_points};
  for (int a = 0; a < kAxes; ++a) {
    const auto coordinates = std::span(room).subspan(a * count, count);
    for (std::size_t i = 0; test.varies(a) && i < count; ++i) {
      const auto [low, high] =
          std::minmax({mesh_->coordinate(a, extents[i][a].low), mesh_->coordinate(a, extents[i][a].high)});
      coordinates[i] = {low, high};
    }
    boxes.coordinates[a] = coordinates;
  }
  std::vector<const Interval*> fields;
  for (const Field& field : test.fields()) {
    const auto ranges = std::span(room).subspan((kAxes + fields.size()) * count, count);
    std::ranges::transform(extents, ranges.begin(),
                           [&values = local(field)](const Extent& extent) { return values.range(extent); });
    fields.push_back(ranges.data());
  }
  boxes.fields = fields;
  test.judge(boxes, verdicts);
}

std::vector<Verdict> Sampler::judge(const Rule& region, std::span<const Extent> extents, bool as_points) const {
  std::vector<Verdict> verdicts(extents.size(), region.where ? Verdict::kUnknown : Verdict::kTrue);
  if (region.where && region.where->has_judge() && !extents.empty())
    judge_test(*region.where, extents, as_points, verdicts);
  for (std::size_t i = 0; region.box && i < extents.size(); ++i) {
    for (int a = 0; a < mesh_->dimensions(); ++a) {
      const Interval box{(*region.box)[a].low - kTouching, (*region.box)[a].high + kTouching};
      const auto [low, high] = extents[i][a];
      if (verdicts[i] == Verdict::kTrue && (low < box.low || high > box.high)) verdicts[i] = Verdict::kUnknown;
      if (high < box.low || low > box.high) verdicts[i] = Verdict::kFalse;
    }
  }
  return verdicts;
}

}  // namespace halotile::laplace
