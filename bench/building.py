"""Building a Laplace problem against solving it, for the jobs of configs/ scaled up."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from harness import ROOT, Bench, Layout, Row, Table, Timing
from PIL import Image

CELLS = {
    "cube_hot_face": "200,200,200",
    "nafems_t4": "1800,3000",
    "roof_thermal_bridge": "7000,665",
    "round_coax": "2201,2201",
    "siam_rectangle": "7000,700",
    "square_torsion": "2200,2200",
}
NODES = 3e6  # about, for the jobs whose size is that of a field


def enlarged_field(bench: Bench, job: str) -> str:
    """The override that gives the job a copy of its field, with each cell cut into many."""
    data = ROOT / "configs" / "data"
    if job == "voxel_sample":
        name, field = "pore", np.load(data / "pores.npy")
    else:
        name, field = "drawing", np.asarray(Image.open(data / "stripline.png").convert("RGB")) @ [65536, 256, 1]
        field = field[::-1]
    factor = round((NODES / field.size) ** (1 / field.ndim))
    for axis in range(field.ndim):
        field = np.repeat(field, factor, axis)
    file = bench.scratch / f"{job}.npy"
    np.save(file, field)
    return f"--field.{name}.file={file}"


def tables(bench: Bench) -> Iterator[Table]:
    def row(job: str) -> Row:
        # The expected values are those of the job's own grid.
        text = (ROOT / "configs" / f"{job}.ini").read_text().partition("[expect]")[0]

        def solving(layout: Layout) -> Timing:
            size = f"--grid.cells={CELLS[job]}" if job in CELLS else enlarged_field(bench, job)
            return bench.job(text, layout, size)

        def building(layout: Layout) -> Timing:
            run = solving(layout)
            return replace(run, seconds=run.values["seconds"]["input"])

        return Row(job, building, solving, target=1)

    yield Table("Reading and building a problem, against solving it",
                [row(job) for job in [*CELLS, "stripline_image", "voxel_sample"]])
