"""Runs both jobs across the four hosts that scripts/hosts has made, and prints what a slow network does to them."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HOSTS = [f"host{n}" for n in range(1, 5)]
# A rank can compute while its messages travel, and keep to its plan, only if it has a core to itself.
HOSTS_WITH_A_CORE = HOSTS[:max(2, len(os.sched_getaffinity(0)))]
MPI_SETTINGS = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "tcp,self",
    # The hosts may share this machine's cores.
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMP_NUM_THREADS": "1",
}

Summary = dict[str, Any]


def jacobi(cells: int, sweeps: int) -> str:
    return (f"[job]\nkind = laplace\n[grid]\ncells = {cells}, {cells}\n[equation]\ninitial = 0.5\n"
            "[boundary.all]\nvalue = x * y\n[probe]\nnear_corner = 0.95, 0.95\n"
            f"[solver]\nmethod = jacobi\nstop = count\nmax_iterations = {sweeps}\n")


def product(m: int, n: int, k: int) -> str:
    return f"[job]\nkind = matmul\n[a]\nshape = {m}, {k}\nvalues = random\n[b]\nshape = {k}, {n}\nvalues = random\n"


MULTIGRID = "[job]\nkind = laplace\n[grid]\ncells = 60, 50, 40\n[equation]\nsource = 1\n[boundary.all]\nvalue = x\n"
MATRIX_MARKET = "[job]\nkind = matmul\n[a]\nfile = a.mtx\n[b]\nshape = 300, 400\nvalues = random\n"


@dataclass(frozen=True)
class Cluster:
    program: Path
    folder: Path
    repeats: int

    def halotile(self, launcher: list[str], verb: str, job: str, *options: str) -> Summary:
        (self.folder / "job.ini").write_text(job)
        output = subprocess.check_output([*launcher, str(self.program), verb, "job.ini", "--json", *options],
                                         cwd=self.folder, env={**os.environ, **MPI_SETTINGS}, text=True, timeout=600)
        return json.loads(output)

    def run(self, job: str, *options: str, hosts: list[str] = HOSTS) -> Summary:
        launcher = ["mpiexec", "--host", ",".join(hosts), "-n", str(len(hosts)), "--bind-to", "none"]
        return self.halotile(launcher, "run", job, "--quiet", *options)

    def plan(self, job: str, *options: str, hosts: list[str] = HOSTS) -> Summary:
        return self.halotile([], "plan", job, "--ranks", str(len(hosts)), "--threads", "1", *options)

    def fastest(self, megabits: int | None, job: str, *options: str, hosts: list[str] = HOSTS) -> Summary:
        limit_links(megabits)
        runs = [self.run(job, "--no-output", *options, hosts=hosts) for _ in range(self.repeats)]
        return min(runs, key=seconds)


def seconds(summary: Summary) -> float:
    return summary["seconds"]["solve"]


def megabits_sent(summary: Summary) -> float:
    return summary["sent_bytes"] * 8 / 1e6


def limit_links(megabits: int | None) -> None:
    """Limits what each host may send a second."""
    # A bucket smaller than TCP's 64 KiB packets would have the kernel cut them up, on the cores that should compute.
    queue = ["tbf", "rate", f"{megabits}mbit", "burst", "128kb", "latency", "200ms"] if megabits else ["pfifo"]
    for host in HOSTS:
        subprocess.run(["tc", "-n", host, "qdisc", "replace", "dev", "wire", "root", *queue], check=True)


def print_table(title: str, columns: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for cells in [columns, ["---"] * len(columns), *rows]:
        print(f"| {' | '.join(cells)} |", flush=True)


def results_agree(cluster: Cluster) -> bool:
    entries = [f"{i * 7 % 500 + 1} {i * 11 % 300 + 1} {i / 7}\n" for i in range(50000)]
    (cluster.folder / "a.mtx").write_text(
        f"%%MatrixMarket matrix coordinate real general\n500 300 {len(entries)}\n{''.join(entries)}")
    jobs = [("Jacobi", jacobi(300, 200), "--parallel.halo=auto"),
            ("Jacobi, one-sided halos", jacobi(300, 200), "--parallel.halo=one-sided"),
            ("multigrid", MULTIGRID, "--solver.method=multigrid"),
            ("Cannon", product(500, 400, 300), "--product.algorithm=cannon"),
            ("2.5D", product(500, 400, 300), "--product.algorithm=2.5d"),
            ("Matrix Market input", MATRIX_MARKET, "--product.algorithm=auto")]
    same = {name: cluster.run(job, option)["results"] == cluster.run(job, option, hosts=HOSTS[:1] * 4)["results"]
            for name, job, option in jobs}
    print_table("Four ranks on four hosts, and on one", ["job", "results"],
                [[name, "identical" if agree else "DIFFERENT"] for name, agree in same.items()])
    return all(same.values())


def show_deep_halos(cluster: Cluster, megabits: int) -> None:
    times = {depth: seconds(cluster.fastest(megabits, jacobi(600, 640), f"--parallel.halo_depth={depth}"))
             for depth in (1, 4, 16, 64)}
    print_table(f"Deep halos: 640 Jacobi sweeps of 600^2 at {megabits} Mbit/s", ["depth", "seconds", "gain"],
                [[str(depth), f"{time:.3f}", f"{times[1] / time:.2f}"] for depth, time in times.items()])


def show_overlap(cluster: Cluster, _megabits: int) -> None:
    """Without overlap, a run would take its time on free links plus the time that its bytes spend on the wire."""
    # So many sweeps that the set-up's exchanges, which nothing can hide, are a small part of the traffic.
    jobs = [("3200 Jacobi sweeps of 1500^2", jacobi(1500, 3200), "--parallel.halo=auto"),
            ("Cannon, 3500^3", product(3500, 3500, 3500), "--product.algorithm=cannon")]
    rows = []
    for name, job, option in jobs:
        free = cluster.fastest(None, job, option, hosts=HOSTS_WITH_A_CORE)
        for wire_share in 0.5, 1:
            rate = round(megabits_sent(free) / (wire_share * seconds(free)))
            wire = megabits_sent(free) / rate
            limited = seconds(cluster.fastest(rate, job, option, hosts=HOSTS_WITH_A_CORE))
            rows.append([name, str(rate), *(f"{value:.2f}" for value in (
                seconds(free), wire, limited, (seconds(free) + wire) / limited))])
    print_table(f"Overlap, on {len(HOSTS_WITH_A_CORE)} hosts",
                ["job", "Mbit/s", "on free links, s", "on the wire, s", "seconds", "gain over their sum"], rows)


def show_layers(cluster: Cluster, megabits: int) -> None:
    job = product(1500, 1500, 8000)
    runs = {layers: cluster.fastest(megabits, job, "--product.algorithm=2.5d", f"--product.layers={layers}")
            for layers in (1, 2, 4)}
    print_table(f"Layers: a 1500 x 1500 x 8000 product at {megabits} Mbit/s", ["layers", "MB sent", "seconds", "gain"],
                [[str(layers), f"{run['sent_bytes'] / 1e6:.1f}", f"{seconds(run):.2f}",
                  f"{seconds(runs[1]) / seconds(run):.2f}"] for layers, run in runs.items()])


def show_plan(cluster: Cluster, megabits: int) -> None:
    """The plan assumes fast links. On slow ones, its traffic gives the time on the wire to add."""
    rows = []
    for shape in (3000, 3000, 3000), (1500, 1500, 8000), (6000, 6000, 500):
        plan = cluster.plan(product(*shape), hosts=HOSTS_WITH_A_CORE)
        for rate in None, megabits:
            run = cluster.fastest(rate, product(*shape), hosts=HOSTS_WITH_A_CORE)
            planned = plan["predicted_seconds"] + (megabits_sent(plan) / rate if rate else 0)
            rows.append([" x ".join(map(str, shape)), str(rate or "free"),
                         *(f"{summary['sent_bytes'] / 1e6:.1f}" for summary in (plan, run)),
                         *(f"{value:.2f}" for value in (planned, seconds(run), seconds(run) / planned))])
    print_table(f"The plan, on {len(HOSTS_WITH_A_CORE)} hosts; on limited links, with its traffic's time on the wire",
                ["product", "Mbit/s", "MB planned", "MB sent", "planned, s", "seconds", "ratio"], rows)


def main() -> int:
    trials = {"halos": show_deep_halos, "overlap": show_overlap, "layers": show_layers, "plan": show_plan}
    parser = argparse.ArgumentParser(prog="scripts/hosts", description=__doc__)
    parser.add_argument("--only", choices=["results", *trials], help="run one trial (default: all)")
    parser.add_argument("--megabits", type=int, default=500, help="what a host may send a second (default: 500)")
    parser.add_argument("--repeats", type=int, default=2, help="take the best of so many runs (default: 2)")
    parser.add_argument("--program", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.megabits < 2 or arguments.repeats < 1:
        parser.error("--megabits counts from 2, and --repeats from 1")

    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(arguments.program.resolve(), Path(folder), arguments.repeats)
        agree = arguments.only not in (None, "results") or results_agree(cluster)
        for name, trial in trials.items():
            if arguments.only in (None, name):
                trial(cluster, arguments.megabits)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
