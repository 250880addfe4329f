// psgemm_, pdgemm_, pcgemm_ and pzgemm_. Any call that halotile cannot take, or would not speed up, goes on to the
// routine of the same name in the next library; so invalid arguments get PBLAS's own report.

#include <dlfcn.h>

#include <algorithm>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>

#include "halotile/error.hpp"
#include "solvers/scalapack/blacs.hpp"
#include "solvers/scalapack/call.hpp"
#include "solvers/scalapack/grid_state.hpp"

namespace halotile::scalapack {
namespace {

constexpr double kDefaultForwardBelow = 1e6;
// With two sides shorter than this, moving the entries is the whole cost, and PBLAS moves no more than it must.
constexpr double kShortSide = 128;
// Callers size their matrices to fill the memory, so the work space must not grow with them.
constexpr Index kPieceBytesAProcess = Index{256} << 20;

double read_forward_below() {
  const char* text = std::getenv("HALOTILE_FORWARD_BELOW");
  if (text == nullptr || *text == '\0') return kDefaultForwardBelow;
  char* end = nullptr;
  const double value = std::strtod(text, &end);
  if (*end != '\0' || !(value >= 0)) {
    throw InputError("HALOTILE_FORWARD_BELOW must be a number from 0 up, such as 1e6, not '" + std::string(text) + "'");
  }
  return value;
}

bool is_worth_taking(double m, double n, double k, int processes) {
  static const double forward_below = read_forward_below();
  const double middle = std::clamp(m, std::min(n, k), std::max(n, k));
  return forward_below == 0 || (m * n * k >= forward_below * processes && middle >= kShortSide);
}

bool is_verbose() {
  static const char* const setting = std::getenv("HALOTILE_VERBOSE");
  return setting != nullptr && std::string_view(setting) == "1";
}

void report(const char* routine, const Call& call, bool computed) {
  if (!is_verbose() || call.c.matrix.rows.mine != 0 || call.c.matrix.columns.mine != 0) return;
  std::fprintf(stderr, "halotile: %s %d x %d x %d %s\n", routine, static_cast<int>(call.m), static_cast<int>(call.n),
               static_cast<int>(call.k), computed ? "computed" : "forwarded");
}

// Collective over the grid. False, with nothing done, if some process gave too short a leading dimension.
template <class T>
bool compute(const Call& call, T alpha, const T* a, const T* b, T beta, T* c) {
  auto& [context, multiplier] = GridState::of(call.c.matrix.blacs_context);
  const bool valid =
      call.a.matrix.leading_is_valid() && call.b.matrix.leading_is_valid() && call.c.matrix.leading_is_valid();
  if (context.any(!valid)) return false;
  for (const Piece& piece : call.pieces(call.processes() * kPieceBytesAProcess / Index{sizeof(T)})) {
    multiplier.multiply(matmul::Product<T>{.a = call.a.part(context, a, piece.m, piece.k),
                                           .b = call.b.part(context, b, piece.k, piece.n),
                                           .c = call.c.part(context, c, piece.m, piece.n),
                                           .alpha = alpha,
                                           .beta = piece.k.begin == 0 ? beta : T{1},
                                           .op_a = call.a.op,
                                           .op_b = call.b.op});
  }
  return true;
}

template <class T>
void gemm(const char* routine, const char* transa, const char* transb, const int* m, const int* n, const int* k,
          const T* alpha, const T* a, const int* ia, const int* ja, const int* desca, const T* b, const int* ib,
          const int* jb, const int* descb, const T* beta, T* c, const int* ic, const int* jc, const int* descc) try {
  // A tiny call takes so little time that even reading its descriptors would show.
  const auto call =
      is_worth_taking(*m, *n, *k, 1) || is_verbose()
          ? Call::read(*m, *n, *k, {*transa, *ia, *ja, desca}, {*transb, *ib, *jb, descb}, {'N', *ic, *jc, descc})
          : std::nullopt;
  if (call) {
    const bool computed =
        *alpha != T{0} && is_worth_taking(*m, *n, *k, call->processes()) && compute(*call, *alpha, a, b, *beta, c);
    report(routine, *call, computed);
    if (computed) return;
  }
  const auto forward = [&](auto... arguments) {
    static const auto next = reinterpret_cast<void (*)(decltype(arguments)...)>(dlsym(RTLD_NEXT, routine));
    if (next == nullptr) throw RunError("ScaLAPACK's own routine is missing; name halotile before it when linking");
    next(arguments...);
  };
  forward(transa, transb, m, n, k, alpha, a, ia, ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc);
} catch (const std::exception& error) {
  // PBLAS routines have no way to return an error: they print it and abort the job.
  std::fprintf(stderr, "halotile: %s: %s\n", routine, error.what());
  constexpr int kFailed = 1;
  blacs_abort_(&desca[1], &kFailed);
}

}  // namespace
}  // namespace halotile::scalapack

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define HALOTILE_EXPORT_GEMM(name, T)                                                                                 \
  extern "C" [[gnu::visibility("default")]] void name(                                                                \
      const char* transa, const char* transb, const int* m, const int* n, const int* k, const T* alpha, const T* a,   \
      const int* ia, const int* ja, const int* desca, const T* b, const int* ib, const int* jb, const int* descb,     \
      const T* beta, T* c, const int* ic, const int* jc, const int* descc) {                                          \
    halotile::scalapack::gemm(#name, transa, transb, m, n, k, alpha, a, ia, ja, desca, b, ib, jb, descb, beta, c, ic, \
                              jc, descc);                                                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

HALOTILE_EXPORT_GEMM(psgemm_, float)
HALOTILE_EXPORT_GEMM(pdgemm_, double)
HALOTILE_EXPORT_GEMM(pcgemm_, std::complex<float>)
HALOTILE_EXPORT_GEMM(pzgemm_, std::complex<double>)
