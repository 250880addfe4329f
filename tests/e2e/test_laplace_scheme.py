"""The scheme against closed forms: its order of accuracy, and its rules."""

import math

import h5py
import numpy as np
import pytest


def solve(halotile, body, cells, *arguments, **options):
    """The results, u, and the nodes' coordinates in the shape of u."""
    text = f"[job]\nkind = laplace\n[grid]\ncells = {', '.join(map(str, cells))}\n{body}\n"
    results = halotile.run(text, "--output.figure=false", *arguments, **options).results
    with h5py.File(halotile.folder / "job.h5") as output:
        axes = [output[axis][:] for axis in "xyz"[:len(cells)]]
        return results, output["u"][:], np.meshgrid(*axes[::-1], indexing="ij")[::-1]


def faces(**conditions):
    return "".join(f"[boundary.{face}]\n{condition}\n" for face, condition in conditions.items())


# u = exp(x) sin(2y + 1), under a conductivity of 1 + x.
U = "exp(x) * sin(2*y + 1)"
FLUX = {"xmin": f"-(1 + x) * {U}", "xmax": f"(1 + x) * {U}",
        "ymin": "-2 * (1 + x) * exp(x) * cos(2*y + 1)", "ymax": "2 * (1 + x) * exp(x) * cos(2*y + 1)"}
EQUATION = f"[equation]\nconductivity = 1 + x\nsource = (2 + 3*x) * {U}\n"
MEAN = (math.e - 1) * (math.cos(1) - math.cos(3)) / 2
FIXED = {face: f"value = {U}" for face in FLUX}
FLUXES = {face: f"flux = {flux}" for face, flux in FLUX.items()}
CONVECTING = {face: f"transfer = 2 + y\nambient = {U} + ({flux}) / (2 + y)" for face, flux in FLUX.items()}


def smooth(x, y):
    return np.exp(x) * np.sin(2 * y + 1)


SECOND_ORDER = {
    "fixed": (EQUATION + faces(**FIXED), smooth, 2),
    "flux": (EQUATION + faces(**FLUXES | {"xmin": FIXED["xmin"]}), smooth, 2),
    "convection": (EQUATION + faces(**CONVECTING), smooth, 2),
    "floating": (EQUATION + faces(**FLUXES), lambda x, y: smooth(x, y) - MEAN, 2),
    "insulated": ("[equation]\nsource = 5 * pi^2 * cos(pi*x) * cos(2*pi*y)",
                  lambda x, y: np.cos(np.pi * x) * np.cos(2 * np.pi * y), 2),
    "periodic": ("periodic = x\n" + faces(all="value = sin(2*pi*x + 1) * exp(-2*pi*y)"),
                 lambda x, y: np.sin(2 * np.pi * x + 1) * np.exp(-2 * np.pi * y), 2),
    "partial face": (EQUATION + faces(**FIXED | {"ymin": CONVECTING["ymin"]})
                     + f"[boundary.half]\nfaces = ymin\nwhere = x < 0.5\n{FLUXES['ymin']}", smooth, 2),
    "curved electrode": (EQUATION + faces(**CONVECTING)
                         + f"[region.disc]\nwhere = (x - 0.45)^2 + (y - 0.52)^2 < 0.09\nvalue = {U}", smooth, 2),
    "ball": (EQUATION + faces(**FIXED)
             + f"[region.ball]\nwhere = (x - 0.45)^2 + (y - 0.52)^2 + (z - 0.4)^2 < 0.09\nvalue = {U}",
             lambda x, y, z: smooth(x, y), 3),
    "every kind in 3-D": (EQUATION + faces(xmin=FIXED["xmin"], xmax=FLUXES["xmax"], ymin=CONVECTING["ymin"],
                                           ymax=FLUXES["ymax"]), lambda x, y, z: smooth(x, y), 3),
}


