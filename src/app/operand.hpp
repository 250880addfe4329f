// A matrix of a job, before it has entries: its shape and type, and the way to read or generate it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "halotile/array.hpp"
#include "io/arrays/array_file.hpp"
#include "io/job/job.hpp"

namespace halotile::app {

class Operand {
 public:
  /// Collective. `number` is 0, 1 or 2 for A, B or C, and gives each its own random values. Not for `same_as`.
  Operand(const Context& context, const io::MatmulJob::Operand& written, int number);

  /// As stored: columns, rows, 1.
  [[nodiscard]] Point shape() const;
  [[nodiscard]] io::NumberType type() const;
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] const std::string& origin() const { return written_->origin; }

  /// Collective. `into` has the stored shape and a block layout. An entry that T cannot hold is refused.
  template <class T>
  void fill(const ArrayRef<T>& into) const;

 private:
  const Context* context_;
  const io::MatmulJob::Operand* written_;
  int number_;
  std::optional<io::ArrayFile> file_;
};

/// The product's type: the job's, or for "auto" the one that NumPy would promote the operands to, with int64 for all
/// integers and nothing narrower than float32. Throws InputError if it cannot hold an operand or a scalar.
std::string product_type(const io::Job& job, const std::vector<const Operand*>& operands);

}  // namespace halotile::app
