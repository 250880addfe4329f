#!/usr/bin/python3
"""Writes the data files that the jobs in configs/ read, into the folder given or else beside this script."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image


def random_numbers(seed: int) -> np.random.RandomState:
    """NumPy keeps this generator's stream the same in every version."""
    return np.random.RandomState(seed)


def write_stripline(path: Path) -> None:
    """Ground planes 200 pixels apart, and a strip 200 wide and one thick about midway between them."""
    image = Image.new("RGB", (1000, 220), "black")
    image.paste("lightgrey", (0, 10, 1000, 210))
    image.paste("red", (400, 110, 600, 111))
    image.save(path, optimize=True)


def write_pores(path: Path) -> None:
    """A cube of overlapping spherical grains; about a third of it is pore."""
    side, grains, radius = 32, 260, 4.0
    voxels = np.moveaxis(np.indices((side,) * 3), 0, -1) + 0.5
    pore = np.ones((side,) * 3, dtype=np.uint8)
    for centre in random_numbers(1).uniform(-radius, side + radius, (grains, 3)):
        pore[np.linalg.norm(voxels - centre, axis=-1) < radius] = 0
    np.save(path, pore)


def write_genotypes(path: Path) -> None:
    """60 unrelated individuals and 500 markers."""
    random = random_numbers(2)
    frequencies = random.uniform(0.05, 0.5, 500)
    np.save(path, random.binomial(2, frequencies, (60, 500)).astype(np.int8))


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    write_stripline(folder / "stripline.png")
    write_pores(folder / "pores.npy")
    write_genotypes(folder / "genotypes.npy")


if __name__ == "__main__":
    main()
