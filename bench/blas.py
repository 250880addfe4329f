"""Which kernels the BLAS peers run. A library that is older than the processor falls back to slow ones by itself."""

from pathlib import Path

from harness import Bench, Layout

# By the processor's flag. BLIS takes its architectures by number: 0 is skx, 3 haswell.
KERNELS = {
    "openblas": {"avx2": {"OPENBLAS_CORETYPE": "Haswell"}, "avx512bw": {"OPENBLAS_CORETYPE": "SkylakeX"}},
    "blis": {"avx2": {"BLIS_ARCH_TYPE": "3"}, "avx512bw": {"BLIS_ARCH_TYPE": "0"}},
}


def best_kernels(bench: Bench, library: str) -> dict[str, str]:
    """The environment in which the library multiplies fastest: its own choice, or one that the processor can run."""
    flags = Path("/proc/cpuinfo").read_text().split()
    choices: list[dict[str, str]] = [{}, *(env for flag, env in KERNELS[library].items() if flag in flags)]
    return min(choices, key=lambda env: bench.program(f"{library}_gemm", Layout(1, 1), "d", "NN", 500, 500, 500,
                                                      env=env).seconds)
