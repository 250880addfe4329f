// Chooses how a distributed product runs, and predicts its cost. Nothing here calls MPI or allocates a matrix.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "halotile/box.hpp"
#include "halotile/collectives.hpp"
#include "halotile/layout.hpp"
#include "halotile/machine.hpp"

namespace halotile::matmul {

enum class Type { kFloat32, kFloat64, kComplex64, kComplex128, kInt64 };

template <class T>
inline constexpr Type kTypeOf = std::is_same_v<T, float>                  ? Type::kFloat32
                                : std::is_same_v<T, double>               ? Type::kFloat64
                                : std::is_same_v<T, std::complex<float>>  ? Type::kComplex64
                                : std::is_same_v<T, std::complex<double>> ? Type::kComplex128
                                                                          : Type::kInt64;

enum class Algorithm {
  kAuto,
  kCannon,  ///< a skew, then shifts round a periodic grid
  k25d,     ///< Cannon in each of several layers, on its share of k, then a sum over the layers
  k3d,      ///< one broadcast, one multiply, one sum over the layers
  kSumma,   ///< broadcasts along the grid's rows and columns, a panel at a time
  k1d,      ///< rows of A, with all of B on every rank
};

/// As job files spell it.
[[nodiscard]] std::string_view name_of(Algorithm algorithm);

/// Ranks along m, n and k.
struct Grid {
  int rows = 1;
  int columns = 1;
  int layers = 1;

  [[nodiscard]] constexpr Index ranks() const { return Index{rows} * columns * layers; }
  friend constexpr bool operator==(const Grid&, const Grid&) = default;
};

/// What is done to an operand as it is stored.
struct Op {
  bool transpose = false;
  bool conjugate = false;

  friend constexpr bool operator==(const Op&, const Op&) = default;
};

/// C = alpha op(A) op(B) + beta C, where op(A) is m x k and op(B) is k x n.
struct Problem {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Type type = Type::kFloat64;
  Op op_a{};
  Op op_b{};
  bool b_is_a = false;   ///< B is A as stored. If just one of them is transposed, only half of C is computed.
  bool reads_c = false;  ///< beta is not 0

  friend constexpr bool operator==(const Problem&, const Problem&) = default;
};

struct Options {
  Algorithm algorithm = Algorithm::kAuto;
  std::optional<Grid> grid{};
  int layers = 0;          ///< 0: the planner's choice
  Index memory_bytes = 0;  ///< the most that a rank may hold, its shares of A, B and C included; 0: no cap
  bool fast = false;       ///< allows Strassen's and the 3M scheme, whose errors are bounded by norm, not by entry
  bool check = false;      ///< tests the result on a random vector
  ReduceOptions reduce{};
  AllToAll all_to_all = AllToAll::kAuto;
};

/// What the planner knows of the hardware. The rates are nominal, not measured, so that a plan always repeats.
struct Machine {
  int ranks = 1;
  int threads = 1;  ///< a rank; it scales the predicted time but never changes the choice, nor so the result's bits
  Caches caches{};
  Index tile_bytes = 64;          ///< the width of the micro-kernel's register tile
  double flops = 45e9;            ///< float64 operations a second on one thread
  double latency_seconds = 3e-6;  ///< of a message that is long enough to wait for its receiver
  double bytes_per_second = 8e9;
  Index strassen_side = 300;  ///< the smallest product that is worth the additions of Strassen's scheme to reach
};

/// `ranks` ranks of `threads` threads on processors like this one.
[[nodiscard]] Machine machine_like_this(int ranks, int threads);

/// One way to run a product. Memory and traffic are those of the rank that has most.
struct Choice {
  Algorithm algorithm = Algorithm::kCannon;
  Grid grid{};
  Index memory_bytes = 0;
  Index sent_bytes = 0;
  double seconds = 0;
};

struct Plan {
  Choice choice;
  std::vector<Choice> alternatives;  ///< the best of each other algorithm that fits the options, fastest first
  int idle_ranks = 0;
  Index lower_bound_bytes = 0;  ///< what some rank must send or receive in a classical product, on any schedule

  /// The layouts of the operands, as stored, that cost no redistribution.
  Layout a;
  Layout b;
  Layout c;
};

/// Throws InputError if the options contradict each other or nothing fits the memory cap.
[[nodiscard]] Plan plan(const Problem& problem, const Machine& machine, const Options& options = {});

}  // namespace halotile::matmul
