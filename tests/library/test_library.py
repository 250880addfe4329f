"""The examples, the manual that quotes them, and an installed copy, used as docs/library.md says."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["HALOTILE_BUILD"])
MANUAL = (ROOT / "docs" / "library.md").read_text()
EXAMPLES = sorted(file.stem for file in (ROOT / "examples").glob("*.cpp"))


def run(*command, cwd=None, env=None):
    result = subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True,
                            timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def on_ranks(ranks, *command, **options):
    return run(os.environ["MPIEXEC"], "--oversubscribe", "--bind-to", "none", "-n", str(ranks), *command, **options)


def block(language, after=""):
    """The manual's first block of code in that language after the given text."""
    return re.search(f"```{language}\n(.*?)```", MANUAL[MANUAL.index(after):], re.DOTALL)[1]


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_manual_quotes_each_example_and_its_output(name):
    assert block("cpp", f"examples/{name}.cpp") in (ROOT / "examples" / f"{name}.cpp").read_text()
    for ranks in 1, 5:
        assert on_ranks(ranks, BUILD / "examples" / name) == block("text", f"examples/{name}.cpp")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The prefix of a staged installation."""
    stage = tmp_path_factory.mktemp("stage")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
    return next(stage.rglob("include/halotile")).parents[1]


@pytest.fixture
def project(tmp_path):
    shutil.copy(ROOT / "examples" / "product.cpp", tmp_path / "program.cpp")
    return tmp_path


def test_a_program_builds_with_pkg_config(installed, project):
    package = next(installed.rglob("halotile.pc"))
    package.write_text(re.sub(r"^prefix=.*", f"prefix={installed}", package.read_text()))
    search_path = os.pathsep.join([str(package.parent), os.environ.get("PKG_CONFIG_PATH", "")])
    run("sh", "-c", block("sh"), cwd=project, env={"PKG_CONFIG_PATH": search_path})
    output = on_ranks(2, project / "program", env={"LD_LIBRARY_PATH": str(package.parents[1])})
    assert output == block("text", "examples/product.cpp")


def test_a_program_builds_with_cmake(installed, project):
    (project / "CMakeLists.txt").write_text(block("cmake"))
    run("cmake", "-S", project, "-B", project / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={installed}")
    run("cmake", "--build", project / "build")
    assert on_ranks(2, project / "build" / "program") == block("text", "examples/product.cpp")


def test_the_source_configures_as_a_meson_subproject(project):
    (project / "meson.build").write_text(block("meson"))
    (project / "subprojects").mkdir()
    (project / "subprojects" / "halotile").symlink_to(ROOT)
    run("meson", "setup", "build", "--force-fallback-for=halotile", cwd=project)
    targets = run("ninja", "-C", "build", "-t", "commands", "program", cwd=project)
    assert "libhalotile.so" in targets
    run("ninja", "-C", "build", "program.p/program.cpp.o", cwd=project)


@pytest.mark.parametrize("job", ["jacobi_plate", "sine_transform_squared"])
def test_the_installed_program_runs(installed, tmp_path, job):
    on_ranks(2, installed / "bin" / "halotile", "run", ROOT / "configs" / f"{job}.ini", cwd=tmp_path)
    assert (tmp_path / f"{job}.h5").exists()
