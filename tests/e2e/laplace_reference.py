"""The scheme of docs/scheme.md, assembled cell by cell and solved directly. It shares no code with halotile."""

import itertools
from dataclasses import dataclass, field
from typing import Callable, Optional

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve


@dataclass
class Section:
    """Functions take a position and the index of the cell on whose behalf they are asked."""

    name: str
    faces: list = field(default_factory=list)  # of (axis, 0 or 1); none for a region
    inside: Callable = lambda position: True
    value: Optional[Callable] = None
    flux: Optional[Callable] = None
    transfer: Optional[Callable] = None
    ambient: Optional[Callable] = None
    conductivity: Optional[Callable] = None
    source: Optional[Callable] = None


class Reference:
    """The first section is the equation's own. Fluids, and materials drawn into them, must be boxes."""

    def __init__(self, cells, low, high, periodic, sections):
        self.cells, self.low, self.periodic, self.sections = np.array(cells), np.array(low), periodic, sections
        self.spacing = (np.array(high) - low) / cells
        self.axes = range(len(cells))
        self.corners = [np.array(corner) for corner in itertools.product((0, 1), repeat=len(cells))]
        self.shape = tuple(n + (not wraps) for n, wraps in zip(cells, periodic))
        size = int(np.prod(self.shape))
        self.u, self.volume, self.source = np.zeros(size), np.zeros(size), np.zeros(size)
        self.holder = np.full(size, "", dtype=object)
        self.links, self.surface = [], []
        self.pierced = False  # whether an electrode holds the middle of a link but neither end; the link stays whole
        self.electrodes = [s for s in sections if s.value and not s.faces]
        self._fix_nodes()
        for cell in map(np.array, np.ndindex(*cells)):
            self._add_cell(cell)
        if self.links:
            self._solve()

    def _at(self, index):
        return self.low + self.spacing * index

    def _number(self, node):
        return np.ravel_multi_index(node, self.shape, mode="wrap")

    def _last(self, position, *keys):
        regions = [s for s in self.sections if not s.faces and any(getattr(s, key) for key in keys)]
        return [s for s in regions if s.inside(position)][-1]

    def _fix_nodes(self):
        for section in (s for s in self.sections if s.value):
            for node in map(np.array, np.ndindex(*self.cells + 1)):
                on_face = any(node[axis] == side * self.cells[axis] for axis, side in section.faces)
                if (on_face or not section.faces) and section.inside(self._at(node)):
                    self.holder[self._number(node)] = section.name
                    self.u[self._number(node)] = section.value(self._at(node % self.shape), None)

    def _conductivity(self, cell):
        material = self._last(self._at(cell + 0.5), "conductivity", "transfer")
        return material.conductivity(self._at(cell + 0.5), tuple(cell)) if material.conductivity else 0

    def _add_cell(self, cell):
        k = self._conductivity(cell)
        if k == 0:
            return
        share = np.prod(self.spacing) / len(self.corners)
        source = self._last(self._at(cell + 0.5), "source").source
        for corner in self.corners:
            node = cell + corner
            self.volume[self._number(node)] += share
            self.source[self._number(node)] += share * source(self._at(node), tuple(cell))
            for axis in self.axes:
                area = 2 * share / self.spacing[axis]
                self._add_surface(cell, node, axis, corner[axis], area)
                if corner[axis] == 0:
                    self._add_link(node, node + np.eye(len(cell), dtype=int)[axis], k * area / self.spacing[axis])

    def _add_surface(self, cell, node, axis, side, area):
        beyond, centre = cell.copy(), cell + 0.5
        beyond[axis] += 2 * side - 1
        centre[axis] = node[axis]
        if self.periodic[axis] or 0 <= beyond[axis] < self.cells[axis]:
            acting = [self._last(self._at(beyond % self.cells + 0.5), "conductivity", "transfer")]
        else:
            acting = [s for s in self.sections if (axis, side) in s.faces and s.inside(self._at(centre))]
        acting = [s for s in acting if s.flux or s.transfer]
        if acting and not self.holder[self._number(node)]:
            section, place = acting[-1], (self._at(node), tuple(cell))
            conductance = area * section.transfer(*place) if section.transfer else 0
            inflow = conductance * section.ambient(*place) if section.transfer else area * section.flux(*place)
            self.surface.append((section.name, self._number(node), conductance, inflow))

    def _end(self, node, other):
        """How much of the link an electrode takes, and how far its value there exceeds the node's."""
        depth, excess = 0, 0
        on_seam = np.array(self.periodic) & (node == other) & (node % self.cells == 0)
        for electrode, far in itertools.product(self.electrodes, self.corners):
            start = np.where(on_seam, far * self.cells, node)
            if not electrode.inside(self._at(start)) or electrode.inside(self._at(start + other - node)):
                continue
            inner, outer = 0, 1
            for _ in range(45):
                middle = (inner + outer) / 2
                inside = electrode.inside(self._at(start + middle * (other - node)))
                inner, outer = (middle, outer) if inside else (inner, middle)
            if inner >= max(depth, 1e-8):
                surface = self._at(np.where(on_seam, 0, node) + inner * (other - node))
                depth, excess = inner, electrode.value(surface, None) - self.u[self._number(node)]
        return depth, excess

    def _add_link(self, lower, upper, conductance):
        i, j, rise = self._number(lower), self._number(upper), 0
        for electrode in self.electrodes:
            inside = [electrode.inside(self._at(place)) for place in (lower, (lower + upper) / 2, upper)]
            self.pierced |= inside == [False, True, False]
        if self.holder[i] != self.holder[j]:
            (depth_i, excess_i), (depth_j, excess_j) = self._end(lower, upper), self._end(upper, lower)
            if depth_i + depth_j < 1 - 1e-8:
                conductance, rise = conductance / (1 - depth_i - depth_j), excess_j - excess_i
        self.links.append((i, j, conductance, rise))

    def _solve(self):
        i, j, g, rise = map(np.array, zip(*self.links))
        size = len(self.u)
        coupling = scipy.sparse.coo_matrix((g, (i, j)), (size, size)).tocsr()
        coupling = coupling + coupling.T
        ground = np.zeros(size)
        rhs = self.source + np.bincount(i, g * rise, size) - np.bincount(j, g * rise, size)
        for _, node, conductance, inflow in self.surface:
            ground[node] += conductance
            rhs[node] += inflow
        matrix = scipy.sparse.diags(np.ravel(coupling.sum(axis=1)) + ground).tocsr() - coupling
        fixed = self.holder != ""
        free = ~fixed & (self.volume > 0)
        _, piece = connected_components(coupling)
        floating = [piece == p for p in set(piece[free]) - set(piece[fixed | (ground > 0)])]
        self.unbalanced = any(abs(rhs[nodes].sum()) > 1e-12 * abs(rhs[nodes]).sum() for nodes in floating)
        for nodes in floating:
            free[np.argmax(nodes)] = False
        if free.any():
            self.u[free] = spsolve(matrix[free][:, free].tocsc(), (rhs - matrix @ self.u)[free])
        for nodes in floating:
            self.u[nodes] -= np.average(self.u[nodes], weights=self.volume[nodes])

        outflow = matrix @ self.u - rhs
        self.results = {"integral": self.volume @ self.u, "energy": g @ (self.u[j] + rise - self.u[i]) ** 2}
        for section in (s for s in self.sections if s.value or s.flux or s.transfer):
            terms = [term[1:] for term in self.surface if term[0] == section.name]
            held = self.holder == section.name
            values = [*self.u[held], *(self.u[node] for node, _, _ in terms)]
            self.results |= {
                f"flow_{section.name}": outflow[held].sum() + sum(q - h * self.u[node] for node, h, q in terms),
                f"min_{section.name}": min(values, default=None),
                f"max_{section.name}": max(values, default=None),
            }
        self.u[~fixed & (self.volume == 0)] = np.nan

    def solution(self):
        """On all nodes, in the output's order of axes."""
        return np.pad(self.u.reshape(self.shape), [(0, int(wraps)) for wraps in self.periodic], mode="wrap").T
