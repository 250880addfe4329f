// run and plan for a product.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>

#include "halotile/error.hpp"
#include "halotile/matmul.hpp"
#include "io/arrays/convert.hpp"
#include "io/job/text.hpp"
#include "src/app/matmul_problem.hpp"
#include "src/app/resources.hpp"
#include "src/app/run.hpp"
#include "src/app/units.hpp"

namespace halotile::app {
namespace {

std::vector<Index> as_list(const matmul::Grid& grid) { return {grid.rows, grid.columns, grid.layers}; }

/// The key that a complaint of the planner is most likely about.
std::string origin_of_choice(const io::Job& job) {
  for (const auto& [section, key] :
       {std::pair{"parallel", "grid"}, std::pair{"product", "layers"}, std::pair{"product", "algorithm"}}) {
    if (job.document.find(section, key) != nullptr) return job.document.origin(section, key);
  }
  return job.document.origin("product");
}

/// Collective. The plan under a cap of `memory_bytes` (0 for none), if there is one.
std::optional<matmul::Plan> plan_within(const Run& run, const ProductStatement& statement, Allocation allocation,
                                        Index memory_bytes) {
  matmul::Options options = statement.options;
  options.memory_bytes = memory_bytes;
  std::optional<matmul::Plan> plan;
  run.context.collectively([&] {
    try {
      plan = matmul::plan(statement.problem, matmul::machine_like_this(allocation.ranks, allocation.threads), options);
    } catch (const InputError& error) {
      if (memory_bytes == 0) io::refuse(origin_of_choice(run.job), error.what());
    }
  });
  return plan;
}

/// Collective. The plan within the budget, or a refusal that says what would fit.
matmul::Plan plan_product(const Run& run, const ProductStatement& statement, Allocation allocation,
                          const MemoryBudget& budget) {
  if (auto plan = plan_within(run, statement, allocation, budget.bytes())) return std::move(*plan);
  matmul::Plan ample = plan_within(run, statement, allocation, 0).value();
  Index needed = ample.choice.memory_bytes;
  for (const matmul::Choice& other : ample.alternatives) needed = std::min(needed, other.memory_bytes);
  const matmul::Problem& problem = statement.problem;
  budget.require(needed, "m x n x k", {problem.m, problem.n, problem.k}, [](const std::vector<Index>& size) {
    return 1.0 * size[0] * size[1] + 1.0 * size[2] * (size[0] + size[1]);
  });
  return ample;
}

void conjugate(const auto& entries) {
  for_each_point(entries.box, [&](const Point& entry) { entries[entry] = std::conj(entries[entry]); });
}

/// What the rest of a run needs of its matrices, whatever their type.
class Matrices {
 public:
  virtual ~Matrices() = default;
  // All but `output` are collective.
  virtual void load(const matmul::Plan& plan) = 0;
  virtual matmul::Report multiply(matmul::Multiplier& multiplier) = 0;
  [[nodiscard]] virtual io::Results norms() const = 0;
  [[nodiscard]] virtual io::ProductOutput output() const = 0;
  [[nodiscard]] virtual Index entry_bytes() const = 0;
  [[nodiscard]] virtual double operations_a_term() const = 0;
};

template <class T>
class MatricesOf final : public Matrices {
 public:
  MatricesOf(const Context& context, const io::MatmulJob& work, const ProductStatement& statement)
      : context_(context), work_(work), statement_(statement) {}

  void load(const matmul::Plan& plan) override {
    context_.collectively([&] {
      a_ = Array<T>(context_, plan.a);
      if (statement_.b) b_ = Array<T>(context_, plan.b);
      c_ = Array<T>(context_, plan.c);
    });
    statement_.a.fill(a_.ref());
    if (statement_.b) statement_.b->fill(b_.ref());
    if (!statement_.c) return;
    statement_.c->fill(work_.c->transpose ? c_.ref().transposed() : c_.ref());
    if constexpr (io::kIsComplex<T>) {
      if (work_.c->conjugate) conjugate(c_.owned());
    }
  }

