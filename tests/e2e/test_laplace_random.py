"""Seeded random jobs against a sparse direct solve. HALOTILE_TEST_PROBLEMS asks for more of them."""

import os

import h5py
import numpy as np
import pytest
from laplace_reference import Reference, Section

AXES = "xyz"


class RandomJob:
    """One job, both as text and as the reference's sections."""

    def __init__(self, seed, folder):
        self.random = random = np.random.default_rng(seed)
        self.dimensions = dimensions = random.choice([2, 2, 3])
        self.cells = random.integers(1, 20 if dimensions == 2 else 7, dimensions)
        self.low = random.uniform(-1, 1, dimensions)
        self.high = self.low + random.uniform(0.5, 2, dimensions)
        self.periodic = random.random(dimensions) < 0.25
        self.lines = ["[job]", "kind = laplace", "[grid]", "cells = " + ", ".join(map(str, self.cells))]
        self.lines += [f"{axis} = {low}, {high}" for axis, low, high in zip(AXES, self.low, self.high)]
        if self.periodic.any():
            self.lines.append("periodic = " + ", ".join(a for a, wraps in zip(AXES, self.periodic) if wraps))

        grains = 10 ** random.uniform(-2, 2, self.cells) * (random.random(self.cells) > random.choice([0, 0.4]))
        grains.flat[0] = 1
        np.save(folder / "grains.npy", grains.T)
        self.grains = lambda position, cell: grains[cell]
        self.lines += ["[field.grains]", "file = grains.npy", "[equation]"]
        self.sections = [Section("", conductivity=self._function("conductivity", cells=True),
                                 source=self._function("source", cells=True) if grains.all() else lambda *_: 0)]
        for number in range(random.integers(1, 4)):
            self._add_boundary(f"b{number}")
        for number in range(random.integers(0, 4)):
            self._add_region(f"r{number}")

    def _function(self, key, cells=False):
        """Positive: a constant, a function of position or, where allowed, a cell field."""
        size, rate = self.random.uniform(0.5, 3, 2)
        axis = self.random.integers(self.dimensions)
        choices = [(f"{size}", lambda position, cell: size),
                   (f"{size} * exp(sin({rate} * {AXES[axis]} + x))",
                    lambda position, cell: size * np.exp(np.sin(rate * position[axis] + position[0]))),
                   ("grains", self.grains)]
        text, function = choices[self.random.integers(3 if cells else 2)]
        self.lines.append(f"{key} = {text}")
        return function

    def _cell_centre(self):
        return self.low + (self.high - self.low) * (self.random.integers(self.cells) + 0.5) / self.cells

    def _add_boundary(self, name):
        faces = [(axis, side) for axis in range(self.dimensions) for side in (0, 1)
                 if not self.periodic[axis] and self.random.random() < 0.4]
        if not faces:
            return
        self.lines += [f"[boundary.{name}]", "faces = " + ", ".join(AXES[a] + ("min", "max")[s] for a, s in faces)]
        section = Section(name, faces)
        across = (faces[0][0] + 1) % self.dimensions
        if self.random.random() < 0.4:
            limit = self._cell_centre()[across] + 1e-3
            self.lines.append(f"where = {AXES[across]} < {limit}")
            section.inside = lambda position: position[across] < limit
        for key in [["value"], ["value"], ["flux"], ["transfer", "ambient"]][self.random.integers(4)]:
            setattr(section, key, self._function(key, cells=key != "value"))
        self.sections.append(section)

    def _add_region(self, name):
        keys = [["value"], ["conductivity"], ["source"], ["transfer", "ambient"]][self.random.integers(4)]
        self.lines.append(f"[region.{name}]")
        centre = self._cell_centre()
        # Large enough to hold a node.
        radii = (self.high - self.low) / self.cells * self.random.uniform(0.9, 1.2 + self.cells / 5)
        in_fluid = "conductivity" in keys and any(s.transfer and not s.faces for s in self.sections)
        if "transfer" in keys or in_fluid or self.random.random() < 0.4:
            self.lines.append("box = " + ", ".join(f"{c - r}, {c + r}" for c, r in zip(centre, radii)))
            section = Section(name, inside=lambda position: all(abs(position - centre) <= radii))
        else:
            squares = (f"(({axis} - ({c})) / {r})^2" for axis, c, r in zip(AXES, centre, radii))
            self.lines.append(f"where = {' + '.join(squares)} < 1")
            section = Section(name, inside=lambda position: sum(((position - centre) / radii) ** 2) < 1)
        for key in keys:
            setattr(section, key, self._function(key))
        self.sections.append(section)


def solvable_job(seed, folder):
    for attempt in range(100):
        job = RandomJob([seed, attempt], folder)
        reference = Reference(job.cells, job.low, job.high, job.periodic, job.sections)
        if reference.links and not reference.unbalanced and not reference.pierced:
            return "\n".join(job.lines), reference
    raise AssertionError("no solvable job")


@pytest.mark.parametrize("seed", range(int(os.environ.get("HALOTILE_TEST_PROBLEMS", 20))))
def test_random_job_equals_the_direct_solve(halotile, seed):
    text, reference = solvable_job(seed, halotile.folder)
    results = halotile.run(text, "--output.figure=false", ranks=3 if seed % 10 == 9 else 1).results
    with h5py.File(halotile.folder / "job.h5") as output:
        u = output["u"][:]
    expected = reference.solution()
    size = np.nanmax(np.abs(expected))
    np.testing.assert_allclose(u, expected, rtol=0, atol=1e-8 * size + 1e-12, equal_nan=True)
    scale = max(size, *(abs(value or 0) for value in reference.results.values()))
    for name, value in reference.results.items():
        assert results[name] == (None if value is None else pytest.approx(value, abs=1e-6 * scale + 1e-12)), name
