"""An unchanged ScaLAPACK program, with and without libhalotile_scalapack.so preloaded."""

import math
from collections.abc import Iterator

from blas import best_kernels
from harness import Bench, Layout, Row, Table, Timing

SHAPES = [(500, 500, 500), (1000, 1000, 1000), (2048, 2048, 2048), (3000, 3000, 3000), (256, 256, 100000),
          (6000, 6000, 128), (20000, 200, 200)]
SMALL_SHAPES = [(30, 30, 30), (100, 100, 100), (200, 200, 200), (4000, 4000, 8), (4000, 4, 4000), (4, 4, 500000)]


def tables(bench: Bench) -> Iterator[Table]:
    ranks = max(bench.cores, 2)
    squarest = max(rows for rows in range(1, math.isqrt(ranks) + 1) if ranks % rows == 0)
    wide, tall = (squarest, 128), (ranks // squarest, 64)  # grid rows, block

    def row(work: str, shape: tuple[int, int, int], rows: int, block: int) -> Row:
        def run(layout: Layout, env: dict[str, str]) -> Timing:
            return bench.program("pblas_program", layout, work, rows, block, *shape,
                                 env=best_kernels(bench, "openblas") | env)

        def preloaded(layout: Layout) -> Timing:
            return run(layout, {"LD_PRELOAD": str(bench.target("solvers/scalapack/libhalotile_scalapack.so"))})

        size = f"LU of {shape[0]}^2" if work == "lu" else ", ".join(map(str, shape))
        return Row(f"{size}; grid {rows} x {ranks // rows}, block {block}", preloaded, lambda layout: run(layout, {}),
                   target=0.95, cores=ranks, ranks_only=True)

    yield Table("The drop-in against PDGEMM in the same program: square, thin and flat m, n, k",
                [row("NN", shape, *grid) for shape in SHAPES for grid in (wide, tall)], mean_target=1.15)
    yield Table("The drop-in against PDGEMM in the same program: calls with little to gain",
                [row("NN", shape, *wide) for shape in SMALL_SHAPES] + [row("lu", (4000, 4000, 4000), *wide)])
