// The public entry: checks a product, plans it if it is new, chooses its arithmetic, and runs it.
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "halotile/error.hpp"
#include "halotile/matmul.hpp"
#include "solvers/matmul/local/passes.hpp"
#include "solvers/matmul/run/engine.hpp"
#include "solvers/matmul/run/local_view.hpp"
#include "solvers/matmul/self_check.hpp"

namespace halotile::matmul {
namespace {

// Collective. Ranks on unlike processors must agree on the sizes of the panels that they exchange.
Machine common_machine(const Context& context) {
  Machine machine = machine_like_this(context.ranks(), context.threads());
  std::array sizes{machine.caches.l1_bytes, machine.caches.l2_bytes, machine.caches.l3_bytes};
  all_reduce<Index>(context, sizes, MPI_MIN);
  machine.caches = {sizes[0], sizes[1], sizes[2]};
  return machine;
}

template <class T>
const ArrayRef<const T>& stored_b(const Product<T>& product) {
  return product.b_is_a ? product.a : product.b;
}

template <class T>
Problem problem_of(const Product<T>& product) {
  const Layout& a = product.a.layout;
  return {product.c.layout.rows(),
          product.c.layout.columns(),
          product.op_a.transpose ? a.rows() : a.columns(),
          kTypeOf<T>,
          product.op_a,
          product.op_b,
          product.b_is_a,
          product.beta != T{}};
}

Layout transposed_if(bool transpose, const Layout& layout) { return transpose ? layout.transposed() : layout; }

// `matrix` itself, or its transpose, which is then kept in `holder`.
template <class T>
const ArrayRef<T>& transposed_if(bool transpose, const ArrayRef<T>& matrix, std::optional<ArrayRef<T>>& holder) {
  return transpose ? holder.emplace(matrix.transposed()) : matrix;
}

void require_matching(const Layouts& layouts, int ranks) {
  const auto& [a, b, c] = layouts;
  const auto shape = [](const Layout& layout) {
    return std::to_string(layout.rows()) + " x " + std::to_string(layout.columns());
  };
  for (const Layout* layout : {&a, &b, &c}) {
    if (layout->shape()[2] != 1 || layout->grid()[2] != 1) throw InputError("a matrix has two axes, not three");
    layout->require_within(ranks);
  }
  if (a.columns() != b.rows() || a.rows() != c.rows() || b.columns() != c.columns()) {
    throw InputError("the shapes do not match: op(A) is " + shape(a) + ", op(B) is " + shape(b) + " and C is " +
                     shape(c));
  }
}

// Collective. The largest magnitudes in A, B and, if asked, C.
template <class T>
auto largest_entries(const Context& context, const Operands<T>& operands, bool b_is_a, bool with_c) {
  const auto timer = context.time("scan");
  const auto largest = [&](bool wanted, const ArrayRef<const T>& matrix) {
    return wanted ? largest_entry(context, local_view(matrix)) : 0;
  };
  const bool with_product = operands.alpha != T{};
  std::array most{largest(with_product, operands.a), largest(with_product && !b_is_a, operands.b),
                  largest(with_c, operands.c)};
  all_reduce<Wrapping<RealOf<T>>>(context, most, MPI_MAX);
  if (b_is_a) most[1] = most[0];
  return most;
}

// The product of the factors, or 2^63 if it is more.
std::uint64_t capped_product(std::initializer_list<std::uint64_t> factors) {
  constexpr std::uint64_t kCap = std::uint64_t{1} << 63;
  std::uint64_t product = 1;
  for (const std::uint64_t factor : factors) product = factor > 0 && product > kCap / factor ? kCap : product * factor;
  return product;
}

// How a product is computed.
struct Approach {
  bool has_terms = true;  // else it only scales C
  Method method{};
  double largest_term = 0;  // if errors are bounded only by norm
};

// Collective.
Approach approach_for(const Context& context, const Engine& engine, const Operands<std::int64_t>& operands) {
  const Problem& problem = engine.model().problem;
  const auto [a, b, c] = largest_entries(context, operands, problem.b_is_a, problem.reads_c);
  const auto size = [](std::int64_t value) { return value < 0 ? -static_cast<std::uint64_t>(value) : value; };
  const std::uint64_t from_product = capped_product({size(operands.alpha), size(problem.k), a, b});
  const std::uint64_t from_c = capped_product({size(operands.beta), c});
  if (from_product >= (std::uint64_t{1} << 63) - from_c) {
    const std::string message = "the exact product could overflow int64: |alpha| k max|A| max|B| + |beta| max|C| = " +
                                std::to_string(size(operands.alpha)) + " * " + std::to_string(problem.k) + " * " +
                                std::to_string(a) + " * " + std::to_string(b) + " + " +
                                std::to_string(size(operands.beta)) + " * " + std::to_string(c) +
                                " reaches 2^63; choose type float64";
    context.collectively([&] { throw InputError(message); });
  }
  if (from_product == 0) return {false};
  return {true, exact_method(a, b, engine.strategy().shortcuts.strassen)};
}

// Collective.
template <class T>
Approach approach_for(const Context& context, const Engine& engine, const Operands<T>& operands) {
  const Problem& problem = engine.model().problem;
  const Shortcuts shortcuts = engine.strategy().shortcuts;
  if (operands.alpha == T{} || problem.k == 0) return {false};
  if (!shortcuts.converts && shortcuts.strassen.levels == 0) return {};

  // The shortcuts add entries that the classical sums keep apart, and so would spread an infinity or a NaN further.
  constexpr double kGrowth = 1 << 14;
  const auto [a, b, c] = largest_entries(context, operands, problem.b_is_a, false);
  const double largest_term = static_cast<double>(a) * b;
  const double largest_sum =
      largest_term * static_cast<double>(problem.k) * std::max<double>(std::abs(operands.alpha), 1);
  const double limit = std::numeric_limits<RealOf<T>>::max() / kGrowth;
  if (!(largest_sum < limit && a < limit && b < limit)) return {};
  return {true, fast_method(shortcuts, operands.conjugate_a, operands.conjugate_b),
          (kIsComplex<T> ? 4 : 1) * largest_term};
}

// A term is added in registers, then to C once for each chunk and each step, then over the layers.
Index summation_depth(const Engine& engine) {
  const Strategy& strategy = engine.strategy();
  const Index k = strategy.block.k;
  const Index chunk = chunk_depth(engine.model().machine, lane_bytes(engine.model().problem.type));
  const Index panels = std::min<Index>(k, strategy.grid.rows * strategy.grid.columns);
  constexpr Index kForScalars = 8;
  return std::min(k, chunk + ceil_div(k, chunk) + ceil_div(k, strategy.step_depth) + panels) + strategy.grid.layers +
         kForScalars;
}

}  // namespace

struct Multiplier::State {
  const Context& context;
  Options options;
  Machine machine;
  Engine engine;

