"""The product, communication included, beside the best threaded BLAS and ScaLAPACK's PDGEMM."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from blas import KERNELS, best_kernels
from harness import Bench, Layout, Row, Table, Timing, fastest

TYPE_NAMES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128", "i": "int64"}


@dataclass(frozen=True)
class Work:
    """The arguments that the driver and the BLAS peers share; see matmul_work.hpp."""

    m: int
    n: int
    k: int
    type: str = "d"
    ops: str = "NN"
    words: tuple[str, ...] = ()

    @property
    def arguments(self) -> tuple[object, ...]:
        return (self.type, self.ops, self.m, self.n, self.k, *self.words)

    @property
    def name(self) -> str:
        shape = f"{self.m}^3" if self.m == self.n == self.k else f"{self.m}, {self.n}, {self.k}"
        return " ".join([TYPE_NAMES[self.type], shape, *([] if self.ops == "NN" else [self.ops]), *self.words])

    @property
    def flops(self) -> float:
        """In float64 operations, of which the processor does half as many as in float32."""
        return self.m * self.n * self.k * {"s": 1, "d": 2, "c": 4, "z": 8}[self.type]


def cube(n: int, type: str = "d", ops: str = "NN", words: tuple[str, ...] = ()) -> Work:
    return Work(n, n, n, type, ops, words)


SQUARES = [cube(n) for n in (1000, 2048, 4000, 4096, 7500)]
SHAPES = [cube(n) for n in (64, 128, 250, 500)] + [Work(256, 256, 200000), Work(8000, 8000, 128)]
VECTORS = [Work(8000, 1, 8000), Work(1, 8000, 8000)]


class Rows:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench

    def ours(self, work: Work, layout: Layout) -> Timing:
        timing = self.bench.program("matmul", layout, *work.arguments)
        if layout.ranks == 1:
            return timing
        values = timing.values
        return replace(timing, note=f"{values['algorithm']} on {values['grid']}: {values['moving']:.1%} moving "
                                    f"messages, {values['waiting']:.1%} waiting for them")

    def blas(self, work: Work, layout: Layout) -> Timing:
        return fastest(*(self.bench.program(f"{library}_gemm", layout.as_threads(), *work.arguments,
                                            env=best_kernels(self.bench, library)) for library in KERNELS))

    def beside_blas(self, work: Work, target: float, peer: Work | None = None, label: str = "") -> Row:
        """Without `peer`, BLAS does the same work, and the row shows our share of the peak."""
        return Row(work.name + label, lambda layout: self.ours(work, layout),
                   lambda layout: self.blas(peer or work, layout), target, flops=0 if peer else work.flops)

    def beside_pdgemm(self, work: Work) -> Row:
        def pdgemm(layout: Layout) -> Timing:
            grids = [rows for rows in range(1, layout.ranks + 1) if layout.ranks % rows == 0]
            return fastest(*(self.bench.program("pblas_program", layout, work.ops, rows, block, work.m, work.n, work.k,
                                                env=best_kernels(self.bench, "openblas"))
                             for rows in grids for block in (64, 256)))

        return Row(work.name, lambda layout: self.ours(work, layout), pdgemm, ranks_only=True)

    def error(self, work: Work) -> Row:
        def run(label: str, words: tuple[str, ...], layout: Layout) -> Timing:
            timing = self.bench.program("matmul_error", layout, *work.arguments, *words)
            return replace(timing, note=f"{label} {timing.values['by_norm']:.1e} by norm, "
                                        f"{timing.values['by_entry']:.1e} by entry")

        return Row(work.name, lambda layout: run("fast", ("fast",), layout),
                   lambda layout: run("classical", (), layout), ranks_only=True)


def tables(bench: Bench) -> Iterator[Table]:
    rows = Rows(bench)
    yield Table("The classical product against the faster of OpenBLAS and BLIS",
                [rows.beside_blas(work, 1.0) for work in SQUARES]
                + [rows.beside_blas(cube(2000, type), 0.97) for type in "scz"]
                + [rows.beside_blas(cube(2000, "d", ops), 0.97) for ops in ("TN", "NT", "TT")]
                + [rows.beside_blas(cube(1500, "z", "CC"), 0.97)]
                + [rows.beside_blas(work, 0.95) for work in SHAPES + VECTORS])

    yield Table("The classical product against PDGEMM on its best grid and block",
                [rows.beside_pdgemm(work) for work in SQUARES[:-1] + SHAPES + VECTORS], mean_target=1.25)

    gram = cube(4000, "d", "NT", ("gram",))
    genotypes = Work(4000, 4000, 50000, "i", "NT", ("gram", "genotypes"))
    yield Table("Products that do less work, against the faster of OpenBLAS and BLIS", [
        rows.beside_blas(cube(2048, words=("fast",)), 1.0, cube(2048)),
        rows.beside_blas(cube(4000, words=("fast",)), 1.15, cube(4000)),
        rows.beside_blas(cube(7500, words=("fast",)), 1.35, cube(7500)),
        rows.beside_blas(cube(4000, "z", words=("fast",)), 1.5, cube(4000, "z")),
        rows.beside_blas(gram, 1.85, cube(4000, "d", "NT"), ", against dgemm"),
        rows.beside_blas(gram, 0.97, cube(4000, "d", "NT", ("syrk",)), ", against dsyrk"),
        rows.beside_blas(cube(7500, "i"), 2.0, cube(7500), ", against dgemm"),
        rows.beside_blas(genotypes, 3.6, replace(genotypes, type="d", words=()), ", against dgemm"),
        rows.beside_blas(genotypes, 1.0, replace(genotypes, type="s", words=("syrk",)), ", against ssyrk"),
    ])

    yield Table("The error of the fast product beside the classical one's",
                [rows.error(cube(4000)), rows.error(cube(4000, words=("scaled",)))])
