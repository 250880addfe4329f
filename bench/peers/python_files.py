"""The Python libraries that users read and write arrays with. Prints the seconds that the work took.

usage: python_files.py save|load FORMAT PATH SIDE    a random square matrix
       python_files.py compress - PATH SIDE          a smooth field, with h5py
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import scipy.io
import scipy.sparse
from PIL import Image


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


def save_dense(path: Path, matrix: Any) -> None:
    header = f"%%MatrixMarket matrix array real general\n{len(matrix)} {len(matrix)}"
    np.savetxt(path, matrix, "%.16e", delimiter="\n", header=header, comments="")


def save_sparse(path: Path, matrix: Any) -> None:
    scipy.io.mmwrite(path, scipy.sparse.coo_matrix(matrix * (matrix < 0.3)), symmetry="general")


def save_shuffled(path: Path, matrix: Any) -> None:
    entries = scipy.sparse.coo_matrix(matrix * (matrix < 0.3))
    order = np.random.default_rng(2).permutation(entries.nnz)
    shuffled = scipy.sparse.coo_matrix((entries.data[order], (entries.row[order], entries.col[order])), entries.shape)
    scipy.io.mmwrite(path, shuffled, symmetry="general")


def load_sparse(path: Path) -> object:
    return scipy.io.mmread(path).toarray()


def load_hdf5(path: Path) -> object:
    with h5py.File(path) as file:
        return file["m"][...]


def load_netcdf(path: Path) -> object:
    with netCDF4.Dataset(path) as file:
        return file["m"][...]


FORMATS: dict[str, tuple[Callable[[Path, Any], object], Callable[[Path], object]]] = {
    "npy": (np.save, np.load),
    "npy, Fortran order": (lambda path, m: np.save(path, m.T), lambda path: np.ascontiguousarray(np.load(path))),
    "HDF5": (save_hdf5, load_hdf5),
    "HDF5, gzip": (lambda path, m: save_hdf5(path, m, compression=1, shuffle=True), load_hdf5),
    "netCDF-4, packed": (save_netcdf, load_netcdf),
    "MATLAB": (save_matlab, load_hdf5),
    "Matrix Market array": (save_dense, scipy.io.mmread),
    "Matrix Market coordinate": (save_sparse, load_sparse),
    "Matrix Market coordinate, shuffled": (save_shuffled, load_sparse),
    "PNG": (lambda path, m: Image.fromarray(np.uint8(4 * m)).save(path, compress_level=1),
            lambda path: np.asarray(Image.open(path), float)),
}


def main(action: str, name: str, path: Path, side: int) -> None:
    x = np.linspace(0, 1, side)
    field = np.outer(x, x * (1 - x)) / 3
    start = time.perf_counter()
    if action == "save":
        FORMATS[name][0](path, np.random.default_rng(1).random((side, side)))
    elif action == "load":
        FORMATS[name][1](path)
    else:
        save_hdf5(path, field, compression=1, shuffle=True)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
