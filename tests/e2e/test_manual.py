"""The manual's jobs and commands work as printed, and its reference is that of the program."""

import os
import re
import sys
from pathlib import Path

import h5py
import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# Their commands need files or a cluster, and have tests of their own: here, or in tests/library and tests/scalapack.
# Those of install.md are what builds and runs these tests.
SPECIAL_PAGES = {"array-files.md", "clusters.md", "install.md", "library.md", "scalapack.md"}


def blocks_of(page, *languages):
    return [block for block in BLOCK.findall((DOCS / page).read_text()) if block[0] in languages]


PLAIN_PAGES = sorted(page.name for page in DOCS.glob("*.md")
                     if page.name not in SPECIAL_PAGES and blocks_of(page, "ini", "sh"))


def run_script(halotile, text, code=0, **env):
    """The program, this Python and any commands in the test's folder come first on the PATH."""
    folders = [halotile.folder, halotile.program.parent, os.path.dirname(sys.executable), os.environ["PATH"]]
    return halotile.finish(halotile.spawn(["sh", "-c", text], env={"PATH": os.pathsep.join(map(str, folders)), **env}),
                           code)


def test_the_reference_is_current(halotile):
    reference = halotile("help", "--markdown").stdout
    assert (DOCS / "job-files.md").read_text().endswith(reference), "renew it from `halotile help --markdown`"


@pytest.mark.parametrize("page", PLAIN_PAGES)
def test_page(halotile, page):
    """Saves each `ini` block under the name in its first line, and runs each `sh` block, in the page's order."""
    (halotile.folder / "configs").symlink_to(halotile.root / "configs")
    for language, text in blocks_of(page, "ini", "sh"):
        if language == "ini":
            halotile.write(text, re.match(r"# (\w+\.ini)", text)[1])
        else:
            run_script(halotile, "set -e\n" + text)


def test_the_section_on_the_page_of_array_files(halotile):
    ((_, section),) = blocks_of("array-files.md", "ini", "sh")
    with h5py.File(halotile.folder / "measurements.h5", "w") as file:
        file["run2/signal"], file["run3/signal"] = [[2.0]], [[3.0]]
    assert halotile.run(f"[job]\nkind = matmul\n{section}[b]\nsame_as = a\n").results["trace"] == 9


def test_the_commands_for_a_cluster_on_one_core_with_stand_ins_for_slurm(halotile):
    (_, launch), (_, batch) = blocks_of("clusters.md", "ini", "sh")
    job = (halotile.root / "configs/square_torsion.ini").read_text()
    halotile.write(job)
    run_script(halotile, re.sub(r"\d+", "1", launch), OMPI_MCA_hwloc_base_binding_policy="core")

    halotile.write('#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\nexec "$@" $EXTRA\n', "srun").chmod(0o755)
    halotile.write('#!/bin/sh\necho "scontrol $*"\n', "scontrol").chmod(0o755)
    slurm = {"SLURM_CPUS_PER_TASK": "1", "SLURM_JOB_ID": "7"}
    assert "scontrol requeue 7" in run_script(halotile, batch, 3, EXTRA="--solver.max_iterations=1", **slurm).stdout
    again = run_script(halotile, batch, SLURM_RESTART_COUNT="1", **slurm)
    assert "resuming" in again.stderr and "scontrol" not in again.stdout


def test_the_job_in_the_readme(halotile):
    ((_, job),) = blocks_of("../README.md", "ini")
    assert 0 < halotile.run(job, "--grid.cells=100,100", "--no-output").results["near_edge"] < 100


def test_links_lead_to_files_and_headings():
    def leads_somewhere(page, file, anchor):
        target = page.parent / file if file else page
        if not anchor or not target.exists():
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    pages = [DOCS.parent / "README.md", *DOCS.glob("*.md")]
    links = [(page, *link) for page in pages for link in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text())]
    assert len(links) > 30
    assert [link for link in links if not leads_somewhere(*link)] == []
