"""Shapes that are thinner than a cell give the right result or an error."""

import math

import numpy as np
import pytest
from laplace_reference import Reference, Section

SQUARE = "x = -1, 1\ny = -1, 1\n"
CUBE = SQUARE + "z = -1, 1\n"
WALLS = "[boundary.walls]\nfaces = xmin, xmax\nvalue = 0\n"
DRIVEN = "[boundary.xmin]\nvalue = 1\n[boundary.xmax]\nvalue = 0\n"
SLANTED = "abs(x - 0.01*y - 0.005) < 0.002"


def run(halotile, cells, body, **options):
    return halotile.run(f"[job]\nkind = laplace\n[grid]\ncells = {cells}\n{body}\n", "--no-output", **options)


def save_node_field(halotile, values):
    nodes = np.linspace(-1, 1, 101)
    np.save(halotile.folder / "f.npy", values(*np.meshgrid(nodes, nodes)))
    return SQUARE + "[field.f]\nfile = f.npy\n"


@pytest.mark.parametrize("cells, grid, shape, flow, tolerance", [
    ("100, 100", SQUARE, f"where = {SLANTED}", 4 / 0.998, 2e-4),
    ("100, 100", SQUARE, "where = x == 0.01*y + 0.005", 4, 2e-4),
    ("10, 3", SQUARE, "box = 0.25, 0.3, -1, 1", 2 / 1.25 + 2 / 0.7, 1e-8),
    ("10, 3", SQUARE + "periodic = y\n", "where = abs(x - 0.25) < 1e-7", 2 / 1.25 + 2 / 0.75, 1e-6),
    ("40, 30, 20", CUBE, "where = abs(x - 0.01*y - 0.02*z - 0.005) < 0.002", 8 / 0.998, 5e-4),
])
def test_a_plate_between_the_nodes_carries_its_whole_flow(halotile, cells, grid, shape, flow, tolerance):
    results = run(halotile, cells, f"{grid}{WALLS}[region.plate]\n{shape}\nvalue = 1").results
    assert (results["flow_plate"], -results["flow_walls"], results["energy"]) == pytest.approx([flow] * 3, tolerance)
    assert results["min_plate"] == results["max_plate"] == 1


def test_plates_in_one_cell_and_at_a_periodic_seam_have_their_true_gaps_on_any_ranks(halotile):
    body = (SQUARE + "periodic = x\n[region.a]\nwhere = abs(x - 0.98) < 0.001\nvalue = 1\n"
            "[region.b]\nbox = 0.99, 0.99, -1, 1\nvalue = 0\n[parallel]\ngrid = {}")
    results = run(halotile, "64, 6", body.format("1, 1")).results
    assert results["flow_a"] == pytest.approx(2 / 0.009 + 2 / 1.989, rel=1e-7)
    assert run(halotile, "64, 6", body.format("2, 2"), ranks=4).results == results


def test_a_round_foil_is_second_order(halotile):
    # Inside it u = x, and outside u = (0.81/r^2 - 1) x / 2.24.
    body = (SQUARE + "[region.foil]\nwhere = x^2 + y^2 == 0.25\nvalue = x\n"
            "[region.shield]\nwhere = x^2 + y^2 > 0.81\nvalue = 0\n[probe]\ninner = 0.25, 0")
    coarse, fine = (run(halotile, f"{n}, {n}", body).results for n in (32, 128))
    assert (coarse["inner"], fine["inner"]) == pytest.approx((0.25, 0.25), abs=1e-8)
    errors = [results["energy"] - math.pi * 0.25 * (1 + 1.06 / 0.56) for results in (coarse, fine)]
    assert 1.8 < math.log(errors[0] / errors[1], 4) < 2.2


def test_a_link_that_only_grazes_a_disc_stays_whole(halotile):
    walls = Section("walls", [(0, 0), (0, 1)], value=lambda *_: 0)
    disc = Section("disc", inside=lambda p: math.hypot(p[0] - 0.1, p[1]) < 0.605, value=lambda *_: 1)
    equation = Section("", conductivity=lambda *_: 1, source=lambda *_: 0)
    reference = Reference([10, 10], [-1, -1], [1, 1], [False, False], [equation, walls, disc])
    body = f"{SQUARE}{WALLS}[region.disc]\nwhere = hypot(x - 0.1, y) < 0.605\nvalue = 1"
    results = run(halotile, "10, 10", body).results
    assert reference.pierced and results["flow_disc"] == pytest.approx(reference.results["flow_disc"], rel=1e-7)


def test_the_flow_from_a_foil_in_a_good_conductor_is_not_lost_in_rounding(halotile):
    body = ("[equation]\nconductivity = x < 0.5 ? 1e12 : 1\n[boundary.xmax]\nvalue = 300\n"
            "[region.foil]\nwhere = x == 0.2 + 0.1*y\nvalue = 301")
    assert run(halotile, "64, 8", body).results["flow_foil"] == pytest.approx(2, rel=1e-7)


