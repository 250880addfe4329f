// Runs a blueprint: brings the operands into its distribution, walks through its schedule, sums over its layers, and
// hands the result back.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "halotile/array.hpp"
#include "solvers/matmul/local/crew.hpp"
#include "solvers/matmul/local/method.hpp"
#include "solvers/matmul/plan/planner.hpp"
#include "src/comm/mpi.hpp"

namespace halotile::matmul {

/// C = alpha A B + beta C, with the transposes applied.
template <class T>
struct Operands {
  const ArrayRef<const T>& a;
  const ArrayRef<const T>& b;
  const ArrayRef<T>& c;
  T alpha;
  T beta;
  bool conjugate_a;
  bool conjugate_b;
};

class Engine {
 public:
  explicit Engine(const Context& context) : context_(&context) {}

  /// Collective. Keeps what it can of the work space and the communicators that it has.
  void prepare(const Model& model, Blueprint blueprint);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Strategy& strategy() const { return blueprint_.strategy; }

  /// Collective. For operands in the layouts that the blueprint was made for, none of them empty.
  template <class T>
  void run(const Operands<T>& operands, const Method& method);

 private:
  // The ranks that share two of this rank's three coordinates.
  enum Line { kRow, kColumn, kLayers };

  void connect();
  [[nodiscard]] MPI_Comm line(Line which) const { return lines_[which] ? lines_[which].get() : context_->comm(); }

  template <class T>
  [[nodiscard]] Strided<const T> fetch(const ArrayRef<const T>& operand, bool moves, const Layout& layout,
                                       Room room) const;
  template <class T>
  void walk(Crew& crew, const Operands<T>& operands, std::array<Strided<const T>, 2> own, Strided<T> block,
            const Method& method, Room buffers, Room staging) const;
  template <class T>
  [[nodiscard]] Strided<T> sum_layers(Strided<T> block) const;
  template <class T>
  void hand_back(const Crew& crew, Strided<T> result, const Operands<T>& operands, Room room) const;

  const Context* context_;
  Model model_;
  Blueprint blueprint_;
  Workspace sizes_;
  std::optional<Position> position_;
  std::unique_ptr<Schedule> schedule_;
  std::array<Communicator, 3> lines_;  // none where the context's serves, or nothing is sent
  Buffer<std::byte> workspace_;
};

}  // namespace halotile::matmul
