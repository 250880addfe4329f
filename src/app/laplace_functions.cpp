#include "src/app/laplace_functions.hpp"

#include <omp.h>

#include <algorithm>
#include <utility>

#include "io/job/bounds.hpp"
#include "io/job/row_evaluator.hpp"

namespace halotile::app {

/// The evaluators of all a problem's expressions. Each thread has a fixed number, so that ten thousand regions take
/// no more memory than a few; expressions that must share one only lose its reuse of earlier rows.
class Workspaces {
 public:
  struct Workspace {
    const io::Expression* expression = nullptr;
    io::RowEvaluator evaluator;
    std::vector<std::span<const double>> inputs;
  };

  explicit Workspaces(int threads) : of_thread_(threads) {}

  std::size_t next_slot() { return claims_++ % kSlots; }

  Workspace& of_this_thread(std::size_t slot, const io::Expression& expression) {
    Workspace& workspace = of_thread_.at(omp_get_thread_num())[slot];
    if (std::exchange(workspace.expression, &expression) != &expression) workspace.evaluator.switch_to(expression);
    return workspace;
  }

 private:
  static constexpr std::size_t kSlots = 16;

  std::vector<std::array<Workspace, kSlots>> of_thread_;
  std::size_t claims_ = 0;
};

namespace {

/// An expression of position as the row routine of a laplace::Function.
struct ExpressionRows {
  void operator()(const laplace::Points& points, std::span<double> values) const {
    Workspaces::Workspace& workspace = workspaces->of_this_thread(slot, *expression);
    workspace.inputs.clear();
    for (const std::size_t source : sources) {
      workspace.inputs.push_back(source < kAxes ? points.along(static_cast<int>(source))
                                                : std::span(points.fields[source - kAxes], values.size()));
    }
    workspace.evaluator.evaluate(workspace.inputs, values);
  }

  const io::Expression* expression;
  /// For each of the expression's variables: 0, 1 or 2 for an axis, or 3 more than the number of a field.
  std::vector<std::size_t> sources;
  std::shared_ptr<Workspaces> workspaces;
  std::size_t slot;
};

/// An expression of position as the judge of a laplace::Function.
struct ExpressionJudge {
  void operator()(const laplace::Boxes& boxes, std::span<laplace::Verdict> verdicts) const {
    const std::size_t count = verdicts.size();
    thread_local std::vector<io::Bounds> room;
    room.resize(std::max(room.size(), (sources.size() + 1) * count));
    std::vector<const io::Bounds*> inputs;
    for (const std::size_t source : sources) {
      const laplace::Interval* given = source < kAxes ? boxes.coordinates[source].data() : boxes.fields[source - kAxes];
      io::Bounds* input = &room[(inputs.size() + 1) * count];
      for (std::size_t i = 0; i < count; ++i) input[i] = {given[i].low, given[i].high};
      inputs.push_back(input);
    }
    const auto results = std::span(room).first(count);
    evaluator.evaluate(inputs, boxes.as_points, results);
    std::ranges::transform(results, verdicts.begin(), [](const io::Bounds& test) {
      using enum laplace::Verdict;
      return !test.may_be_true() ? kFalse : test.may_be_false() ? kUnknown : kTrue;
    });
  }

  io::BoundsEvaluator evaluator;
  std::vector<std::size_t> sources;  ///< As in ExpressionRows.
};

}  // namespace

ExpressionFunctions::ExpressionFunctions(const Fields& fields, int threads)
    : fields_(&fields), workspaces_(std::make_shared<Workspaces>(threads)) {}

laplace::Function ExpressionFunctions::operator()(const io::Expression& expression) const {
  if (const auto constant = expression.constant()) return laplace::Function(*constant).from(expression.origin());
  AxisFlags varies{};
  std::vector<laplace::Field> fields;
  std::vector<std::size_t> sources;
  for (const std::string& name : expression.variables()) {
    if (name == "x" || name == "y" || name == "z") {
      varies[sources.emplace_back(name[0] - 'x')] = true;
    } else {
      sources.push_back(kAxes + fields.size());
      fields.push_back((*fields_)[name]);
    }
  }
  ExpressionRows rows{&expression, sources, workspaces_, workspaces_->next_slot()};
  return laplace::Function(std::move(rows), varies, std::move(fields))
      .judged_by(ExpressionJudge{io::BoundsEvaluator(expression), sources})
      .from(expression.origin());
}

}  // namespace halotile::app
