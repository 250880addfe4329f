"""What a benchmark is made of: programs to time, and tables of rows that set halotile beside a peer."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Layout:
    """How a run uses the cores."""

    ranks: int
    threads: int

    @property
    def cores(self) -> int:
        return self.ranks * self.threads

    def as_threads(self) -> "Layout":
        return Layout(1, self.cores)

    def as_ranks(self) -> "Layout":
        return Layout(self.cores, 1)


@dataclass(frozen=True)
class Timing:
    seconds: float
    values: Mapping[str, Any] = field(default_factory=dict)  # all that the program reported
    note: str = ""  # shown in the row's last column


Measure = Callable[[Layout], Timing]


@dataclass(frozen=True)
class Row:
    """One piece of work. Both measures are taken with all cores as threads, then as ranks; the ratio is peer / ours."""

    name: str
    ours: Measure
    peer: Measure
    target: float | None = None  # the least ratio that we aim for
    flops: float = 0  # of the work, to show our share of the FMA peak
    traffic: float = 0  # the bytes it must move, to show our share of the memory bandwidth
    cores: int | None = None  # default: all
    ranks_only: bool = False  # for work that one rank does not have


@dataclass(frozen=True)
class Table:
    title: str  # says what is compared with what
    rows: Sequence[Row]
    mean_target: float | None = None  # for the geometric mean of the ratios


class RunFailed(Exception):
    pass


def fastest(*timings: Timing) -> Timing:
    return min(timings, key=lambda timing: timing.seconds)


class Bench:
    """Builds and times programs. A command that was timed before is not run again, so rows can share a peer."""

    def __init__(self, build: Path, cores: int, scratch: Path, repeats: int = 1) -> None:
        self.build = build
        self.cores = cores
        self.scratch = scratch  # the programs' working directory, removed at the end
        self._repeats = repeats
        self._built: set[str] = set()
        self._timings: dict[tuple[object, ...], Timing] = {}

    def target(self, name: str) -> Path:
        """Builds a file of the build folder."""
        if name not in self._built:
            self._execute(["ninja", "-C", str(self.build), name], os.environ)
            self._built.add(name)
        return self.build / name

    def program(self, name: str, layout: Layout, *arguments: object, env: Mapping[str, str] | None = None,
                repeats: int = 1) -> Timing:
        """Runs a program of bench/meson.build, which prints 'seconds=S' and any other 'NAME=VALUE' words."""
        def read(output: str) -> Timing:
            values = {key: _number_or_text(value) for key, _, value in (w.partition("=") for w in output.split())}
            return Timing(float(values["seconds"]), values)

        return self._time([self.target(f"bench/{name}"), *arguments], layout, env or {}, repeats, read)

    def job(self, job: str | Path, layout: Layout, *options: str, phase: str = "solve", output: bool = False,
            repeats: int = 1) -> Timing:
        """Runs halotile on a job file, or on a job's text, and takes one phase's seconds from its JSON summary."""
        def read(output: str) -> Timing:
            summary = json.loads(output)
            return Timing(summary["seconds"][phase], summary)

        flags = ["--json", "--quiet"] + ([] if output else ["--no-output"])
        command = [self.target("halotile"), "run", self.job_file(job), *options, *flags]
        return self._time(command, layout, {}, repeats, read, phase)

    def whole_process(self, layout: Layout, *command: object, repeats: int = 1) -> Timing:
        """The time from starting mpiexec to its end."""
        return self._time(command, layout, {}, repeats, None)

    def job_file(self, job: str | Path) -> Path:
        if isinstance(job, Path):
            return job
        file = self.scratch / f"job{hash(job) % 10**9}.ini"
        file.write_text(job)
        return file

    @cached_property
    def limits(self) -> Mapping[str, float]:
        """The FMA peak ('peak_gflops') and the memory bandwidth ('triad_gbs') of all cores."""
        return self.program("hardware_limits", Layout(1, self.cores)).values

    def _time(self, command: Sequence[object], layout: Layout, env: Mapping[str, str], repeats: int,
              read: Callable[[str], Timing] | None, phase: str = "") -> Timing:
        placement = (["--map-by", f"slot:PE={layout.threads}"] if layout.cores <= self.cores
                     else ["--oversubscribe", "--bind-to", "none"])
        words = ["mpiexec", "-n", str(layout.ranks), *placement, *map(str, command)]
        environment = {**os.environ, "OMP_NUM_THREADS": str(layout.threads), **env}

        def once() -> Timing:
            start = time.perf_counter()
            output = self._execute(words, environment)
            return read(output) if read else Timing(time.perf_counter() - start)

        key = (*words, layout, phase, *sorted(env.items()))
        if key not in self._timings:
            self._timings[key] = fastest(*(once() for _ in range(repeats * self._repeats)))
        return self._timings[key]

    def _execute(self, words: list[str], env: Mapping[str, str]) -> str:
        result = subprocess.run(words, env=env, cwd=self.scratch, stdin=subprocess.DEVNULL, capture_output=True,
                                text=True)
        if result.returncode != 0:
            raise RunFailed(f"{' '.join(words)}: exit {result.returncode}\n{result.stdout}{result.stderr}")
        return result.stdout


def _number_or_text(word: str) -> float | str:
    try:
        return float(word)
    except ValueError:
        return word
