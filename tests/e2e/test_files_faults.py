"""Nothing is lost: what may be replaced, full disks, failed writes and kills.

HALOTILE_KILLS sets the number of kills at random moments. HALOTILE_EVERY_FAULT=1 fails or kills at every call that
changes a file, instead of a few.
"""

import contextlib
import itertools
import os
import random
import resource
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest

# u is `level` everywhere from the start, so that any state can be checked. The array spans several ranks' bands.
JOB = """
    [job]
    kind = laplace
    [constants]
    level = 1
    [grid]
    cells = 320, 320
    [equation]
    initial = level
    [boundary.all]
    value = level
    [solver]
    method = jacobi
    stop = count
    max_iterations = 1
    [result]
    height = level
"""
FILES = {"job.ini", "job.h5", "job.svg", "job.xmf"}
ENDLESS = "--solver.max_iterations=1e12"


def names(halotile):
    return {path.name for path in halotile.folder.iterdir()}


def contents(halotile):
    return {path.name: path.read_bytes() for path in halotile.folder.iterdir()}


def level_in(path):
    """Checks that the file is whole and comes from one run."""
    with h5py.File(path) as file:
        level = float(file.attrs["job"].split("level =")[1].split()[0])
        assert file.attrs["finished"] == ("checkpoint" not in path.name)
        assert np.abs(file["u"][...] - level).max() < 1e-9
        return level


def kill_with_ranks(process):
    """mpiexec puts each rank in a process group of its own."""
    ranks = subprocess.run(["ps", "-o", "pid=", "--ppid", str(process.pid)], capture_output=True).stdout.split()
    for rank in ranks:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(rank), signal.SIGKILL)
    process.kill()
    process.communicate()


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize("name", ["job.h5", "job.svg", "job.checkpoint.h5"])
def test_a_foreign_file_needs_overwrite(halotile, name):
    with h5py.File(halotile.folder / name, "w") as file:
        file["u"] = [1]
    before = (halotile.folder / name).read_bytes()
    message = halotile.run(JOB, ENDLESS, code=2).error
    assert name in message and "overwrite" in message
    assert names(halotile) == {"job.ini", name} and (halotile.folder / name).read_bytes() == before
    halotile.run(JOB, "--output.overwrite=true")
    assert level_in(halotile.folder / "job.h5") == 1


def test_an_own_output_is_replaced_under_a_reader_and_its_old_figure_goes(halotile):
    halotile.run(JOB, "--output.trace=true")
    (halotile.folder / "job.h5").chmod(0o600)
    with h5py.File(halotile.folder / "job.h5") as old:
        halotile.run(JOB, "--constants.level=2", "--output.figure=false")
        assert old["u"][5, 5] == 1
    assert level_in(halotile.folder / "job.h5") == 2
    assert (halotile.folder / "job.h5").stat().st_mode & 0o777 == 0o600
    assert names(halotile) == FILES - {"job.svg"}


def test_an_input_is_never_replaced_under_any_spelling(halotile):
    halotile.run(JOB, "--output.file=in.h5")
    folder = halotile.folder
    (folder / "soft.h5").symlink_to("in.h5")
    (folder / "here").symlink_to(".")
    os.link(folder / "in.h5", folder / "hard.h5")
    with h5py.File(folder / "outer.h5", "w") as file:
        file["u"] = h5py.ExternalLink("in.h5", "u")
    for source, output in [("in.h5", "here/./in.h5"), ("in.h5", "soft.h5"), ("soft.h5", "hard.h5"),
                           ("outer.h5", "in.h5"), ("in.h5", "job.ini")]:
        run = halotile.run(JOB, f"--field.f.file={source}", "--equation.initial=f", f"--output.file={output}",
                           "--output.overwrite=true", code=2)
        assert "is an input" in run.error
    assert level_in(folder / "in.h5") == 1


def test_a_linked_output_goes_where_the_link_points(halotile):
    (halotile.folder / "disk").mkdir()
    (halotile.folder / "job.h5").symlink_to("disk/big.h5")
    halotile.run(JOB)
    assert (halotile.folder / "job.h5").is_symlink() and level_in(halotile.folder / "disk/big.h5") == 1


@pytest.mark.parametrize("output, code", [("none/u.h5", 2), (".", 2), ("u.svg", 2), ("n" * 300, 1)])
def test_an_unwritable_output_is_found_before_the_solve(halotile, output, code):
    assert "cannot write" in halotile.run(JOB, ENDLESS, f"--output.file={output}", code=code).error
    assert names(halotile) == {"job.ini"}


