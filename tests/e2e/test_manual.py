"""The manual's jobs and commands work as printed, and its reference is that of the program."""

import os
import re
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def test_the_reference_is_current(halotile):
    reference = halotile("help", "--markdown").stdout
    assert (DOCS / "job-files.md").read_text().endswith(reference), "renew it from `halotile help --markdown`"


@pytest.mark.parametrize("page", ["tutorial.md", "job-files.md", "command-line.md"])
def test_page(halotile, page):
    """Saves each `ini` block under the name in its first line, and runs each `sh` block, in the page's order."""
    (halotile.folder / "configs").symlink_to(halotile.root / "configs")
    blocks = [block for block in BLOCK.findall((DOCS / page).read_text()) if block[0] in ("ini", "sh")]
    assert blocks
    for language, text in blocks:
        if language == "ini":
            halotile.write(text, re.match(r"# (\w+\.ini)", text)[1])
        else:
            path = os.pathsep.join([str(halotile.program.parent), os.path.dirname(sys.executable), os.environ["PATH"]])
            halotile.finish(halotile.spawn(["sh", "-ec", text], env={"PATH": path}))


def test_the_job_in_the_readme(halotile):
    (job,) = [text for language, text in BLOCK.findall((DOCS.parent / "README.md").read_text()) if language == "ini"]
    assert 0 < halotile.run(job, "--grid.cells=100,100", "--no-output").results["near_edge"] < 100


def test_links_lead_to_files():
    pages = [DOCS.parent / "README.md", *DOCS.glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert len(links) > 30
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []
