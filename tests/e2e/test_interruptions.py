"""Checkpoints, signals, --resume, jobs that are too large and ranks that fail."""

import os
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

PLATE = """
    [job]
    kind = laplace
    [grid]
    cells = 300, 200
    [equation]
    source = 1 + x
    [boundary.all]
    value = x * y
    [solver]
    method = jacobi
    stop = count
    max_iterations = 1e12
"""


def field(halotile, name="job.h5"):
    with h5py.File(halotile.folder / name) as output:
        return output["u"][...]


def wait_for_line(process, text):
    for line in process.stderr:
        if text in line:
            return line
    raise AssertionError(f"the run ended without saying {text!r}")


def start_solving(halotile, ranks):
    """Returns once the timer has written a checkpoint, so the solve is under way."""
    process = halotile.start("run", halotile.write(PLATE).name, "--json", "--checkpoint.every=0.1", ranks=ranks)
    wait_for_line(process, "saved job.checkpoint.h5")
    return process


def ranks_of(launcher):
    tasks = Path(f"/proc/{launcher.pid}/task").glob("*/children")
    return sorted(int(pid) for children in tasks for pid in children.read_text().split())


def test_a_resumed_jacobi_run_equals_a_straight_one_on_any_ranks(halotile):
    stopped = halotile.run(PLATE, "--solver.time_limit=0.2", code=3)
    assert "solver.time_limit" in stopped.error and not (halotile.folder / "job.h5").exists()
    with h5py.File(halotile.folder / "job.checkpoint.h5") as checkpoint:
        assert checkpoint.attrs["finished"] == 0
    sweeps = f"--solver.max_iterations={stopped.results['iterations'] + 37}"
    resumed = halotile.run(PLATE, sweeps, "--resume", ranks=3)
    straight = halotile.run(PLATE, sweeps, "--resume", "--output.file=straight.h5")
    assert "resuming" in resumed.stderr and "resuming" not in straight.stderr
    assert resumed.results == straight.results
    assert np.array_equal(field(halotile), field(halotile, "straight.h5"))
    assert not (halotile.folder / "job.checkpoint.h5").exists()


def test_a_run_that_resumes_under_another_rule_is_not_judged_by_the_old_one(halotile):
    job = ("[job]\nkind = laplace\n[grid]\ncells = 100, 100\n[boundary.all]\nvalue = 0\n[boundary.ymax]\nvalue = 1\n"
           "[solver]\nmethod = jacobi\n")
    halotile.run(job, "--solver.stop=change", "--solver.tolerance=1e-14", "--solver.max_iterations=34000", code=3)
    assert halotile.run(job, "--resume").results["error_estimate"] <= 1e-10


def test_multigrid_resumes_to_its_tolerance_and_no_other_run_destroys_its_checkpoint(halotile):
    job = PLATE[:PLATE.index("[solver]")]
    halotile.run(job)
    answer = field(halotile)
    assert "solver.max_iterations" in halotile.run(job, "--solver.max_iterations=2", code=3).error
    assert np.array_equal(field(halotile), answer)
    saved = (halotile.folder / "job.checkpoint.h5").read_bytes()

    assert "--resume" in halotile.run(job, code=2).error
    assert "job.checkpoint.h5" in halotile.run(job, "--resume", "--equation.source=2", code=2).error
    halotile.run(job, "--no-output")
    assert (halotile.folder / "job.checkpoint.h5").read_bytes() == saved

    assert halotile.run(job, "--resume", ranks=2).results["iterations"] > 2
    assert np.abs(field(halotile) - answer).max() < 1e-9


@pytest.mark.parametrize("stop, ranks", [(signal.SIGUSR1, 2), (signal.SIGTERM, 1), (signal.SIGINT, 1)])
def test_a_signal_saves_the_state_and_stops(halotile, stop, ranks):
    process = start_solving(halotile, ranks)
    process.send_signal(stop)
    run = halotile.finish(process, code=3)
    with h5py.File(halotile.folder / "job.checkpoint.h5") as checkpoint:
        assert checkpoint["results"].attrs["iterations"] == run.results["iterations"] > 0


def test_a_long_run_reports_progress_offers_multigrid_and_saves_on_request(halotile):
    process = halotile.start("run", halotile.write(PLATE).name, "--checkpoint.every=0")
    assert "--solver.method=multigrid would finish in" in wait_for_line(process, "Jacobi needs")
    progress = wait_for_line(process, "] sweep ")
    assert "node updates/s" in progress and progress.endswith(" left\n")
    process.send_signal(signal.SIGUSR2)
    wait_for_line(process, "saved job.checkpoint.h5")
    assert process.poll() is None


def test_a_killed_rank_ends_the_job_and_the_checkpoint_goes_on(halotile):
    process = start_solving(halotile, ranks=3)
    os.kill(ranks_of(process)[-1], signal.SIGKILL)
    assert halotile.finish(process, code=None).code != 0
    assert "resuming" in halotile.run(PLATE, "--resume", "--solver.time_limit=0", code=3).stderr


def test_one_rank_out_of_memory_ends_the_job_with_one_message(halotile):
    if b"__asan_init" in halotile.program.read_bytes():
        pytest.skip("AddressSanitizer cannot run under a memory limit")
    command = [halotile.program, "run", halotile.write(PLATE), "--grid.cells=9000,9000", "--no-output"]
    starved = ["sh", "-c", 'ulimit -d 200000; exec "$@"', "sh", *command]
    start = time.monotonic()
    run = halotile.finish(halotile.spawn([halotile.mpiexec, "-n", 1, *command, ":", "-n", 2, *starved]), code=1)
    assert "memory" in run.error and time.monotonic() - start < 60


def test_a_job_too_large_is_refused_with_a_size_that_fits(halotile):
    assert "TiB of memory a rank" in halotile.run(PLATE, "--grid.cells=2e6,2e6", code=1).error
    options = ["--parallel.memory=20 MiB", "--solver.max_iterations=1"]
    message = halotile.run(PLATE, "--grid.cells=6000,3000", *options, code=2).error
    cells = message.split("cells = ")[1].split(",")[0].replace(" x ", ",")
    assert 10 << 20 < halotile.run(PLATE, f"--grid.cells={cells}", *options).json["memory_bytes"] <= 20 << 20


def test_a_job_too_large_for_its_cgroup_is_refused(halotile):
    """A private mount stands in for the cgroup's files, of either version."""
    limit = f"cd /sys/fs/cgroup; mkdir memory; echo {64 << 20} | tee memory.max > memory/memory.limit_in_bytes"
    command = halotile.with_mounts(f'mount -t tmpfs none /sys/fs/cgroup; ({limit}); exec "$0" "$@"')
    run = halotile.finish(halotile.spawn([*command, "run", halotile.write(PLATE), "--grid.cells=6000,3000"]), code=1)
    assert "its limits leave 31.5 MiB" in run.error and "what would fit" in run.error


def test_an_mpi_without_one_sided_access_fails_only_a_job_that_asks_for_it(halotile):
    options = {"ranks": 2, "env": {"OMPI_MCA_osc": "^sm,rdma,pt2pt,ucx"}}
    assert "--mca osc" in halotile.run(PLATE, "--parallel.halo=one-sided", code=1, **options).error
    (halotile.folder / "a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 3\n2 2 4\n")
    square = "[job]\nkind = matmul\n[a]\nfile = a.mtx\n[b]\nsame_as = a\n"
    assert halotile.run(square, **options).results["trace"] == 25
