"""Strong and weak scaling. The peer is perfect scaling from one core, so the ratio is the parallel efficiency."""

from collections.abc import Callable, Iterator

from harness import Bench, Layout, Row, Table, Timing

PLATE = "[job]\nkind = laplace\n[boundary.all]\nvalue = 0\n[boundary.xmin]\nvalue = 1\n"


def jacobi(size: int) -> str:
    return (f"{PLATE}[grid]\ncells = 4000, {4000 * size}\ny = 0, {size}\n[equation]\ninitial = 0.5\n"
            "[solver]\nmethod = jacobi\nstop = count\nmax_iterations = 200\n")


def multigrid(size: int) -> str:
    return f"{PLATE}[grid]\ncells = 160, 160, {160 * size}\nz = 0, {size}\n[solver]\nstop = residual\n"


def matmul(size: int) -> str:
    n = round(2500 * size**(1 / 3))
    return "[job]\nkind = matmul\n" + "".join(f"[{name}]\nshape = {n}, {n}\nvalues = random\n" for name in "ab")


# Each job's work is in proportion to its size.
JOBS = {"Jacobi": jacobi, "multigrid": multigrid, "product": matmul}


def core_counts(most: int) -> list[int]:
    return [2**power for power in range(1, most.bit_length()) if 2**power < most] + [most]


def tables(bench: Bench) -> Iterator[Table]:
    def row(name: str, job: Callable[[int], str], cores: int, size: int, size_on_one_core: int) -> Row:
        def perfect(_: Layout) -> Timing:
            alone = bench.job(job(size_on_one_core), Layout(1, 1))
            return Timing(alone.seconds * size / size_on_one_core / cores)

        return Row(f"{name}, {cores} cores", lambda layout: bench.job(job(size), layout), perfect, cores=cores)

    cases = [(name, job, cores) for name, job in JOBS.items() for cores in core_counts(bench.cores)]
    yield Table("Strong scaling: parallel efficiency on a fixed job",
                [row(name, job, cores, 2, 2) for name, job, cores in cases])
    yield Table("Weak scaling: parallel efficiency on a job that grows with the cores",
                [row(name, job, cores, cores, 1) for name, job, cores in cases])
