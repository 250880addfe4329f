"""Writing a grid beside a plain write, and reading each format beside the Python library that users read it with."""

import math
import os
import subprocess
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from harness import ROOT, Bench, Layout, Row, RunFailed, Table, Timing

# Debian's Python modules belong to Debian's own interpreter, which need not be the first on the PATH.
PYTHON = "/usr/bin/python3"


@cache
def python_peer(action: str, name: str, path: Path, side: int) -> Timing:
    command = [PYTHON, str(ROOT / "bench/peers/python_files.py"), action, name, str(path), str(side)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise RunFailed(result.stderr)
    return Timing(float(result.stdout))


def write_plainly(path: Path, size: int) -> Timing:
    block = os.urandom(4 << 20)
    start = time.perf_counter()
    with open(path, "wb", buffering=0) as file:
        for done in range(0, size, len(block)):
            file.write(block[:size - done])
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    path.unlink()
    return Timing(seconds)


def output_row(bench: Bench, name: str, nodes: tuple[int, ...], compress: int = 0) -> Row:
    job = (f"[job]\nkind = laplace\n[grid]\ncells = {', '.join(str(n - 1) for n in nodes)}\n"
           "[equation]\ninitial = x * (1 - x) * y / 3\n[boundary.all]\nvalue = 0\n"
           "[solver]\nmethod = jacobi\nstop = count\nmax_iterations = 1\n")
    path = bench.scratch / "grid.h5"
    peer_path = bench.scratch / "peer"

    def ours(layout: Layout) -> Timing:
        timing = bench.job(job, layout, f"--output.file={path}", f"--output.compress={compress}", phase="output",
                           output=True)
        path.unlink(missing_ok=True)
        return timing

    if compress:
        return Row(name, ours, lambda _: python_peer("compress", "-", peer_path, nodes[0]))
    return Row(name, ours, lambda _: write_plainly(peer_path, 8 * math.prod(nodes)), target=0.8)


def input_row(bench: Bench, name: str, suffix: str, side: int = 4000) -> Row:
    path = bench.scratch / f"{''.join(filter(str.isalnum, name))}.{suffix}"
    job = f"[job]\nkind = matmul\n[a]\nfile = {path}\n[b]\nshape = {side}, 1\nvalues = 1\n"

    def ours(layout: Layout) -> Timing:
        python_peer("save", name, path, side)
        return bench.job(job, layout, phase="input", repeats=2)

    def peer(_: Layout) -> Timing:
        python_peer("save", name, path, side)
        return python_peer("load", name, path, side)

    return Row(f"read {name}, {side}^2", ours, peer)


def tables(bench: Bench) -> Iterator[Table]:
    yield Table("Output, figure included, against writing and syncing as many bytes (compressed: against h5py)", [
        output_row(bench, "output 1 GiB, 11586^2", (11586, 11586)),
        output_row(bench, "output 1 GiB, 512^3", (512, 512, 512)),
        output_row(bench, "output compressed, 4000^2", (4000, 4000), compress=1),
    ])
    yield Table("Reading a matrix from the page cache, against NumPy, h5py, netCDF4, SciPy or Pillow", [
        input_row(bench, "npy", "npy"),
        input_row(bench, "npy, Fortran order", "npy"),
        input_row(bench, "HDF5", "h5"),
        input_row(bench, "HDF5, gzip", "h5"),
        input_row(bench, "netCDF-4, packed", "nc"),
        input_row(bench, "MATLAB", "mat"),
        input_row(bench, "Matrix Market array", "mtx", side=1500),
        input_row(bench, "Matrix Market coordinate", "mtx", side=1500),
        input_row(bench, "Matrix Market coordinate, shuffled", "mtx", side=1500),
        input_row(bench, "PNG", "png"),
    ])
