// One threaded BLAS call, without communication: gemm, gemv where M or N is 1, or syrk with the word "syrk".
// The matrices lie in huge pages, as halotile's do.

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "bench/matmul_work.hpp"

extern "C" {
using Gemm = void(const char*, const char*, const int*, const int*, const int*, const void*, const void*, const int*,
                  const void*, const int*, const void*, void*, const int*);
Gemm sgemm_, dgemm_, cgemm_, zgemm_;
using Syrk = void(const char*, const char*, const int*, const int*, const void*, const void*, const int*, const void*,
                  void*, const int*);
Syrk ssyrk_, dsyrk_;
void dgemv_(const char*, const int*, const int*, const void*, const void*, const int*, const void*, const int*,
            const void*, void*, const int*);
}

namespace {

template <class T>
auto matrix(std::size_t entries) {
  constexpr std::size_t kPage = 2 << 20;
  const std::size_t bytes = (entries * sizeof(T) / kPage + 1) * kPage;
  std::unique_ptr<T[], decltype(&std::free)> data(static_cast<T*>(std::aligned_alloc(kPage, bytes)), std::free);
  madvise(data.get(), bytes, MADV_HUGEPAGE);
#pragma omp parallel for
  for (std::size_t i = 0; i < entries; ++i) data[i] = bench::entry<T>(i);
  return data;
}

// BLAS stores by columns, so it is given the transposed product.
template <class T>
double seconds(const bench::Work& work, Gemm* gemm, Syrk* syrk) {
  const int m = work.m;
  const int n = work.n;
  const int k = work.k;
  const bool use_syrk = work.has("syrk");
  const auto a = matrix<T>(1ULL * m * k);
  const auto b = matrix<T>(use_syrk ? 0 : 1ULL * k * n);
  const auto c = matrix<T>(1ULL * m * n);
  const int lda = work.ops[0] == 'N' ? k : m;
  const int ldb = work.ops[1] == 'N' ? n : k;
  const int step = 1;
  const T one = 1;
  const T zero = 0;
  const auto call = [&] {
    if (use_syrk) {
      syrk("U", work.ops[0] == 'N' ? "T" : "N", &m, &k, &one, a.get(), &lda, &zero, c.get(), &m);
    } else if (work.type == 'd' && work.ops == "NN" && n == 1) {
      dgemv_("T", &k, &m, &one, a.get(), &k, b.get(), &step, &zero, c.get(), &step);
    } else if (work.type == 'd' && work.ops == "NN" && m == 1) {
      dgemv_("N", &n, &k, &one, b.get(), &n, a.get(), &step, &zero, c.get(), &step);
    } else {
      gemm(&work.ops[1], work.ops.data(), &n, &m, &k, &one, b.get(), &ldb, a.get(), &lda, &zero, c.get(), &n);
    }
  };
  return work.seconds(call, [] {});
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Work work(argc, argv);
  std::printf("seconds=%.9f\n", work.type == 's'   ? seconds<float>(work, sgemm_, ssyrk_)
                                : work.type == 'd' ? seconds<double>(work, dgemm_, dsyrk_)
                                : work.type == 'c' ? seconds<std::complex<float>>(work, cgemm_, nullptr)
                                                   : seconds<std::complex<double>>(work, zgemm_, nullptr));
}