def test_a_file_size_limit_is_found_before_the_solve(halotile):
    limit = 2**24
    run = halotile.run(JOB, ENDLESS, "--grid.cells=1500,1500", code=1,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "ulimit -f" in run.error


@pytest.mark.parametrize("compress", [0, 1])
def test_a_full_disk_keeps_the_earlier_output(halotile, compress):
    halotile.write(JOB)
    (halotile.folder / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=1200k none disk
        "$0" run job.ini --output.file=disk/u.h5
        mpiexec -n 3 "$0" run job.ini --output.file=disk/u.h5 --output.compress={compress} \
            "--equation.initial=sin(1e4 * x * y + 1e3 * x)"
        code=$?; cp -r disk copy; exit $code"""
    run = halotile.finish(halotile.spawn(halotile.with_mounts(script)), code=1)
    assert "No space left" in run.error
    assert level_in(halotile.folder / "copy/u.h5") == 1
    assert {path.name for path in (halotile.folder / "copy").iterdir()} == {"u.h5", "u.svg", "u.xmf"}


def runs_with_a_fault(halotile, kind, ranks, rank, calls, *arguments):
    """Yields each run in which the fault struck at one of the calls."""
    mark = halotile.folder.with_suffix(".struck")
    for call in itertools.count(1) if os.environ.get("HALOTILE_EVERY_FAULT") else calls:
        fault = {"LD_PRELOAD": halotile.program.parent / "tests/files/faults.so", "FAULT_KIND": kind,
                 "FAULT_RANK": rank, "FAULT_AT": call, "FAULT_MARK": mark,
                 "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}
        run = halotile.run(JOB, *arguments, ranks=ranks, code=None, env={k: str(v) for k, v in fault.items()})
        if not mark.exists():
            assert run.code == 0 and os.environ.get("HALOTILE_EVERY_FAULT"), "the fault never struck"
            return
        mark.rmdir()
        yield run


@pytest.mark.parametrize("kind, ranks, rank, compress, calls", [
    ("always", 1, 0, 0, [1, 9]), ("always", 3, 0, 0, [14]), ("once", 3, 2, 0, [1]), ("always", 2, 1, 1, [2])])
def test_a_failed_write_on_one_rank_changes_nothing(halotile, kind, ranks, rank, compress, calls):
    halotile.run(JOB)
    before = contents(halotile)
    for run in runs_with_a_fault(halotile, kind, ranks, rank, calls, "--constants.level=2",
                                 f"--output.compress={compress}"):
        if run.code == 0 and os.environ.get("HALOTILE_EVERY_FAULT"):  # Only a file beside the output was struck.
            assert level_in(halotile.folder / "job.h5") == 2
            halotile.run(JOB)
        else:
            assert run.code == 1 and "cannot write job.h5" in run.error
        assert contents(halotile) == before


def test_a_kill_while_writing_leaves_a_whole_output_and_nothing_piles_up(halotile):
    halotile.run(JOB)
    for run in runs_with_a_fault(halotile, "kill", 1, 0, [2, 14, 18], "--constants.level=2"):
        assert run.code == -signal.SIGKILL
        assert level_in(halotile.folder / "job.h5") in (1, 2)
        assert len({path.name.split(".")[0] for path in halotile.folder.glob(".job.halotile/part-*")}) <= 1
    halotile.run(JOB)
    assert names(halotile) == FILES


def test_kills_at_random_moments_lose_nothing(halotile):
    halotile.run(JOB)
    output, checkpoint = halotile.folder / "job.h5", halotile.folder / "job.checkpoint.h5"
    arguments = ["--checkpoint.every=0.001", "--solver.max_iterations=300", "--resume"]
    moments = random.Random(1)
    level = 1
    for kill in range(int(os.environ.get("HALOTILE_KILLS", 2))):
        earlier, had_checkpoint = level_in(output), checkpoint.exists()
        level += not had_checkpoint
        lock = halotile.folder / ".job.halotile/lock"
        lock.unlink(missing_ok=True)
        process = halotile.start("run", "job.ini", f"--constants.level={level}", *arguments, ranks=1 + kill % 2)
        while not lock.exists() and process.poll() is None:
            time.sleep(0.002)
        time.sleep(moments.uniform(0, 0.15))
        kill_with_ranks(process)
        print(f"exit {process.returncode}:", *sorted(path.name for path in halotile.folder.rglob("*")))
        assert level_in(output) in (earlier, level)
        if checkpoint.exists():
            assert level_in(checkpoint) == level
        elif had_checkpoint:
            assert level_in(output) == level
    halotile.run("job.ini", f"--constants.level={level}", *arguments)
    assert level_in(output) == level and names(halotile) == FILES


def test_two_jobs_with_one_name_never_mix(halotile):
    halotile.write(JOB)
    first = halotile.start("run", "job.ini", ENDLESS, "--checkpoint.every=0.001")
    wait_for(halotile.folder / "job.checkpoint.h5")
    first.send_signal(signal.SIGSTOP)
    second = halotile.run("job.ini", "--constants.level=2", "--output.overwrite=true", code=1)
    assert "another run" in second.error
    assert level_in(halotile.folder / "job.checkpoint.h5") == 1 and "job.h5" not in names(halotile)


def test_names_that_differ_only_after_a_dot_share_no_file(halotile):
    for name in ("r.1", "r.2"):
        halotile.run(JOB, f"--output.file={name}")
    assert {"r.1.svg", "r.1.xmf", "r.2.svg", "r.2.xmf"} <= {path.name for path in halotile.folder.iterdir()}
