// Which of Highway's targets the kernels run on.

#include <hwy/targets.h>

#include <cctype>
#include <cstdint>

#include "halotile/machine.hpp"
#include "src/comm/machine.hpp"

namespace halotile {
namespace {

std::int64_t runnable_targets() {
  // Highway takes Neon to be missing on a CPU without AES, which no kernel uses.
  static const std::int64_t kTargets = (hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET;
  return kTargets;
}

// Highway gives better targets lower bits.
std::int64_t best_of(std::int64_t targets) { return targets & -targets; }

std::string name_of(std::int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_EMU128) return "scalar";
  std::string name = hwy::TargetName(target);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name;
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (std::int64_t rest = runnable_targets(); rest != 0; rest &= rest - 1) names.push_back(name_of(best_of(rest)));
  return names;
}

std::string select_simd(MPI_Comm comm, const std::string& name) {
  std::int64_t rest = runnable_targets();
  MPI_Allreduce(MPI_IN_PLACE, &rest, 1, MPI_INT64_T, MPI_BAND, comm);
  while (rest != 0 && !name.empty() && name_of(best_of(rest)) != name) rest &= rest - 1;
  if (rest == 0) return {};
  hwy::DisableTargets(~best_of(rest));
  hwy::GetChosenTarget().Update(best_of(rest));
  return name_of(best_of(rest));
}

}  // namespace halotile
