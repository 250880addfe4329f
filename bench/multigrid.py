"""Multigrid, set-up included, beside hypre's PFMG-CG and FFTW's sine transform."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from harness import Bench, Layout, Row, Table, Timing


@dataclass(frozen=True)
class Box:
    """A unit box held at 0, but for one face at 1 ('uniform', 'jump') or a ball at 1 in its middle ('electrode')."""

    dimensions: int
    nodes: int  # a side
    kind: str = "uniform"

    @property
    def name(self) -> str:
        return f"{self.nodes}^{self.dimensions}" + ("" if self.kind == "uniform" else f", {self.kind}")

    @property
    def job(self) -> str:
        axes = "xyz"[:self.dimensions]
        hot_face = f"[boundary.{axes[-1]}min]\nvalue = 1"
        inside = {
            "uniform": hot_face,
            "jump": f"{hot_face}\n[region.core]\nbox = {', '.join(['0.25, 0.75'] * len(axes))}\nconductivity = 1000",
            "electrode": f"[region.ball]\nwhere = {' + '.join(f'({x} - 0.5)^2' for x in axes)} <= 0.2^2\nvalue = 1",
        }
        return (f"[job]\nkind = laplace\n[grid]\ncells = {', '.join([str(self.nodes - 1)] * len(axes))}\n"
                f"[boundary.all]\nvalue = 0\n{inside[self.kind]}\n[solver]\nstop = residual\ntolerance = 1e-10\n")


def tables(bench: Bench) -> Iterator[Table]:
    def ours(box: Box, layout: Layout) -> Timing:
        timing = bench.job(box.job, layout, repeats=3)  # the peers, too, keep the best of several
        bytes_a_node = timing.values["memory_bytes"] * layout.ranks / box.nodes**box.dimensions
        iterations = timing.values["results"]["iterations"]
        return replace(timing, note=f"{iterations:.0f} iterations, {bytes_a_node:.0f} bytes a node")

    def hypre(box: Box, layout: Layout) -> Timing:
        timing = bench.program("hypre_poisson", layout.as_ranks(), box.dimensions, box.nodes, box.kind)
        return replace(timing, note=f"hypre {timing.values['iterations']:.0f} iterations")

    def beside_hypre(box: Box, target: float) -> Row:
        return Row(box.name, lambda layout: ours(box, layout), lambda layout: hypre(box, layout), target)

    def beside_fftw(box: Box) -> Row:
        return Row(box.name, lambda layout: ours(box, layout),
                   lambda layout: bench.program("fftw_poisson", layout.as_threads(), box.dimensions, box.nodes))

    large = [Box(2, 3000), Box(2, 4097), Box(3, 200), Box(3, 257)]
    hard = [replace(box, kind="jump") for box in large] + [Box(2, 3000, "electrode"), Box(3, 200, "electrode")]
    yield Table("Multigrid to a residual of 1e-10, against hypre's best PFMG-CG",
                [beside_hypre(box, 6) for box in large] + [beside_hypre(box, 4) for box in hard])

    sizes = [Box(2, nodes) for nodes in (1000, 2049, 3000, 4097)] + [Box(3, nodes) for nodes in (100, 129, 200, 257)]
    yield Table("Multigrid to a residual of 1e-10, against FFTW's threaded sine transform",
                [beside_fftw(box) for box in sizes], mean_target=1.5)