def test_a_level_set_draws_a_plate(halotile):
    grid = save_node_field(halotile, lambda x, y: x - 0.01 * y - 0.005)
    results = run(halotile, "100, 100", f"{grid}{WALLS}[region.a]\nwhere = abs(f) < 0.002\nvalue = 1").results
    assert results["flow_a"] == pytest.approx(4 / 0.998, rel=2e-4)


def test_no_plate_of_one_label_lies_between_two_others(halotile):
    grid = save_node_field(halotile, lambda x, y: np.select([x < -0.51, x < 0.49], [2, 1], 3))
    results = run(halotile, "100, 100", f"{grid}{DRIVEN}[region.a]\nwhere = abs(f - 2) < 0.1\nvalue = 1").results
    assert results["flow_a"] == pytest.approx(2 / 1.518, rel=1e-8)


@pytest.mark.parametrize("cells, where, content", [
    ("100, 100", SLANTED, "conductivity = 1000"),
    ("100, 100", SLANTED, "conductivity = 0"),
    ("100, 100", SLANTED, "source = 1"),
    ("100, 100", SLANTED, "transfer = 1\nambient = 0"),
    ("100, 100", "abs(x - 0.3*y) < 0.009", "conductivity = 0"),
    ("100, 100", "abs(f) < 0.005", "conductivity = 0"),
    ("100, 100", "hypot(x, y) < 0.5", "conductivity = 0\n[region.b]\nwhere = hypot(x, y) < 0.49\nconductivity = 1"),
    ("100, 100", "hypot(x + 0.4, y) < 0.5 || abs(y) < 0.002 && abs(x) < 0.7", "conductivity = 1000"),
    ("100, 100", "max(abs(x), abs(y)) < 0.7 && abs(x - 0.1*y) > 0.002", "conductivity = 0"),
    ("100, 100", "x < 0", "conductivity = 1000\n[region.b]\nbox = 0.005, 1, -1, 1\nconductivity = 1000"),
    ("50, 50", "x < -0.5 || hypot(x - 0.02, y - 0.02) < 0.005", "value = 1"),
    ("40, 40, 40", "abs(x - 0.1*y - 0.2*z) < 0.01", "conductivity = 0"),
    ("40, 40, 40", "z < -0.8 || hypot(x - 0.05*z, y - 0.02) < 0.004", "value = 1"),
    ("40, 40, 40", "hypot(x - 0.05*z, y - 0.025) < 0.004", "conductivity = 1000"),
], ids=["sheet", "crack", "source", "fluid", "nearly a cell", "level set", "pipe wall", "fin", "slit", "gap",
        "speck", "3-D crack", "wire", "fibre"])
def test_what_the_grid_would_lose_is_refused(halotile, cells, where, content):
    grid = CUBE if cells.count(",") == 2 else SQUARE
    if "(f)" in where:
        grid = save_node_field(halotile, lambda x, y: x - 0.01 * y)
    error = run(halotile, cells, f"{grid}{DRIVEN}[region.a]\nwhere = {where}\n{content}", code=2).error
    assert "[region." in error and "thinner than a cell" in error


def test_an_electrode_that_meets_one_link_selects_nothing(halotile):
    body = f"{SQUARE}{WALLS}[region.a]\nwhere = hypot(x - 0.02, y) < 0.005\nvalue = 1"
    assert "selects nothing" in run(halotile, "50, 50", body, code=2).error


@pytest.mark.parametrize("where, area", [
    ("x^2 + y^2 > 1", 4 - math.pi),
    ("hypot(mod(x, 0.5) - 0.25, mod(y, 0.5) - 0.25) < 0.25", math.pi),
    ("abs(y) < 0.15 * (x + 0.8) && x < 0.8", 0.15 * 1.6**2),
])
def test_cusps_and_tips_are_staircases(halotile, where, area):
    results = run(halotile, "61, 67", f"{SQUARE}{WALLS}[region.a]\nwhere = {where}\nsource = 1").results
    assert -results["flow_walls"] == pytest.approx(area, rel=0.03)


def test_the_slivers_that_many_overlapping_grains_leave_are_staircases(halotile):
    corners = np.random.default_rng(1).uniform(0, 0.9, (100, 2))
    body = "".join(f"[region.g{i}]\nbox = {x}, {x + 0.1}, {y}, {y + 0.1}\nsource = 1\n"
                   for i, (x, y) in enumerate(corners))
    centres = (np.arange(200) + 0.5) / 200
    in_x, in_y = (abs(centres[:, None] - low - 0.05) < 0.05 for low in corners.T)
    assert -run(halotile, "200, 200", WALLS + body).results["flow_walls"] == pytest.approx(np.mean(in_x @ in_y.T))