  // What the engine is prepared for.
  std::optional<Problem> problem{};
  Layouts stored{};
  // The engine writes C by rows, so for a C that is stored by columns it computes C^T = op(B)^T op(A)^T.
  bool flipped = false;

  // Collective.
  template <class T>
  void prepare_for(const Product<T>& product) {
    const Problem asked = problem_of(product);
    const Layout& b = stored_b(product).layout;
    if (problem == asked && stored.a == product.a.layout && stored.b == b && stored.c == product.c.layout) return;
    problem.reset();
    stored = {product.a.layout, b, product.c.layout};
    const bool by_columns = product.c.strides[0] != 1 && product.c.layout.box(context.rank()).volume() > 0;
    prepare(asked, context.any(by_columns), [&] {
      static_cast<void>(std::tuple(local_view(product.a), local_view(stored_b(product)), local_view(product.c)));
    });
  }

  void prepare(const Problem& asked, bool flip, const std::function<void()>& check_storage) {
    const auto timer = context.time("plan");
    Model model{asked, machine, options};
    Blueprint blueprint;
    context.collectively([&] {
      Layouts given{transposed_if(asked.op_a.transpose, stored.a), transposed_if(asked.op_b.transpose, stored.b),
                    stored.c};
      require_matching(given, context.ranks());
      check_storage();
      if (flip) {
        given = {given.b.transposed(), given.a.transposed(), given.c.transposed()};
        std::swap(model.problem.m, model.problem.n);
        // The 1D algorithm keeps its one column of ranks, which then splits the columns of C.
        if (options.grid && options.algorithm != Algorithm::k1d)
          std::swap(model.options.grid->rows, model.options.grid->columns);
      }
      blueprint = plan_for(model, given);
    });
    engine.prepare(model, std::move(blueprint));
    problem = asked;
    flipped = flip;
  }

