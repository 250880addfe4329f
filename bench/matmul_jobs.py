"""Whole product jobs: all that surrounds the multiply, against the multiply."""

from collections.abc import Iterator

import numpy as np
from harness import Bench, Layout, Row, Table, Timing

AROUND = ("input", "check", "output")


def generated(m: int, n: int, k: int, values: str = "random", product: str = "") -> str:
    return (f"[a]\nshape = {m}, {k}\nvalues = {values}\n[b]\nshape = {k}, {n}\nvalues = {values}\n"
            f"[product]\n{product}\n")


def stored(bench: Bench, side: int) -> str:
    file = bench.scratch / f"operand{side}.npy"
    if not file.exists():
        np.save(file, np.random.default_rng(0).random((side, side)))
    return f"[a]\nfile = {file}\n[b]\nfile = {file}\ntranspose = true\n"


def tables(bench: Bench) -> Iterator[Table]:
    jobs = {
        "float64 4000^3, generated": lambda: generated(4000, 4000, 4000),
        "float64 4000^3, from npy": lambda: stored(bench, 4000),
        "float32 4000^3, generated": lambda: generated(4000, 4000, 4000, product="type = float32"),
        "int64 4000^3, generated": lambda: generated(4000, 4000, 4000, "floor(100 * random)", "type = int64"),
        "float64 512, 512, 150000, generated": lambda: generated(512, 512, 150000),
    }

    def row(name: str) -> Row:
        def best_seconds(layout: Layout) -> dict[str, float]:
            """Each phase's best of three runs, since fresh memory and the disk vary by more than the work takes."""
            runs = [bench.job("[job]\nkind = matmul\n" + jobs[name](), layout, phase=phase, output=True)
                    for phase in AROUND]
            return {phase: min(run.values["seconds"][phase] for run in runs) for phase in ("solve", *AROUND)}

        def the_rest(layout: Layout) -> Timing:
            seconds = best_seconds(layout)
            return Timing(sum(seconds[phase] for phase in AROUND),
                          note=", ".join(f"{phase} {seconds[phase]:.3f}" for phase in AROUND))

        return Row(name, the_rest, lambda layout: Timing(best_seconds(layout)["solve"]), target=1)

    yield Table("A product's input, self-check and output together, against its multiply", [row(name) for name in jobs])
