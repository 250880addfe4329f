"""What `plan` predicts for a Laplace job, against what `run` measures."""

import h5py
import numpy as np
import pytest

BOX = "[job]\nkind = laplace\n[grid]\ncells = {}\n[equation]\nsource = {}\n[boundary.all]\nvalue = 0\n"
COUNTED = ("--solver.method=jacobi", "--solver.stop=count", "--solver.max_iterations=1600")


@pytest.mark.parametrize("job, ranks, arguments", [
    (BOX.format("700, 600", "x * y"), 1, ()),
    (BOX.format("90, 80, 70", 1), 2, ()),
    (BOX.format("300, 250", 1), 3, COUNTED),
    (BOX.format("700, 600", 0) + "[region.core]\nwhere = (x - 0.4)^2 + (y - 0.45)^2 < 0.1\nvalue = 1\n", 1, ()),
], ids=["source", "3-D", "Jacobi", "curved electrode"])
def test_the_planned_memory_is_within_a_tenth(halotile, job, ranks, arguments):
    run = halotile.run(job, "--no-output", *arguments, ranks=ranks).json
    plan = halotile.plan(job, "--ranks", ranks, *arguments).json
    assert plan["process_grid"] == run["process_grid"]
    assert plan["memory_bytes"] == pytest.approx(run["memory_bytes"], rel=0.1)


@pytest.mark.parametrize("cells, arguments", [
    ("200, 150", ("--grid.periodic=y",)),
    ("70, 30, 20", ("--parallel.grid=2,2,1", "--parallel.halo_depth=2")),
])
def test_the_planned_traffic_is_within_a_twentieth(halotile, cells, arguments):
    job = BOX.format(cells, 1)
    run = halotile.run(job, "--no-output", *COUNTED, *arguments, ranks=4).json
    plan = halotile.plan(job, "--ranks", 4, *COUNTED, *arguments).json
    assert plan["sent_bytes"] * 1600 == pytest.approx(run["sent_bytes"], rel=0.05)


@pytest.mark.parametrize("grain, file", [(1, "k.npy"), (8, "k.h5")])
def test_the_planned_memory_follows_the_values_of_a_field(halotile, grain, file):
    """Under the cap, the plan tries only the middle of the grid."""
    field = np.kron((1e6 if grain == 1 else 10) ** np.random.default_rng(1).random((640 // grain, 720 // grain)),
                    np.ones((grain, grain)))
    np.save(halotile.folder / "k.npy", np.asfortranarray(field))
    with h5py.File(halotile.folder / "k.h5", "w") as stored:
        stored.create_dataset("k", data=field, chunks=(50, 70), compression="gzip")
    job = BOX.format("720, 640", 1).replace("[equation]", f"[field.k]\nfile = {file}\n[equation]\nconductivity = k")
    used = halotile.run(job, "--no-output").json["memory_bytes"]
    assert halotile.plan(job, "--parallel.memory=160 MiB").json["memory_bytes"] == pytest.approx(used, rel=0.1)
    halotile.run(job, "--no-output", f"--parallel.memory={used * 5 // 4}")
    halotile.run(job, "--no-output", f"--parallel.memory={used // 4}", code=2, ranks=2)


def test_a_vast_field_that_can_only_be_read_whole_is_planned_and_refused_unread(halotile):
    (halotile.folder / "f.mtx").write_text("%%MatrixMarket matrix coordinate real general\n1000000 1000000 1\n1 1 1\n")
    job = BOX.format("1000000, 1000000", "f").replace("[equation]", "[field.f]\nfile = f.mtx\n[equation]")
    assert halotile.plan(job, "--ranks", 1000).json["memory_bytes"] > 16e9
    assert "would fit" in halotile.run(job, "--no-output", code=1).error
