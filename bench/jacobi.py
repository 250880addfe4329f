"""Jacobi, set-up included, beside the textbook's OpenMP loop and beside itself."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

from harness import Bench, Layout, Row, Table, Timing

NO_CAP = 10**9


@dataclass(frozen=True)
class Plate:
    """Square cells, from zero, with one face at 1 and the others at 0. `kind` is as in peers/jacobi_plain.cpp."""

    nodes: tuple[int, ...]
    sweeps: int
    kind: str = "uniform"

    @property
    def name(self) -> str:
        even = len(set(self.nodes)) == 1
        shape = f"{self.nodes[0]}^{len(self.nodes)}" if even else " x ".join(map(str, self.nodes))
        return shape + ("" if self.kind == "uniform" else f", {self.kind}")

    @property
    def updates(self) -> int:
        return self.sweeps * prod(nodes - 2 for nodes in self.nodes)

    @property
    def job(self) -> str:
        axes = dict(zip("xyz", self.nodes))
        extents = "".join(f"{axis} = 0, {nodes - 1}\n" for axis, nodes in axes.items())
        no_two_rows_alike = " * ".join(f"(1 + {axis} / {nodes + i})" for i, (axis, nodes) in enumerate(axes.items()))
        equation = {"uniform": "", "source": "source = 1e-6", "varying": f"conductivity = {no_two_rows_alike}"}
        return (f"[job]\nkind = laplace\n[grid]\ncells = {', '.join(str(nodes - 1) for nodes in self.nodes)}\n{extents}"
                f"[equation]\n{equation[self.kind]}\n[boundary.all]\nvalue = 0\n[boundary.ymin]\nvalue = 1\n"
                f"[solver]\nmethod = jacobi\nmax_iterations = {self.sweeps}\n")


def tables(bench: Bench) -> Iterator[Table]:
    def ours(plate: Plate, layout: Layout, *options: str) -> Timing:
        timing = bench.job(plate.job, layout, "--solver.stop=count", *options, repeats=2)
        return replace(timing, note=f"{plate.updates / timing.seconds / 1e9:.1f} G updates/s")

    def plain(plate: Plate, layout: Layout) -> Timing:
        # Every sweep of the plain loop takes the same time, so a share of them will do.
        sweeps = plate.sweeps // 16
        shape = (*plate.nodes, 1)[:3]
        timing = bench.program("jacobi_plain", layout.as_threads(), *shape, sweeps, plate.kind, repeats=2)
        return Timing(timing.seconds * plate.sweeps / sweeps)

    def beside_plain(plate: Plate, target: float | None = None) -> Row:
        flops_an_update = len(plate.nodes) * (4 if plate.kind == "varying" else 2) + (plate.kind == "source")
        return Row(plate.name, lambda layout: ours(plate, layout), lambda layout: plain(plate, layout), target,
                   flops=plate.updates * flops_an_update)

    def beside_count(plate: Plate, stop: str, tolerance: float) -> Row:
        def with_rule(layout: Layout) -> Timing:
            return bench.job(plate.job, layout, f"--solver.stop={stop}", f"--solver.tolerance={tolerance}", repeats=2)

        def counted(layout: Layout) -> Timing:
            return ours(replace(plate, sweeps=int(with_rule(layout).values["results"]["iterations"])), layout)

        return Row(f"{plate.name}, stop = {stop}", with_rule, counted, 0.9)

    def one_sided(plate: Plate) -> Row:
        return Row(plate.name, lambda layout: ours(plate, layout, "--parallel.halo=one-sided"),
                   lambda layout: ours(plate, layout))

    yield Table("Jacobi, against a plain OpenMP loop built for this processor", [
        beside_plain(Plate((8192, 8192), 512), 5),
        beside_plain(Plate((400, 400, 400), 320), 3.3),
        beside_plain(Plate((256, 256), 64000), 1.5),
        beside_plain(Plate((1026, 1026), 6400), 1.5),
        beside_plain(Plate((64, 64, 64), 12800), 1.5),
        beside_plain(Plate((4096, 4096), 384, "varying"), 2.5),
        beside_plain(Plate((256, 256, 256), 256, "varying"), 2.5),
        beside_plain(Plate((5001, 5001), 384, "source")),
        beside_plain(Plate((1000000, 34), 256)),
        beside_plain(Plate((34, 1000000), 256)),
        beside_plain(Plate((51, 51, 12001), 192)),
    ])

    square, cube = Plate((1026, 1026), NO_CAP), Plate((100, 100, 100), NO_CAP)
    yield Table("Jacobi with a stopping rule, against as many sweeps of stop = count", [
        beside_count(square, "change", 5e-5),
        beside_count(Plate((300, 300, 300), NO_CAP), "change", 5e-4),
        beside_count(square, "residual", 1e-3),
        beside_count(cube, "residual", 1e-4),
        beside_count(cube, "error", 1e-2),
    ])
    yield Table("Jacobi with one-sided halos, against non-blocking messages",
                [one_sided(Plate((256, 256), 64000)), one_sided(Plate((64, 64, 64), 12800))])
