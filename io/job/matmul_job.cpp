#include "io/job/kinds.hpp"
#include "io/job/text.hpp"

namespace halotile::io {
namespace {

decltype(MatmulJob::Operand::source) read_matrix(const Settings& section, const Scope& scope) {
  switch (section.one_of({{"file", "dataset"}, {"shape", "values", "imag", "seed"}, {"same_as"}},
                         "a matrix takes either file, or shape and values, or (in [b]) same_as = a")) {
    case 0:
      return read_array_reference(section);
    case 1: {
      const std::vector<std::int64_t> shape = read_shape(section["shape"], 2, 2, "rows, columns");
      return MatmulJob::Generated{shape[0], shape[1], section["values"].expression(scope),
                                  section.expression_if_given("imag", scope), section["seed"].count(0)};
    }
    default:
      static_cast<void>(section["same_as"].keyword());  // Refuses anything but A.
      return MatmulJob::SameAsA{};
  }
}

MatmulJob::Operand read_operand(const Source& source, const std::string& name) {
  const Settings section(source, name);
  const Scope scope{source.constants.constants, {"i", "j", "random"}};
  return {read_matrix(section, scope), section["transpose"].flag(), section["conjugate"].flag(), section.origin()};
}

std::optional<MatmulJob::Operand> read_c(const Source& source, const Value& beta) {
  const bool needed = beta.number() != 0;
  if (source.document.find("c") == nullptr) {
    if (needed) refuse(beta.origin(), "beta is not 0, so the job needs a [c] section with the matrix that it scales");
    return std::nullopt;
  }
  MatmulJob::Operand c = read_operand(source, "c");
  return needed ? std::optional(std::move(c)) : std::nullopt;
}

}  // namespace

MatmulJob read_matmul(const Source& source) {
  const Settings product(source, "product");
  return {.a = read_operand(source, "a"),
          .b = read_operand(source, "b"),
          .c = read_c(source, product["beta"]),
          .alpha = product["alpha"].number(),
          .beta = product["beta"].number(),
          .type = product["type"].keyword(),
          .algorithm = product["algorithm"].keyword(),
          .layers = read_small_count(product, "layers"),
          .fast = product["fast"].flag(),
          .check = product["check"].flag(),
          .write_operands = Settings(source, "output")["operands"].flag()};
}

std::set<std::string> result_names(const MatmulJob& /*job*/) { return {"trace", "frobenius", "check_error"}; }

}  // namespace halotile::io
