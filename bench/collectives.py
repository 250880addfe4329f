"""Sums, redistribution and one-sided access, beside the MPI call that a program would make by itself."""

from collections.abc import Iterator

from harness import Bench, Row, Table


def tables(bench: Bench) -> Iterator[Table]:
    def table(title: str, work: str, sizes: list[int], ways: list[str]) -> Table:
        def row(n: int, way: str) -> Row:
            return Row(f"{n}^2, {way}", lambda layout: bench.program("collectives", layout, work, n, way),
                       lambda layout: bench.program("collectives", layout, work, n, "plain"), cores=max(bench.cores, 2),
                       ranks_only=True)

        return Table(title, [row(n, way) for n in sizes for way in ways])

    yield table("The sum over layers, against MPI_Reduce_scatter", "sum", [200, 4000], ["tree", "mpi"])
    yield table("Redistribution from rows to columns, against MPI_Alltoall with a strided type", "redistribute",
                [200, 4000], ["direct", "mesh", "hypercube"])
    yield table("200,000 one-sided adds a rank at random, against MPI_Accumulate", "add", [1000, 10000], ["batched"])
