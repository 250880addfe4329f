"""Times halotile beside its peers and prints Markdown tables of ratios; above 1, halotile is faster.

Every module in this folder that defines tables(bench) contributes its tables.
"""

import argparse
import importlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Layout, Row, RunFailed, Table, Timing

COLUMNS = ["work", "peer, s", "threads, s", "ranks, s", "ratio, threads", "ratio, ranks", "target", "notes"]


def physical_cores() -> int:
    """The cores that this process may use, not counting hardware threads."""
    lines = subprocess.check_output(["lscpu", "--parse=CPU,SOCKET,CORE"], text=True).splitlines()
    cpus = [line.split(",", 1) for line in lines if not line.startswith("#")]
    return len({core for cpu, core in cpus if int(cpu) in os.sched_getaffinity(0)})


def describe_machine(bench: Bench) -> str:
    lscpu = subprocess.check_output(["lscpu"], text=True, env={**os.environ, "LC_ALL": "C"})
    model = re.search(r"Model name:\s*(.*)", lscpu)
    return (f"{model[1] if model else 'Unknown processor'}, {bench.cores} cores: "
            f"FMA peak {bench.limits['peak_gflops']:.0f} GFLOP/s, triad {bench.limits['triad_gbs']:.0f} GB/s.\n"
            f"'threads' is 1 rank x {bench.cores} threads, 'ranks' is {bench.cores} ranks x 1 thread.")


def selected_tables(bench: Bench, filters: list[str]) -> Iterator[Table]:
    """The tables, cut down to the rows whose 'module: title: row' matches every filter."""
    for file in sorted(Path(__file__).parent.glob("*.py")):
        module = importlib.import_module(file.stem)
        for table in module.tables(bench) if hasattr(module, "tables") else []:
            rows = [row for row in table.rows
                    if all(re.search(word, f"{file.stem}: {table.title}: {row.name}", re.I) for word in filters)]
            if rows:
                yield Table(table.title, rows, table.mean_target if len(rows) == len(table.rows) else None)


def print_line(cells: list[str]) -> None:
    print(f"| {cells[0]:<44} | " + " | ".join(f"{c:>{len(h)}}" for c, h in zip(cells[1:], COLUMNS[1:])) + " |",
          flush=True)


def both_columns(cells: list[str]) -> list[str]:
    """Leaves the threads' column empty where only ranks were timed."""
    return ["", *cells][-2:]


def verdict(ratios: list[float], target: float | None) -> list[str]:
    goal = "" if target is None else f"{target:g}" + ("" if min(ratios) >= target else " missed")
    return both_columns([f"{ratio:.2f}" for ratio in ratios]) + [goal]


def joined(words: list[str]) -> str:
    """One word for both layouts where they agree."""
    return " / ".join(dict.fromkeys(word for word in words if word))


def notes(bench: Bench, row: Row, ours: list[Timing], peers: list[Timing]) -> str:
    parts = [joined([timing.note for timing in ours]), joined([timing.note for timing in peers])]
    for amount, limit, name in (row.flops, "peak_gflops", "peak"), (row.traffic, "triad_gbs", "bandwidth"):
        if amount:
            shares = [f"{amount / timing.seconds / (bench.limits[limit] * 1e9):.0%}" for timing in ours]
            parts.append(f"{joined(shares)} of {name}")
    return "; ".join(part for part in parts if part)


def measure_row(bench: Bench, row: Row) -> list[float]:
    cores = row.cores or bench.cores
    layouts = [Layout(cores, 1)] if row.ranks_only else [Layout(1, cores), Layout(cores, 1)]
    pairs = [(row.peer(layout), row.ours(layout)) for layout in layouts]
    peers, ours = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    ratios = [peer.seconds / our.seconds for peer, our in pairs]
    print_line([row.name, joined([f"{peer.seconds:.3g}" for peer in peers]),
                *both_columns([f"{our.seconds:.3g}" for our in ours]),
                *verdict(ratios, row.target), notes(bench, row, ours, peers)])
    return ratios


def measure_table(bench: Bench, table: Table) -> bool:
    """Prints the table as it is measured; false if a program failed."""
    print(f"\n### {table.title}\n")
    print_line(COLUMNS)
    print_line(["---"] * len(COLUMNS))
    ratios = []
    for row in table.rows:
        try:
            ratios.append(measure_row(bench, row))
        except RunFailed as failure:
            print_line([row.name, *[""] * (len(COLUMNS) - 2), "failed"])
            print(failure, file=sys.stderr)
    complete = len(ratios) == len(table.rows)
    if complete and table.mean_target is not None:
        means = [statistics.geometric_mean(column) for column in zip(*ratios)]
        print_line(["geometric mean", "", "", "", *verdict(means, table.mean_target), ""])
    return complete


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__.splitlines()[0])
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="regular expressions that a row must all match")
    parser.add_argument("--list", action="store_true", help="name the rows without timing them")
    parser.add_argument("--cores", type=int, default=physical_cores(), help="how many to use (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=1, help="take the best of so many runs (default: 1)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if min(arguments.cores, arguments.repeats) < 1:
        parser.error("--cores and --repeats count from 1")

    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build) as scratch:
        bench = Bench(build, arguments.cores, Path(scratch), arguments.repeats)
        tables = list(selected_tables(bench, arguments.filters))
        if not tables:
            parser.error("no row matches; --list names them")
        if arguments.list:
            print("\n".join(f"{table.title}: {row.name}" for table in tables for row in table.rows))
            return 0
        complete = [measure_table(bench, table) for table in tables]
        print(f"\n{describe_machine(bench)}")
    return 0 if all(complete) else 1


if __name__ == "__main__":
    sys.exit(main())
