// States a job's product in the library's terms.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "halotile/matmul_plan.hpp"
#include "io/job/job.hpp"
#include "src/app/operand.hpp"

namespace halotile::app {

/// Everything about a product that is known before a matrix is allocated.
struct ProductStatement {
  /// Collective. Reads the files' headers. Throws InputError on every rank if the shapes or types do not go together.
  ProductStatement(const Context& context, const io::Job& job);

  [[nodiscard]] const Operand& b_as_stored() const { return b ? *b : a; }
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] std::string headline() const;

  Operand a;
  std::optional<Operand> b;  ///< None if it is A.
  std::optional<Operand> c;  ///< None if it is not read.
  std::string type_name;
  matmul::Problem problem;
  matmul::Options options;  ///< With parallel.memory as their cap.
};

}  // namespace halotile::app
