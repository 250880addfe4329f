"""Commands, options, exit codes and what is printed."""

import math
import re

import h5py
import pytest

# u = x, so every result is known.
ROD = """
    [job]
    kind = laplace
    [constants]
    k = 3
    [grid]
    cells = 8, 4
    [equation]
    conductivity = k
    [boundary.xmin]
    value = 0
    [boundary.xmax]
    value = 1
    [probe]
    p = 0.3, 0.5
    [result]
    resistance = 1 / flow_xmax
    [expect]
    resistance = 1/k +/- 1e-9
"""


def test_json_is_one_object_with_the_results_and_what_ran(halotile):
    report = halotile.run(ROD, "--constants.k=5", "--parallel.grid=1,3", ranks=3, threads=2).json
    expected = {"p": 0.3, "flow_xmax": 5, "flow_xmin": -5, "resistance": 0.2, "energy": 5, "integral": 0.5}
    assert {name: report["results"][name] for name in expected} == pytest.approx(expected, abs=1e-9)
    assert (report["ranks"], report["threads"], report["process_grid"], report["idle_ranks"]) == (3, 2, [1, 3], 0)
    assert set(report["seconds"]) == {"input", "solve", "check", "output", "total"}
    assert report["memory_bytes"] > 0 and report["sent_bytes"] > 0
    assert all((halotile.folder / name).exists() for name in report["files"]) and "job.h5" in report["files"]


def test_a_result_that_is_not_finite_is_null(halotile):
    assert halotile.run(ROD, "--result.bad=1/0", "--no-output").results["bad"] is None
    assert [path.name for path in halotile.folder.iterdir()] == ["job.ini"]


def test_the_summary_is_printed_once_and_fits_a_screen(halotile):
    job = halotile.root / "configs/roof_thermal_bridge.ini"
    lines = halotile("run", job, "--no-output", ranks=2).stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert sum("flow_inside" in line for line in lines) == 1


def test_quiet_prints_nothing(halotile):
    run = halotile("run", halotile.write(ROD), "--quiet", threads=64)
    assert run.stdout == run.stderr == ""


def test_a_failed_expectation_exits_4_and_keeps_the_output(halotile):
    run = halotile.run(ROD, "--expect.p=0.4 +/- 0.01", code=4)
    assert "--expect.p: expected 0.4 +/- 0.01, but it is 0." in run.error
    assert run.json["expect"] == {"resistance": True, "p": False}
    assert (halotile.folder / "job.h5").exists()


def test_the_output_holds_just_the_fields_asked_for(halotile):
    halotile.run(ROD, "--output.fields=flux")
    with h5py.File(halotile.folder / "job.h5") as output:
        assert "u" not in output and "conductivity" not in output
        assert output["flux_x"][...] == pytest.approx(-3) and output["flux_y"][...] == pytest.approx(0, abs=1e-8)


def test_the_job_in_the_output_repeats_the_run_from_another_folder(halotile):
    job = halotile.root / "configs/voxel_sample.ini"
    first = halotile.run(job, "--equation.initial=1 - x", "--output.file=first.h5")
    with h5py.File(halotile.folder / "first.h5") as output:
        again = halotile.write(output.attrs["job"], "else where/é 2.ini")
    assert halotile.run(again).results == first.results


