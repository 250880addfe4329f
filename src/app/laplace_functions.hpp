#pragma once

#include <memory>

#include "io/job/expression.hpp"
#include "src/app/laplace_fields.hpp"

namespace halotile::app {

class Workspaces;

/// Turns a job's expressions of position into the library's functions, which they and the fields must outlive.
class ExpressionFunctions {
 public:
  ExpressionFunctions(const Fields& fields, int threads);

  [[nodiscard]] laplace::Function operator()(const io::Expression& expression) const;

 private:
  const Fields* fields_;
  std::shared_ptr<Workspaces> workspaces_;
};

}  // namespace halotile::app