@pytest.mark.parametrize("case", SECOND_ORDER)
def test_the_error_falls_with_the_square_of_the_spacing(halotile, case):
    body, exact, dimensions = SECOND_ORDER[case]
    errors = []
    for n in (16, 64):
        _, u, position = solve(halotile, body, [n, n * 3 // 4, n][:dimensions])
        error = u - exact(*position)
        errors.append([np.sqrt(np.mean(error**2)), np.max(np.abs(error))])
    mean_order, worst_order = np.log(np.divide(*errors)) / np.log(4)
    assert 1.9 < mean_order < 2.2
    # Where two flux conditions meet in a corner, the error is h^2 log h; at a curved surface it scatters.
    assert worst_order > 1.6


def test_the_capacitance_of_concentric_spheres_is_second_order(halotile):
    body = ("x = -1, 1\ny = -1, 1\nz = -1, 1\n[region.core]\nwhere = x^2 + y^2 + z^2 < 0.45^2\nvalue = 1/0.45\n"
            "[region.shell]\nwhere = x^2 + y^2 + z^2 > 0.95^2\nvalue = 1/0.95")
    coarse, fine = (solve(halotile, body, [n] * 3)[0]["flow_core"] - 4 * math.pi for n in (16, 64))
    assert 1.8 < math.log(coarse / fine, 4) < 2.3


@pytest.mark.parametrize("drawn", ["fluid", "solid"])
def test_a_convecting_pipe_tends_to_its_closed_form(halotile, drawn):
    air = "transfer = 0.5\nambient = 0\n"
    wall = f"[region.air]\nwhere = x^2 + y^2 > 0.81\n{air}" if drawn == "fluid" else (
        f"[region.air]\nbox = -1, 1, -1, 1\n{air}[region.wall]\nwhere = x^2 + y^2 < 0.81\nconductivity = 1\n")
    body = f"x = -1, 1\ny = -1, 1\n{wall}[region.water]\nwhere = x^2 + y^2 < 0.16\ntransfer = 2\nambient = 1"
    exact = 2 * math.pi / (1 / (2 * 0.4) + math.log(0.9 / 0.4) + 1 / (0.5 * 0.9))
    for n, tolerance in ((40, 1e-2), (320, 1e-3)):
        results, _, _ = solve(halotile, body, [n, n * 5 // 4])
        assert results["flow_water"] == pytest.approx(exact, rel=tolerance)
        assert results["flow_air"] == pytest.approx(-results["flow_water"], rel=1e-6)


@pytest.mark.parametrize("where, area, tolerance", [
    ("(x - 0.5)^2 + (y - 0.5)^2 + (z - 0.5)^2 < 0.16", 4 * math.pi * 0.16, 5e-3),
    ("abs(x - 0.5) < 0.25 && abs(y - 0.5) < 0.25 && z > 0.5", 5 * 0.25, 1e-5),
    ("x + y + z < 0.9", math.sqrt(3) / 2 * 0.81, 4e-2),  # The steps that lie on the box's faces are missing.
])
def test_a_fluid_has_its_true_area(halotile, where, area, tolerance):
    body = f"[equation]\nconductivity = 1e6\n[region.air]\nwhere = {where}\ntransfer = 1\nambient = 0\n"
    results, _, _ = solve(halotile, body + faces(xmax="value = 1"), [40, 32, 48])
    assert -results["flow_air"] == pytest.approx(area, rel=tolerance)


@pytest.mark.parametrize("shape, surface", [("where = x < 0.3", 0.3), ("where = x <= 0.3", 0.3),
                                            ("where = x < 0.337", 0.337), ("box = 0, 0.337, 0, 1", 0.337)])
def test_a_flat_electrode_is_exact_wherever_it_ends(halotile, shape, surface):
    body = f"[output]\nfields = u, flux, conductivity\n[region.plate]\n{shape}\nvalue = 0\n" + faces(xmax="value = 1")
    results, u, (x, _) = solve(halotile, body, [10, 3])
    gradient = 1 / (1 - surface)
    np.testing.assert_allclose(u, np.maximum(x - surface, 0) * gradient, atol=1e-9, equal_nan=False)
    assert (results["flow_xmax"], results["energy"]) == pytest.approx((gradient, gradient), rel=1e-8)
    with h5py.File(halotile.folder / "job.h5") as output:
        np.testing.assert_allclose(output["flux_x"][:, 4:], -gradient, rtol=1e-8)
        np.testing.assert_allclose(output["flux_y"][:], 0, atol=1e-8)
        assert (output["conductivity"][:] == 1).all()


def test_a_gap_narrower_than_a_cell_has_its_true_width(halotile):
    body = "[region.a]\nwhere = x < 0.52\nvalue = 1\n[region.b]\nbox = 0.57, 1, 0, 1\nvalue = 0"
    assert solve(halotile, body, [10, 4])[0]["flow_a"] == pytest.approx(1 / 0.05, rel=1e-7)


def test_a_cell_field_holds_every_node_of_its_cells_and_a_node_field_draws_a_surface(halotile):
    marks = np.zeros((3, 10))
    marks[:, :2] = 7
    np.save(halotile.folder / "marks.npy", marks)
    np.save(halotile.folder / "level.npy", np.tile(np.linspace(0, 1, 11), (4, 1)))
    body = ("[field.marks]\nfile = marks.npy\n[field.level]\nfile = level.npy\n"
            "[equation]\nconductivity = 1 + level - x\n"
            "[region.a]\nwhere = marks > 0\nvalue = marks\n[region.b]\nwhere = level > 0.83\nvalue = 0")
    _, u, (x, _) = solve(halotile, body, [10, 3])
    np.testing.assert_allclose(u, np.interp(x, [0.2, 0.83], [7, 0]), atol=1e-8, equal_nan=False)


def test_probes_interpolate_and_are_null_in_holes(halotile):
    body = (faces(all="value = x + 10*y + x*y")
            + "[probe]\ninner = 0.33, 0.71\ncorner = 1, 1\n")
    results, _, _ = solve(halotile, body, [7, 5])
    assert (results["inner"], results["corner"]) == pytest.approx((0.33 + 7.1 + 0.33 * 0.71, 12), abs=1e-8)
    body = (faces(xmin="value = 2") + "[region.hole]\nbox = 0.3, 1, 0, 1\nconductivity = 0\n"
            "[probe]\nrim = 0.3, 0.5\nvoid = 0.31, 0.5")
    results, _, _ = solve(halotile, body, [10, 5])
    assert results["rim"] == pytest.approx(2) and results["void"] is None


@pytest.mark.parametrize("method", ["multigrid", "jacobi"])
def test_a_net_source_from_discretisation_is_removed_and_reported(halotile, method):
    results, u, (x, _) = solve(halotile, "[equation]\nsource = x^2 - 1/3", [10, 4], f"--solver.method={method}")
    assert results["removed_source"] == pytest.approx(0.1**2 / 6)
    assert results["integral"] == pytest.approx(0, abs=1e-14)
    np.testing.assert_allclose(u, x**2 / 6 - x**4 / 12 - 7 / 180, atol=2e-3, equal_nan=False)


@pytest.mark.parametrize("body", [
    "[equation]\nsource = sin(40*x) * sin(40*y) - ((1 - cos(40)) / 40)^2",
    "[equation]\nsource = abs(x - 0.3) - 0.29",
    "[equation]\nsource = (x < 0.05) - 0.05",
    "[equation]\nsource = -0.09 * pi\n[region.a]\nwhere = hypot(x - 0.4, y - 0.5) < 0.3\nsource = 1 - 0.09 * pi",
    "[equation]\nsource = x^2 - 0.04 - x + 0.25\n[region.a]\nwhere = hypot(x - 0.5, y - 0.5) > 0.4\nconductivity = 0",
    faces(xmin="flux = exp(3*y)", ymax="flux = (1 - exp(3)) / 3"),
], ids=["waves", "kink", "jump", "disc", "round piece", "fluxes"])
def test_sources_that_integrate_to_zero_are_accepted(halotile, body):
    for cells in ([37, 41], [150, 131]):
        results, _, _ = solve(halotile, body, cells)
        assert 0 < abs(results["removed_source"]) < 0.5 / cells[0]


@pytest.mark.parametrize("body", ["[equation]\nsource = 1", "[equation]\nsource = x - 0.49",
                                  "[equation]\nsource = sin(40*x) * sin(40*y) + 0.02",
                                  faces(xmin="flux = 1", xmax="flux = -0.99"),
                                  "[region.spot]\nbox = 0.5, 0.53, 0.5, 0.53\nsource = 1"])
def test_a_larger_net_source_is_refused(halotile, body):
    run = halotile.run(f"[job]\nkind = laplace\n[grid]\ncells = 64, 64\n{body}\n", code=2)
    assert "must sum to zero" in run.error


@pytest.mark.parametrize("method", ["multigrid", "jacobi"])
@pytest.mark.parametrize("body", [faces(all="value = 300"), faces(xmin="transfer = 5\nambient = 300"),
                                  faces(xmin="value = 300", xmax="value = 0")
                                  + "[region.cut]\nbox = 0.5, 0.7, 0, 1\nconductivity = 0"])
def test_a_run_without_any_flow_converges(halotile, body, method):
    _, u, _ = solve(halotile, body, [20, 15], f"--solver.method={method}")
    np.testing.assert_allclose(u[:, :10], 300, rtol=1e-9, equal_nan=False)


@pytest.mark.parametrize("contrast", [1e6, 1e12])
def test_flows_between_good_conductors_are_not_lost_in_rounding(halotile, contrast):
    body = (f"[equation]\nconductivity = abs(x - 0.5) < 0.25 ? 1 : {contrast}\n"
            + faces(xmin="value = 301", xmax="value = 300"))
    results, _, _ = solve(halotile, body, [400, 8])
    flow = 1 / (0.5 + 0.5 / contrast)
    assert (results["flow_xmin"], results["flow_xmax"]) == pytest.approx((flow, -flow), rel=1e-7)


def test_a_small_range_on_a_large_offset_is_not_taken_for_a_constant(halotile):
    body = "y = 0, 0.02\n[equation]\ninitial = 300.25\n" + faces(xmin="value = 300", xmax="value = 300.5")
    _, u, (x, _) = solve(halotile, body, [100, 2], "--solver.method=jacobi", "--solver.tolerance=1e-3")
    np.testing.assert_allclose(u, 300 + x / 2, atol=1e-3, rtol=0, equal_nan=False)


def test_the_first_guess_in_a_pocket_does_not_loosen_the_tolerance(halotile):
    body = (faces(xmin="value = 0", xmax="value = 1e-3") + "[region.moat]\nbox = 0.3, 0.7, 0.3, 0.7\nconductivity = 0\n"
            "[region.island]\nbox = 0.4, 0.6, 0.4, 0.6\nconductivity = 1")
    _, u, _ = solve(halotile, body, [20, 20], "--equation.initial=300")
    np.testing.assert_allclose(u[:4] + u[:4, ::-1], 1e-3, atol=1e-12, rtol=0, equal_nan=False)


@pytest.mark.parametrize("skin, code", [(1e-20, 0), (1e-60, 3)])
def test_a_conductor_in_a_very_weak_skin_is_right_or_unfinished(halotile, skin, code):
    halotile.run(f"[job]\nkind = laplace\n[grid]\ncells = 20, 20\n[equation]\n"
                 f"conductivity = abs(x - 0.5) > 0.45 ? {skin} : 1\n{faces(xmin='value = 0', xmax='value = 1')}"
                 "[probe]\nmiddle = 0.5, 0.5\n[expect]\nmiddle = 0.5 +/- 1e-8\n", "--no-output", code=code)


@pytest.mark.parametrize("method", ["multigrid", "jacobi"])
def test_without_a_load_the_solution_is_zero_at_once(halotile, method):
    results, u, _ = solve(halotile, "[equation]\ninitial = 1\n" + faces(all="value = 0"), [20, 20],
                          f"--solver.method={method}")
    assert results["iterations"] <= 64 and (u == 0).all()


def test_a_cell_field_has_no_discretisation_error_to_hide_a_net_source(halotile):
    noise = np.random.default_rng(1).standard_normal((30, 30))
    job = "[job]\nkind = laplace\n[field.q]\nfile = q.npy\n[equation]\nsource = q\n"
    np.save(halotile.folder / "q.npy", (noise - noise.mean()).astype(np.float32))
    assert abs(halotile.run(job, "--no-output").results["removed_source"]) < 1e-7
    np.save(halotile.folder / "q.npy", noise - noise.mean() + 0.01)
    assert "must sum to zero" in halotile.run(job, "--no-output", code=2).error
