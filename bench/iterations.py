"""Prints the table of docs/multigrid.md: iterations on hard problems, at two sizes in 2-D and in 3-D.

usage: iterations.py PROGRAM
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import numpy.typing as npt

Field = npt.NDArray[np.float64]
SIZES = [(2, 160), (2, 1600), (3, 16), (3, 160)]
ACROSS = "[boundary.xmin]\nvalue = 1\n[boundary.xmax]\nvalue = 0\n"


def grains(dimensions: int, cells: int, size: int) -> Field:
    """Uniform random numbers, one for each cube of `size` cells."""
    field = np.random.default_rng(1).random([-(-cells // size)] * dimensions)
    for axis in range(dimensions):
        field = np.repeat(field, size, axis).take(np.arange(cells), axis)
    return field


def layers(dimensions: int, cells: int) -> Field:
    return np.broadcast_to(np.where(np.arange(cells) % 2, 1e6, 1.0), [cells] * dimensions)


def node(name: str, dimensions: int, at: float, value: int) -> str:
    return f"[region.{name}]\nbox = {', '.join([str(at)] * 2 * dimensions)}\nvalue = {value}\n"


# The shares of grains and pores are near those at which they start to connect, where problems are hardest.
MATERIALS: dict[str, Callable[[int, int], Field]] = {
    "grains, contrast 1e6": lambda d, n: np.where(grains(d, n, 3) < (0.4 if d == 2 else 0.1), 1e6, 1.0),
    "grains, any conductivity from 1 to 1e6": lambda d, n: 10**(6 * grains(d, n, 3)),
    "single cells, contrast 1e6": lambda d, n: np.where(grains(d, n, 1) < (0.3 if d == 2 else 0.08), 1e6, 1.0),
    "pores, with dead ends and pockets": lambda d, n: np.where(grains(d, n, 2) < (0.45 if d == 2 else 0.15), 1.0, 0.0),
    "one-cell layers, contrast 1e6": layers,
}
PLAIN: dict[str, Callable[[int], str]] = {
    "one material, one hot face": lambda d: "[boundary.all]\nvalue = 0\n[boundary.ymin]\nvalue = 1\n",
    "cell aspect 100": lambda d: "x = 0, 100\n[boundary.all]\nvalue = 0\n[boundary.ymin]\nvalue = 1\n",
    "all faces insulated": lambda d: "[equation]\nsource = x - 0.5 + cos(pi*x) * cos(3*pi*y)\n",
    "one-node electrodes": lambda d: node("a", d, 0.25, 1) + node("b", d, 0.625, 0),
}


def iterations(program: str, folder: Path, dimensions: int, cells: int, name: str) -> int:
    job = f"[job]\nkind = laplace\n[grid]\ncells = {', '.join([str(cells)] * dimensions)}\n"
    if name in PLAIN:
        job += PLAIN[name](dimensions)
    else:
        np.save(folder / "k.npy", MATERIALS[name](dimensions, cells))
        job += "[field.k]\nfile = k.npy\n[equation]\nconductivity = k\n" + ACROSS
    (folder / "job.ini").write_text(job)
    command = [program, "run", str(folder / "job.ini"), "--json", "--no-output", "--quiet"]
    return int(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["results"]["iterations"])


def main(program: str) -> None:
    print("| problem | " + " | ".join(f"{cells}^{dimensions}" for dimensions, cells in SIZES) + " |")
    print("| --- |" + " ---: |" * len(SIZES))
    with tempfile.TemporaryDirectory() as folder:
        for name in [*PLAIN, *MATERIALS]:
            counts = [iterations(program, Path(folder), dimensions, cells, name) for dimensions, cells in SIZES]
            print(f"| {name} | " + " | ".join(map(str, counts)) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
