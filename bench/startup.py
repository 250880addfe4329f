"""What a tiny job costs from start to end, files included, beyond an MPI program that does nothing."""

from collections.abc import Iterator
from dataclasses import replace

from harness import Bench, Layout, Row, Table, Timing

JOBS = {
    "16 x 16 grid": "[job]\nkind = laplace\n[grid]\ncells = 16, 16\n[boundary.all]\nvalue = x * y\n",
    "16 x 16 product": "[job]\nkind = matmul\n[a]\nshape = 16, 16\nvalues = random\n[b]\nsame_as = a\n",
}
REPEATS = 7


def tables(bench: Bench) -> Iterator[Table]:
    def empty(layout: Layout) -> Timing:
        return bench.whole_process(layout, bench.target("bench/empty_mpi"), repeats=REPEATS)

    def row(name: str, job: str) -> Row:
        def ours(layout: Layout) -> Timing:
            timing = bench.whole_process(layout, bench.target("halotile"), "run", bench.job_file(job), repeats=REPEATS)
            return replace(timing, note=f"{1000 * (timing.seconds - empty(layout).seconds):+.0f} ms")

        return Row(name, ours, empty)

    yield Table("A tiny job's whole process, against an empty MPI program (target: at most 50 ms more)",
                [row(name, job) for name, job in JOBS.items()])