  matmul::Report multiply(matmul::Multiplier& multiplier) override {
    const matmul::Problem& problem = statement_.problem;
    return multiplier.multiply(matmul::Product<T>{.a = a_.cref(),
                                                  .b = b().cref(),
                                                  .c = c_.ref(),
                                                  .alpha = static_cast<T>(work_.alpha),
                                                  .beta = static_cast<T>(work_.beta),
                                                  .op_a = problem.op_a,
                                                  .op_b = problem.op_b,
                                                  .b_is_a = problem.b_is_a});
  }

  [[nodiscard]] io::Results norms() const override {
    return {{"trace", matmul::trace(context_, c_.cref())}, {"frobenius", matmul::frobenius(context_, c_.cref())}};
  }

  [[nodiscard]] io::ProductOutput output() const override {
    if (!work_.write_operands) return {{"C", c_.cref()}};
    return {{"C", c_.cref()}, {"A", a_.cref()}, {"B", b().cref()}};
  }

  [[nodiscard]] Index entry_bytes() const override { return sizeof(T); }
  [[nodiscard]] double operations_a_term() const override { return io::kIsComplex<T> ? 8 : 2; }

 private:
  [[nodiscard]] const Array<T>& b() const { return statement_.b ? b_ : a_; }

  const Context& context_;
  const io::MatmulJob& work_;
  const ProductStatement& statement_;
  Array<T> a_;
  Array<T> b_;
  Array<T> c_;
};

std::unique_ptr<Matrices> matrices_for(const Context& context, const io::MatmulJob& work,
                                       const ProductStatement& statement) {
  switch (statement.problem.type) {
    case matmul::Type::kFloat32:
      return std::make_unique<MatricesOf<float>>(context, work, statement);
    case matmul::Type::kFloat64:
      return std::make_unique<MatricesOf<double>>(context, work, statement);
    case matmul::Type::kComplex64:
      return std::make_unique<MatricesOf<std::complex<float>>>(context, work, statement);
    case matmul::Type::kComplex128:
      return std::make_unique<MatricesOf<std::complex<double>>>(context, work, statement);
    case matmul::Type::kInt64:
      break;
  }
  return std::make_unique<MatricesOf<Index>>(context, work, statement);
}

class ProductRun {
 public:
  ProductRun(const Run& run, const io::MatmulJob& work) : run_(run), work_(work) {}

  RunSummary carry_out() {
    run_.stage("reading and generating the matrices", summary_.seconds.input, [&] { load(); });
    multiply();
    run_.stage("computing the results", summary_.seconds.check, [&] { evaluate(); });
    if (files_ && summary_.code == ExitCode::kDone) {
      run_.stage("writing the output", summary_.seconds.output, [&] { write(); });
    }
    describe();
    return std::move(summary_);
  }

 private:
  void load() {
    const Context& context = run_.context;
    ProductStatement& statement = statement_.emplace(context, run_.job);
    const MemoryBudget budget = MemoryBudget::of_run(context, run_.job);
    statement.options.memory_bytes = budget.bytes();
    const matmul::Plan plan = plan_product(run_, statement, {context.ranks(), context.threads()}, budget);
    predicted_seconds_ = plan.choice.seconds;
    matrices_ = matrices_for(context, work_, statement);
    if (!run_.invocation.no_output) {
      const auto [m, n, k] = std::tuple(statement.problem.m, statement.problem.n, statement.problem.k);
      const Index entries = m * n + (work_.write_operands ? m * k + k * n : 0);
      files_ = run_.claim_output(io::OutputKind::kProduct, entries * matrices_->entry_bytes(), statement.files());
    }
    matrices_->load(plan);
  }

  /// The multiplier ends here, so that its work space is free for the output.
  void multiply() {
    const Context& context = run_.context;
    run_.console.set_status("multiplying", predicted_seconds_);
    matmul::Multiplier multiplier(context, statement_->options);
    try {
      report_ = matrices_->multiply(multiplier);
    } catch (const InputError& error) {
      if (!error.on_every_rank()) throw;
      context.collectively([&] { io::refuse(run_.job.document.origin("product", "type"), error.what()); });
    }
    summary_.seconds.solve = context.max(report_.seconds);
    summary_.seconds.check = context.max(report_.check_seconds);
  }

