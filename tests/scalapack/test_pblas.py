"""ScaLAPACK's own level-3 testers, with the drop-in preloaded. They exit 0 whatever happens, so we read their table."""

import itertools
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

LIBRARY = os.environ["HALOTILE_SCALAPACK"]
TESTERS = Path(os.environ["PBLAS_TESTERS"])
HERE = Path(__file__).resolve().parent


def stock_input(kind):
    return (TESTERS / f"P{kind.upper()}BLAS3TST.dat").read_text()


def wider_input(kind, seed, grids, beta, sources):
    """Every pair of transposes twice, with odd blocks, unequal first blocks, offsets and the given source processes."""
    rng = random.Random(seed)
    transposes = list(itertools.product("NTC", repeat=2)) * 2

    def line(values):
        return " ".join(str(value) for value in values)

    def draw(values):
        return line(rng.choice(values) for _ in transposes)

    def scalar(real, imaginary):
        return f"({real}, {imaginary})" if kind in "cz" else str(real)

    def matrix():
        extents, blocks, offsets = [draw([90, 97])] * 2, [draw([1, 2, 3, 5, 7, 16]) for _ in range(4)], range(1, 18)
        return [*extents, *blocks, draw(sources[0]), draw(sources[1]), draw(offsets), draw(offsets)]

    routines = re.findall(r"^P[SDCZ]\w+ +(?=T)", stock_input(kind), re.MULTILINE)
    return "\n".join([
        "'Wider input'", "'halotile'", "'unused'", "6", "F", "F", "0", "3", "16.0", "10",
        str(len(grids)), line(rows for rows, _ in grids), line(columns for _, columns in grids),
        scalar(-1.5, 0.5), scalar(beta, -beta), str(len(transposes)), draw(["'N'"]), draw(["'L'"]),
        line(f"'{a}'" for a, _ in transposes), line(f"'{b}'" for _, b in transposes), draw(["'U'"]),
        *(draw([1, 2, 9, 31, 48, 73]) for _ in "mnk"), *matrix(), *matrix(), *matrix(),
        *(name + ("T" if "GEMM" in name else "F") for name in routines), ""])


def run_tester(folder, kind, text, ranks, forward_below="0"):
    (folder / f"P{kind.upper()}BLAS3TST.dat").write_text(text)
    return subprocess.run(
        [os.environ["MPIEXEC"], "--oversubscribe", "--bind-to", "none", "-n", str(ranks), "env",
         f"LD_PRELOAD={LIBRARY}", f"HALOTILE_FORWARD_BELOW={forward_below}", "HALOTILE_VERBOSE=1",
         TESTERS / f"{kind}pb3tst"], cwd=folder, capture_output=True, text=True, timeout=120)


def check_table(run, cases):
    assert run.returncode == 0, run.stderr
    table = re.findall(r"\| +(P\w+) +(\d+) +(\d+) +(\d+) +(\d+)", run.stdout)
    assert table[0] == (table[0][0], str(cases), str(cases), "0", "0"), run.stdout
    assert table[0][0].endswith("GEMM")
    assert [row for row in table if row[3:] != ("0", "0")] == []
    assert "ERROR" not in run.stdout and "FAILED *" not in run.stdout


@pytest.mark.parametrize("kind", "sdcz")
def test_stock_input(tmp_path, kind):
    run = run_tester(tmp_path, kind, stock_input(kind), ranks=4)
    check_table(run, cases=16)
    assert "Error-exit tests completed" in run.stdout
    assert run.stderr.count("computed") == 16


@pytest.mark.parametrize("kind", "sdcz")
@pytest.mark.parametrize("grids, beta, sources", [
    ([(2, 2), (2, 3), (3, 2)], 0.75, ([0, 1], [0, 1])),  # the first grid leaves two processes outside
    ([(1, 3), (1, 5)], 0.0, ([0], [0, 1, 2])),
])
def test_wider_input(tmp_path, kind, grids, beta, sources):
    ranks = max(rows * columns for rows, columns in grids)
    run = run_tester(tmp_path, kind, wider_input(kind, ord(kind) + ranks, grids, beta, sources), ranks)
    check_table(run, cases=18 * len(grids))
    assert run.stderr.count("computed") == 18 * len(grids)


def test_replicated_matrices_go_on_to_scalapack(tmp_path):
    run = run_tester(tmp_path, "d", wider_input("d", 1, [(2, 1)], 2.0, ([-1, 0, 1], [0])), ranks=2)
    check_table(run, cases=18)
    assert 0 < run.stderr.count("computed") < 18


def test_small_calls_go_on_to_scalapack_by_default(tmp_path):
    run = run_tester(tmp_path, "d", stock_input("d"), ranks=4, forward_below="")
    check_table(run, cases=16)
    assert run.stderr.count("forwarded") >= 16 and "computed" not in run.stderr


def test_a_bad_threshold_is_refused(tmp_path):
    run = run_tester(tmp_path, "d", wider_input("d", 1, [(1, 1)], 1.0, ([0], [0])), ranks=1, forward_below="lots")
    assert run.returncode != 0
    assert "HALOTILE_FORWARD_BELOW must be a number" in run.stderr


def test_the_manuals_commands_reach_the_products_inside_an_lu_factorisation(tmp_path):
    preload, link = re.findall(r"```sh\n(.*?)```", (HERE.parents[1] / "docs/scalapack.md").read_text(), re.DOTALL)
    shutil.copy(HERE / "lu.f90", tmp_path / "program.f90")
    folders = os.pathsep.join([str(Path(LIBRARY).parent), str(Path(LIBRARY).parents[2])])
    env = {**os.environ, "LIBRARY_PATH": folders, "LD_LIBRARY_PATH": folders, "HALOTILE_VERBOSE": "1",
           "HALOTILE_FORWARD_BELOW": "0", "OMPI_MCA_rmaps_base_oversubscribe": "1"}
    plain_link = link.replace("-lhalotile_scalapack", "")
    for script in plain_link + preload, link + "mpiexec -n 4 ./program":
        run = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120)
        assert run.returncode == 0 and "computed" in run.stderr, run.stderr
        assert float(run.stdout) < 1e-12
