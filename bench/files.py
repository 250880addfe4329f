"""Writing a grid beside a plain write, and reading each format beside the Python library that users read it with."""

import os
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import scipy.io
import scipy.sparse
from PIL import Image

from harness import Bench, Layout, Row, Table, Timing

SIDE = 4000
TEXT_SIDE = 1500  # SciPy takes seconds even for this


def seconds_of(work: Callable[[], object]) -> Timing:
    start = time.perf_counter()
    work()
    return Timing(time.perf_counter() - start)


def grid_job(nodes: tuple[int, ...]) -> str:
    return (f"[job]\nkind = laplace\n[grid]\ncells = {', '.join(str(n - 1) for n in nodes)}\n"
            "[equation]\ninitial = x * (1 - x) * y / 3\n[boundary.all]\nvalue = 0\n"
            "[solver]\nmethod = jacobi\nstop = count\nmax_iterations = 1\n")


def output_table(bench: Bench) -> Table:
    path = bench.scratch / "grid.h5"

    def write_plainly(size: int) -> None:
        block = os.urandom(4 << 20)
        with open(path, "wb", buffering=0) as file:
            for start in range(0, size, len(block)):
                file.write(block[:size - start])
            os.fsync(file.fileno())

    def compress_with_h5py(nodes: tuple[int, ...]) -> Timing:
        x, y = np.meshgrid(*(np.linspace(0, 1, n) for n in nodes), sparse=True)
        u = x * (1 - x) * y / 3
        with h5py.File(path, "w") as file:
            return seconds_of(lambda: file.create_dataset("u", data=u, compression=1, shuffle=True))

    def row(name: str, nodes: tuple[int, ...], compress: int = 0) -> Row:
        def ours(layout: Layout) -> Timing:
            timing = bench.job(grid_job(nodes), layout, f"--output.file={path}", f"--output.compress={compress}",
                               phase="output", output=True)
            path.unlink(missing_ok=True)
            return timing

        def peer(_: Layout) -> Timing:
            size = 8 * int(np.prod(nodes))
            timing = compress_with_h5py(nodes) if compress else seconds_of(lambda: write_plainly(size))
            path.unlink()
            return timing

        return Row(name, ours, peer, None if compress else 0.8)

    return Table("Output, figure included, against writing and syncing as many bytes (compressed: against h5py)", [
        row("output 1 GiB, 11586^2", (11586, 11586)),
        row("output 1 GiB, 512^3", (512, 512, 512)),
        row("output compressed, 4000^2", (4000, 4000), compress=1),
    ])


def save_hdf5(path: Path, matrix: Any, **options: object) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("m", data=matrix, **options)


def save_matlab(path: Path, matrix: Any) -> None:
    with h5py.File(path, "w", userblock_size=512) as file:
        dataset = file.create_dataset("m", data=matrix.T, chunks=(2, len(matrix)), compression=3)
        dataset.attrs["MATLAB_class"] = np.bytes_("double")


def save_netcdf(path: Path, matrix: Any) -> None:
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("n", len(matrix))
        variable = file.createVariable("m", "i2", ("n", "n"), fill_value=-1)
        variable.scale_factor = 1e-4
        variable[:] = matrix


def save_sparse(path: Path, matrix: Any) -> None:
    scipy.io.mmwrite(path, scipy.sparse.coo_matrix(matrix * (matrix < 0.3)), symmetry="general")


def load_hdf5(path: Path) -> object:
    with h5py.File(path) as file:
        return file["m"][...]


def load_netcdf(path: Path) -> object:
    with netCDF4.Dataset(path) as file:
        return file["m"][...]


def input_table(bench: Bench) -> Table:
    def row(name: str, suffix: str, save: Callable[[Path, Any], object], load: Callable[[Path], object]) -> Row:
        side = TEXT_SIDE if suffix == "mtx" else SIDE

        @cache
        def path() -> Path:
            file = bench.scratch / f"{name.replace(' ', '_')}.{suffix}"
            save(file, np.random.default_rng(1).random((side, side)))
            return file

        def ours(layout: Layout) -> Timing:
            job = (f"[job]\nkind = matmul\n[a]\nfile = {path()}\n[b]\nshape = {side}, 1\nvalues = 1\n"
                   "[product]\ntype = float64\n")
            return bench.job(job, layout, phase="input", repeats=2)

        peer = cache(lambda file: seconds_of(lambda: load(file)))
        return Row(f"read {name}, {side}^2", ours, lambda _: peer(path()))

    return Table("Reading a matrix from the page cache, against NumPy, h5py, netCDF4, SciPy or Pillow", [
        row("npy", "npy", np.save, np.load),
        row("npy Fortran order", "npy", lambda path, m: np.save(path, m.T), lambda p: np.ascontiguousarray(np.load(p))),
        row("HDF5", "h5", save_hdf5, load_hdf5),
        row("HDF5 gzip", "h5", lambda path, m: save_hdf5(path, m, compression=1, shuffle=True), load_hdf5),
        row("netCDF-4 packed", "nc", save_netcdf, load_netcdf),
        row("MATLAB", "mat", save_matlab, load_hdf5),
        row("Matrix Market array", "mtx", lambda path, m: np.savetxt(
            path, m.ravel(), "%.16e", header=f"%%MatrixMarket matrix array real general\n{len(m)} {len(m)}",
            comments=""), scipy.io.mmread),
        row("Matrix Market coordinate", "mtx", save_sparse, lambda path: scipy.io.mmread(path).toarray()),
        row("PNG", "png", lambda path, m: Image.fromarray(np.uint8(4 * m)).save(path, compress_level=1),
            lambda path: np.asarray(Image.open(path), float)),
    ])


def tables(bench: Bench) -> Iterator[Table]:
    yield output_table(bench)
    yield input_table(bench)
