#include "src/app/matmul_problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/job/limits.hpp"
#include "io/job/text.hpp"
#include "src/app/units.hpp"

namespace halotile::app {
namespace {

struct MatrixSize {
  Index rows;
  Index columns;

  [[nodiscard]] std::string text() const { return format_shape({rows, columns}); }
};

MatrixSize size_as_used(const Operand& operand, const io::MatmulJob::Operand& written) {
  const Point shape = operand.shape();
  return written.transpose ? MatrixSize{shape[0], shape[1]} : MatrixSize{shape[1], shape[0]};
}

matmul::Problem product_problem(const ProductStatement& statement, const io::MatmulJob& work) {
  using enum matmul::Type;
  static const std::map<std::string, matmul::Type> kTypes{{"float32", kFloat32},
                                                          {"float64", kFloat64},
                                                          {"complex64", kComplex64},
                                                          {"complex128", kComplex128},
                                                          {"int64", kInt64}};
  const MatrixSize a = size_as_used(statement.a, work.a);
  const MatrixSize b = size_as_used(statement.b_as_stored(), work.b);
  if (a.columns != b.rows) {
    const char* advice = a.columns == b.columns ? "; changing transpose in [b] would do that"
                         : a.rows == b.rows     ? "; changing transpose in [a] would do that"
                                                : "";
    io::refuse(work.b.origin, fmt::format("op(A) is {} and op(B) is {}, but op(B) must have {}{}", a.text(), b.text(),
                                          count_of(a.columns, "row"), advice));
  }
  if (b.columns > 0 && a.rows > io::kMaxEntries / b.columns) {
    io::refuse(work.b.origin, fmt::format("C would be {}, which is over the limit of 2^52 entries",
                                          format_shape({a.rows, b.columns})));
  }
  if (statement.c) {
    const MatrixSize c = size_as_used(*statement.c, *work.c);
    if (c.rows != a.rows || c.columns != b.columns) {
      io::refuse(work.c->origin,
                 fmt::format("C is {}, but the product is {}", c.text(), format_shape({a.rows, b.columns})));
    }
  }
  return {.m = a.rows,
          .n = b.columns,
          .k = a.columns,
          .type = kTypes.at(statement.type_name),
          .op_a = {work.a.transpose, work.a.conjugate},
          .op_b = {work.b.transpose, work.b.conjugate},
          .b_is_a = !statement.b,
          .reads_c = statement.c.has_value()};
}

matmul::Options product_options(const io::Job::Parallel& parallel, const io::MatmulJob& work) {
  using matmul::Algorithm;
  static const std::map<std::string, Algorithm> kAlgorithms{
      {"auto", Algorithm::kAuto}, {"cannon", Algorithm::kCannon}, {"2.5d", Algorithm::k25d},
      {"3d", Algorithm::k3d},     {"summa", Algorithm::kSumma},   {"1d", Algorithm::k1d}};
  static const std::map<std::string, ReduceMode> kReductions{
      {"auto", ReduceMode::kAuto}, {"mpi", ReduceMode::kMpi}, {"tree", ReduceMode::kTree}};
  static const std::map<std::string, AllToAll> kRoutes{{"auto", AllToAll::kAuto},
                                                       {"direct", AllToAll::kDirect},
                                                       {"mesh", AllToAll::kMesh},
                                                       {"hypercube", AllToAll::kHypercube}};

  matmul::Options options{.algorithm = kAlgorithms.at(work.algorithm),
                          .layers = work.layers.value_or(0),
                          .memory_bytes = parallel.memory.value_or(0),
                          .fast = work.fast,
                          .check = work.check,
                          .reduce = {kReductions.at(parallel.reduce), parallel.tree_arity},
                          .all_to_all = kRoutes.at(parallel.alltoall)};
  const std::vector<int>& grid = parallel.grid;
  if (!grid.empty()) options.grid = {grid[0], grid[1], grid.size() > 2 ? grid[2] : work.layers.value_or(1)};
  return options;
}

std::vector<const Operand*> operands_of(const ProductStatement& statement) {
  std::vector<const Operand*> operands{&statement.a};
  if (statement.b) operands.push_back(&*statement.b);
  if (statement.c) operands.push_back(&*statement.c);
  return operands;
}

}  // namespace

ProductStatement::ProductStatement(const Context& context, const io::Job& job)
    : a(context, std::get<io::MatmulJob>(job.work).a, 0) {
  const auto& work = std::get<io::MatmulJob>(job.work);
  if (!std::holds_alternative<io::MatmulJob::SameAsA>(work.b.source)) b.emplace(context, work.b, 1);
  if (work.c) c.emplace(context, *work.c, 2);
  context.collectively([&] {
    type_name = product_type(job, operands_of(*this));
    problem = product_problem(*this, work);
    options = product_options(job.parallel, work);
  });
}

std::vector<std::filesystem::path> ProductStatement::files() const {
  std::vector<std::filesystem::path> files;
  for (const Operand* operand : operands_of(*this)) std::ranges::copy(operand->files(), std::back_inserter(files));
  return files;
}

std::string ProductStatement::headline() const {
  return fmt::format("Product of {} and {} in {}", format_shape({problem.m, problem.k}),
                     format_shape({problem.k, problem.n}), type_name);
}

}  // namespace halotile::app