  // Collective.
  template <class T>
  Report run(const Operands<T>& operands, double start) {
    const Profile& profile = context.profile();
    const Strategy& strategy = engine.strategy();
    const Approach approach = approach_for(context, engine, operands);
    Report report{strategy.algorithm, strategy.grid, context.ranks() - static_cast<int>(strategy.grid.ranks()),
                  describe(approach.method, machine, kTypeOf<T>, strategy.step())};
    if (flipped) std::swap(report.grid.rows, report.grid.columns);
    if (strategy.halves) report.arithmetic += ", one triangle";

    std::optional<SelfCheck<T>> check;
    if (options.check) {
      const auto timer = context.time("check");
      check.emplace(context, operands, Rounding{summation_depth(engine), approach.largest_term});
      context.barrier();  // so that no rank's product includes waiting for another's check
      report.check_seconds += timer.seconds();
    }
    const Index sent_before = profile.sent_bytes();
    if (approach.has_terms && operands.c.layout.rows() > 0 && operands.c.layout.columns() > 0) {
      engine.run(operands, approach.method);
    } else {
      scale({&context, &machine, context.threads()}, local_view(operands.c), operands.beta);
    }
    report.sent_bytes = profile.sent_bytes() - sent_before;
    report.seconds = profile.now() - start - report.check_seconds;
    if (check) {
      const auto timer = context.time("check");
      report.check = check->verdict(operands.c);
      report.check_seconds += timer.seconds();
    }
    return report;
  }
};

Multiplier::Multiplier(const Context& context, const Options& options)
    : Multiplier(context, options, common_machine(context)) {}

Multiplier::Multiplier(const Context& context, const Options& options, const Machine& machine)
    : state_(new State{context, options, machine, Engine(context)}) {
  state_->machine.ranks = context.ranks();
  state_->machine.threads = context.threads();
  state_->machine.tile_bytes = kernels().tile_bytes;
}

Multiplier::~Multiplier() = default;

Plan Multiplier::plan(const Problem& problem) const { return matmul::plan(problem, state_->machine, state_->options); }

template <class T>
Report Multiplier::multiply(const Product<T>& product) {
  const double start = state_->context.profile().now();
  state_->prepare_for(product);
  const bool flipped = state_->flipped;
  std::array<std::optional<ArrayRef<const T>>, 2> transposes;
  std::optional<ArrayRef<T>> c_transposed;
  const auto& a = transposed_if(product.op_a.transpose != flipped, product.a, transposes[0]);
  const auto& b = transposed_if(product.op_b.transpose != flipped, stored_b(product), transposes[1]);
  const auto& c = transposed_if(flipped, product.c, c_transposed);
  const bool conjugate_a = product.op_a.conjugate;
  const bool conjugate_b = product.op_b.conjugate;
  return state_->run(flipped ? Operands<T>{b, a, c, product.alpha, product.beta, conjugate_b, conjugate_a}
                             : Operands<T>{a, b, c, product.alpha, product.beta, conjugate_a, conjugate_b},
                     start);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): T is a type
#define HALOTILE_INSTANTIATE_MULTIPLIER(T) template Report Multiplier::multiply(const Product<T>&);
HALOTILE_FOR_EACH_ENTRY_TYPE(HALOTILE_INSTANTIATE_MULTIPLIER)

}  // namespace halotile::matmul