@pytest.mark.parametrize("arguments, message", [
    ([], "no command"),
    (["job.ini"], "unknown command"),
    (["run"], "the job file is missing"),
    (["run", "absent.ini"], "absent.ini: cannot read the job file: No such file"),
    (["run", "."], "Is a directory"),
    (["run", "job.ini", "--jso"], "--jso: unknown option"),
    (["run", "job.ini", "-n", "2"], "mpiexec -n"),
    (["run", "job.ini", "grid.cells=2,2"], "only one job file"),
    (["run", "job.ini", "--grid.cells", "2,2"], "write --grid.cells=VALUE"),
    (["run", "job.ini", "--grid.x=0,1", "--GRID.X=0,2"], "twice"),
    (["run", "job.ini", "--constants.k="], "--constants.k: the value is missing"),
    (["run", "job.ini", "--parallel.grid=2,2"], "--parallel.grid: this grid needs 4 ranks"),
    (["run", "job.ini", "--parallel.simd=mmx"], "--parallel.simd: on this CPU"),
    (["run", "job.ini", "--constants.k=-1"], "job.ini:8: equation.conductivity"),
    (["run", "job.ini", "--probe.q=2,0"], "--probe.q"),
    (["plan", "job.ini", "--ranks", "0"], "--ranks: must be from 1"),
    (["run", "job.ini", "--solver.method=jacobi", "--parallel.halo_depth=1000"], "--parallel.halo_depth: "),
    (["help", "fft"], "laplace and matmul"),
])
def test_bad_input_exits_2_with_one_message_and_no_file(halotile, arguments, message):
    halotile.write(ROD)
    run = halotile(*arguments, code=2)
    assert message in run.error and run.stdout == ""
    assert [path.name for path in halotile.folder.iterdir()] == ["job.ini"]


@pytest.mark.parametrize("fault", ["--grid.cels=4,4", "--frobnicate", "--equation.source=1/(x-1)"])
def test_bad_input_exits_2_on_every_rank_with_one_message(halotile, fault):
    halotile.write(ROD)
    each_rank = ["sh", "-c", '"$@"; echo "exit $?"', "sh", halotile.program, "run", "job.ini", fault]
    run = halotile.finish(halotile.spawn([halotile.mpiexec, "-n", 3, *each_rank]))
    assert run.stdout.split() == ["exit", "2"] * 3
    assert fault.split("=")[0] in run.error


def test_help_lists_the_keys_of_a_kind_with_their_defaults(halotile):
    laplace = halotile("help", "laplace").stdout
    assert "tolerance = 1e-10" in laplace and "alpha" not in laplace
    assert "alpha = 1" in halotile("help", "matmul").stdout
    assert halotile("--help").stdout == halotile("help").stdout
    assert re.fullmatch(r"halotile \d+\.\d+\.\d+\n", halotile("--version", ranks=2).stdout)


def test_plan_of_a_grid_predicts_the_run_and_allocates_nothing(halotile):
    options = ["--grid.cells=600,400", "--solver.method=jacobi", "--solver.stop=count", "--solver.max_iterations=256",
               "--expect.resistance=0 +/- inf"]
    plan = halotile.plan(ROD, *options, "--ranks", 2).json
    run = halotile.run(ROD, *options, "--no-output", ranks=2).json
    assert plan["process_grid"] == run["process_grid"]
    assert plan["memory_bytes"] == pytest.approx(run["memory_bytes"], rel=0.1)
    huge = halotile.plan(ROD, "--grid.cells=1e6,1e6", "--ranks", 1000000).json
    assert math.prod(huge["process_grid"]) <= 1000000 and 8e6 < huge["memory_bytes"] < 1e8


def test_oversubscribed_cores_get_one_line_with_the_remedy(halotile):
    hints = [line for line in halotile.run(ROD, "--no-output", threads=1000).stderr.splitlines() if "hint:" in line]
    assert len(hints) == 1 and "1000 threads share" in hints[0] and "mpiexec --map-by" in hints[0]


def test_an_override_of_a_constant_that_nothing_uses_gets_a_hint(halotile):
    hints = halotile.run(ROD, "--no-output", "--constants.kk=2", "--constants.K=2").stderr
    assert "--constants.kk changes nothing" in hints and "--constants.k " not in hints


def test_lone_runs_share_no_session_folder(halotile):
    """One that ended would remove it under another that was starting."""
    (halotile.folder / "tmp").mkdir()
    before = (halotile.folder / "tmp").stat().st_mtime_ns
    halotile.run(ROD, "--no-output", env={"OMPI_MCA_orte_tmpdir_base": str(halotile.folder / "tmp")})
    assert (halotile.folder / "tmp").stat().st_mtime_ns == before
