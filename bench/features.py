"""Where the time of a whole Laplace job goes, feature by feature, small and large."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from harness import Bench, Layout, Row, Table, Timing

SIZES = {"small": (200, 200), "2-D": (2000, 2000), "3-D": (160, 160, 160)}
PHASES = ("input", "solve", "check", "output")

WALLS = "[boundary.all]\nvalue = 0\n"
DRIVEN = "[boundary.xmin]\nvalue = 1\n[boundary.xmax]\nvalue = 0\n"
PLAIN = "[equation]\nsource = 1\n" + WALLS
# {r2} is the squared distance from the middle.
FEATURES = {
    "one material": PLAIN,
    "periodic axis": "periodic = x\n" + PLAIN,
    "convection": "[equation]\nsource = 1\n[boundary.all]\ntransfer = 2 + x\nambient = y\n",
    "varying conductivity": "[equation]\nconductivity = 1 + x * y + {r2}\n" + DRIVEN,
    "field from a file": "[field.k]\nfile = {field}\n[equation]\nconductivity = k\n" + DRIVEN,
    "round electrode": WALLS + "[region.core]\nwhere = {r2} < 0.09\nvalue = 1\n",
    "thin electrode": WALLS + "[region.foil]\nwhere = {r2} == 0.09\nvalue = 1\n",
    "round fluid": WALLS + "[region.air]\nwhere = {r2} < 0.09\ntransfer = 5\nambient = 1\n",
    "floating piece": "[equation]\nsource = x^2 + {r2} - {mean}\n",
    "flux output": PLAIN + "[output]\nfields = u, flux, conductivity\n",
    "50 flows, 1000 probes": DRIVEN + "{pins}[probe]\n{probes}",
}


def grain_field(bench: Bench, cells: tuple[int, ...]) -> str:
    """Grains of 8 cells a side, whose conductivities span a factor of 10."""
    file = bench.scratch / f"grains{cells[0]}.npy"
    if not file.exists():
        field = 10 ** np.random.default_rng(1).random([count // 8 for count in cells])
        for axis in range(field.ndim):
            field = np.repeat(field, 8, axis)
        np.save(file, field)
    return file.name


def job_text(bench: Bench, feature: str, cells: tuple[int, ...]) -> str:
    axes = "xyz"[:len(cells)]
    random = np.random.default_rng(2)
    corners = random.uniform(0.1, 0.85, (50, len(axes)))
    body = FEATURES[feature].format(
        r2="(" + " + ".join(f"({axis} - 0.5)^2" for axis in axes) + ")",
        mean=1 / 3 + len(axes) / 12,
        field=grain_field(bench, cells) if "{field}" in FEATURES[feature] else "",
        pins="".join(f"[region.pin{i}]\nbox = {', '.join(f'{c}, {c + 0.02}' for c in corner)}\nvalue = {i / 50}\n"
                     for i, corner in enumerate(corners)),
        probes="".join(f"p{i} = {', '.join(map(str, random.random(len(axes))))}\n" for i in range(1000)))
    return f"[job]\nkind = laplace\n[grid]\ncells = {', '.join(map(str, cells))}\n{body}"


def tables(bench: Bench) -> Iterator[Table]:
    def row(name: str, feature: str, cells: tuple[int, ...]) -> Row:
        def solving(layout: Layout) -> Timing:
            return bench.job(job_text(bench, feature, cells), layout, "--output.file=features.h5", output=True)

        def whole(layout: Layout) -> Timing:
            run = solving(layout)
            seconds = [run.values["seconds"][phase] for phase in PHASES]
            return replace(run, seconds=sum(seconds), note=" + ".join(f"{1000 * phase:.0f}" for phase in seconds))

        return Row(name, whole, solving)

    rows = [row(f"{feature}, {size}", feature, cells) for size, cells in SIZES.items() for feature in FEATURES]
    rows.append(row("one material, 34 x 200000", "one material", (34, 200_000)))
    yield Table("Whole jobs against their solve alone; the notes give input + solve + check + output in ms", rows)