  void evaluate() {
    summary_.results = matrices_->norms();
    summary_.results.emplace_back("check_error", report_.check ? report_.check->error : NAN);
    run_.job.formulas.derive(summary_.results);
    if (!report_.check || report_.check->passed()) return;
    summary_.code = ExitCode::kWrong;
    summary_.complaints.push_back(
        fmt::format("the self-check found an error of {:.3g} where at most {:.3g} is due, so C was not written",
                    report_.check->error, report_.check->tolerance));
  }

  void write() {
    summary_.files = files_->write(matrices_->output(), {run_.job.document.text(), summary_.results});
    if (run_.job.output.trace) summary_.files.push_back(files_->write_trace());
  }

  void describe() {
    const matmul::Problem& problem = statement_->problem;
    const std::string algorithm(matmul::name_of(report_.algorithm));
    const char* check = !report_.check ? "not checked" : report_.check->passed() ? "check passed" : "CHECK FAILED";
    summary_.headline = fmt::format("{}, by {} ({}): {}", statement_->headline(), algorithm, report_.arithmetic, check);
    const double terms = 1.0 * problem.m * problem.n * problem.k;
    summary_.rate = fmt::format("{:.4g} GFLOP/s, counted as for the classical product",
                                1e-9 * matrices_->operations_a_term() * terms / summary_.seconds.solve);
    summary_.usage.process_grid = as_list(report_.grid);
    summary_.usage.idle_ranks = report_.idle_ranks;
    summary_.usage.sent_bytes = report_.sent_bytes;
    summary_.details = {{"algorithm", algorithm}, {"type", statement_->type_name}, {"arithmetic", report_.arithmetic}};
  }

  const Run& run_;
  const io::MatmulJob& work_;
  std::optional<ProductStatement> statement_;
  std::unique_ptr<io::OutputFiles> files_;
  std::unique_ptr<Matrices> matrices_;
  double predicted_seconds_ = 0;
  matmul::Report report_;
  RunSummary summary_;
};

}  // namespace

RunSummary run_job(const Run& run, const io::MatmulJob& work) { return ProductRun(run, work).carry_out(); }

PlanSummary plan_job(const Run& run, const io::MatmulJob& /*work*/, Allocation allocation) {
  const ProductStatement statement(run.context, run.job);
  const matmul::Plan plan =
      plan_product(run, statement, allocation, MemoryBudget::of_plan(run.context, run.job, allocation.ranks));
  const matmul::Choice& choice = plan.choice;
  const std::string algorithm(matmul::name_of(choice.algorithm));

  PlanSummary summary;
  summary.headline = fmt::format("{}, by {}", statement.headline(), algorithm);
  summary.usage.process_grid = as_list(choice.grid);
  summary.usage.idle_ranks = plan.idle_ranks;
  summary.usage.memory_bytes = choice.memory_bytes;
  summary.usage.sent_bytes = choice.sent_bytes;
  summary.lines = {{"traffic", fmt::format("{} a rank; the lower bound for any schedule is {}",
                                           format_bytes(choice.sent_bytes), format_bytes(plan.lower_bound_bytes))},
                   {"time", "about " + format_duration(choice.seconds) + " for the product"}};
  summary.details = {{"algorithm", algorithm},
                     {"type", statement.type_name},
                     {"predicted_seconds", choice.seconds},
                     {"lower_bound_bytes", plan.lower_bound_bytes}};
  for (const auto& [other, grid, memory_bytes, sent_bytes, seconds] : plan.alternatives) {
    summary.lines.emplace_back(
        "or", fmt::format("{:<7} on {:<18} memory {:<9} traffic {:<9} time {}", matmul::name_of(other),
                          format_shape(as_list(grid)), format_bytes(memory_bytes), format_bytes(sent_bytes),
                          format_duration(seconds)));
    summary.alternatives.push_back({{"algorithm", std::string(matmul::name_of(other))},
                                    {"process_grid", as_list(grid)},
                                    {"memory_bytes", memory_bytes},
                                    {"sent_bytes", sent_bytes},
                                    {"predicted_seconds", seconds}});
  }
  return summary;
}

}  // namespace halotile::app
