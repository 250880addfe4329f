"""Runs the built program as a user would. HALOTILE names it (default: build/halotile), and MPIEXEC the launcher."""

import json
import os
import signal
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("HALOTILE", ROOT / "build" / "halotile")).resolve()
TIMEOUT_SECONDS = 120

# Open MPI: allow root and more ranks than cores, and skip the search for networks, which is most of a start-up.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMP_WAIT_POLICY": "passive",
}


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def results(self):
        return self.json["results"]

    @property
    def error(self):
        """The one error message."""
        messages = [line for line in self.stderr.splitlines() if line.startswith("halotile: error: ")]
        assert len(messages) == 1, self.stderr
        return messages[0]


class Halotile:
    """Runs the program in a folder of its own. One rank runs without mpiexec, which is several times quicker."""

    root = ROOT
    program = PROGRAM
    mpiexec = os.environ.get("MPIEXEC", "mpiexec")

    def __init__(self, folder, mpi_folder):
        self.folder = folder
        # Launchers that run side by side would race to create one folder for their sessions.
        self.environment = {**os.environ, **MPI_SETTINGS, "OMPI_MCA_orte_tmpdir_base": str(mpi_folder)}
        self.started = []

    def write(self, text, name="job.ini"):
        """Saves a job, which may be indented, and returns its path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def spawn(self, command, threads=1, env=None, **options):
        """Starts any command in the folder, with the settings for MPI. threads=None leaves the choice to halotile."""
        environment = {**self.environment, "OMP_NUM_THREADS": str(threads), **(env or {})}
        if threads is None:
            del environment["OMP_NUM_THREADS"]
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, **options}
        process = subprocess.Popen(
            [str(word) for word in command], env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            encoding="utf-8", errors="replace", start_new_session=True, **options)
        self.started.append(process)
        return process

    def start(self, *arguments, ranks=1, **options):
        """Starts `halotile ARGUMENTS` and returns its Popen, for `finish`."""
        launcher = [self.mpiexec, "-n", ranks] if ranks > 1 else []
        return self.spawn([*launcher, PROGRAM, *arguments], **options)

    def finish(self, process, code=0):
        """Waits, and checks the exit code unless that is None."""
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        assert code in (None, process.returncode), f"exit {process.returncode}, not {code}\n{stderr}\n{stdout}"
        return Run(process.returncode, stdout, stderr)

    def __call__(self, *arguments, code=0, **options):
        """Runs `halotile ARGUMENTS`."""
        return self.finish(self.start(*arguments, **options), code)

    def run(self, job, *arguments, **options):
        """Runs a job, given as a path or as text (saved as job.ini, so its output is job.h5), with --json."""
        return self("run", self._path_of(job), "--json", *arguments, **options)

    def plan(self, job, *arguments, **options):
        return self("plan", self._path_of(job), "--json", *arguments, **options)

    def with_mounts(self, script):
        """The command that runs a shell script which may mount file systems that only it sees. $0 is the program."""
        private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        if subprocess.run([*private, "mount -t tmpfs none ."], cwd=self.folder, capture_output=True).returncode != 0:
            pytest.skip("this user may not mount a file system")
        return [*private, script, PROGRAM]

    def _path_of(self, job):
        return self.write(job).name if isinstance(job, str) and "\n" in job else job


@pytest.fixture
def halotile(tmp_path, tmp_path_factory):
    runner = Halotile(tmp_path, tmp_path_factory.mktemp("mpi"))
    yield runner
    for process in runner.started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
