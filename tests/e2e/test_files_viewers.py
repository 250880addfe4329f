"""What other programs make of the output. The ParaView tests are skipped unless python3-paraview is installed."""

import base64
import importlib.util
import io
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

SVG = "{http://www.w3.org/2000/svg}"
NAME = "a&b <ü>"

PRODUCT = """
    [job]
    kind = matmul
    [a]
    shape = 5, 3
    values = i + 10 * j
    [b]
    shape = 3, 4
    values = i - j
    [output]
    operands = true
"""


def ramp(halotile, dimensions, *arguments, name=NAME, **options):
    """Solves for u = x + 10 y + 100 z on an unequal grid, moves the files to another folder and returns the output."""
    solid = dimensions == 3
    (halotile.folder / "first").mkdir()
    halotile.run(f"""
        [job]
        kind = laplace
        [grid]
        cells = 6, 4{", 3" if solid else ""}
        x = 1, 4
        y = -1, 0
        {"z = 0, 0.5" if solid else ""}
        unit = µm
        [equation]
        unit = <K>
        [boundary.all]
        value = x + 10 * y{" + 100 * z" if solid else ""}
        [region.core]
        box = 2, 3, -0.75, -0.25{", 0, 0.5" if solid else ""}
        conductivity = 1
        [output]
        file = "first/{name}.h5"
        fields = u, flux, conductivity
    """, *arguments, **options)
    return (halotile.folder / "first").rename(halotile.folder / "moved") / f"{name}.h5"


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def images_of(svg):
    urls = [image.get("{http://www.w3.org/1999/xlink}href") for image in svg.iter(f"{SVG}image")]
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1])))).astype(int) for url in urls]


@pytest.mark.parametrize("dimensions, compress, ranks", [(2, 0, 1), (3, 4, 3)])
def test_a_grid_opens_with_its_axes_and_units(halotile, dimensions, compress, ranks):
    path = ramp(halotile, dimensions, f"--output.compress={compress}", ranks=ranks)
    axes = ("z", "y", "x")[-dimensions:]
    for engine in "netcdf4", "h5netcdf":
        with xarray.open_dataset(path, engine=engine) as data:
            assert data.u.dims == axes
            assert_allclose(data.x, np.linspace(1, 4, 7))
            assert_allclose(data.u - data.x - 10 * data.y - 100 * data.get("z", 0), 0, atol=1e-6)
            assert (data.u.units, data.y.units, data.finished, data.format_version) == ("<K>", "µm", 1, 1)
            assert data.flux_y.dims == tuple(f"{axis}_cell" for axis in axes)
            assert_allclose(data.y_cell, [-0.875, -0.625, -0.375, -0.125])
            assert_allclose(data.flux_y, -10, atol=1e-5)
        with xarray.open_dataset(path, engine=engine, group="history") as history:
            assert history.measure.dims == ("iteration",)
    with h5py.File(path) as file:
        assert [dimension[0].name for dimension in file["u"].dims] == [f"/{axis}" for axis in axes]
        assert file["u"].compression_opts == (compress or None)
        assert file["results"].attrs["iterations"] == file["history/iteration"][-1]
        assert "µm" in file.attrs["job"]
    assert f"double u({', '.join(axes)})" in output_of("ncdump", path)
    assert "DIMENSION_SCALE" in output_of("h5dump", path)


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int64"])
def test_a_product_opens_with_named_dimensions(halotile, dtype):
    halotile.run(PRODUCT, f"--product.type={dtype}")
    path = halotile.folder / "job.h5"
    with h5py.File(path) as file:
        assert file["C"].dtype == dtype
        assert_array_equal(file["C"], np.add.outer(range(5), [0, 10, 20]) @ np.subtract.outer(range(3), range(4)))
    for engine in "netcdf4", "h5netcdf":
        with xarray.open_dataset(path, engine=engine) as data:
            assert (data.C.dims, data.A.dims, data.B.shape) == (("row", "column"), ("A_row", "A_column"), (3, 4))
    assert " C(row, column)" in output_of("ncdump", path)


PARAVIEW = """
import json, sys
from paraview import simple
reader = simple.XDMFReader(FileNames=[sys.argv[1]]), simple.Xdmf3ReaderS(FileName=[sys.argv[1]])
grids = []
for source in reader:
    source.UpdatePipeline()
    grid = source.GetClientSideObject().GetOutputDataObject(0)
    grid = grid.GetBlock(0) if grid.IsA("vtkMultiBlockDataSet") else grid
    u, flux = grid.GetPointData().GetArray("u"), grid.GetCellData().GetArray("flux_y")
    grids.append({"nodes": [[*grid.GetPoint(i), u.GetValue(i)] for i in range(grid.GetNumberOfPoints())],
                  "flux": [flux.GetValue(i) for i in range(grid.GetNumberOfCells())]})
print(json.dumps(grids))
"""


@pytest.mark.skipif(importlib.util.find_spec("paraview") is None, reason="needs python3-paraview")
@pytest.mark.parametrize("dimensions, name, compress", [(2, NAME, 0), (3, NAME, 1), (2, "at 12:30", 1)])
def test_both_paraview_readers_place_the_grid(halotile, dimensions, name, compress):
    path = ramp(halotile, dimensions, f"--output.compress={compress}", name=name).with_suffix(".xmf")
    grids = json.loads(halotile.finish(halotile.spawn([sys.executable, "-c", PARAVIEW, path])).stdout)
    assert len(grids) == 2
    for grid in grids:
        x, y, z, u = np.transpose(grid["nodes"])
        assert (len(u), x.min(), x.max(), y.min()) == (35 if dimensions == 2 else 140, 1, 4, -1)
        assert_allclose(u, x + 10 * y + 100 * z, atol=1e-5)
        assert_allclose(grid["flux"], [-10] * (24 if dimensions == 2 else 72), atol=1e-5)


@pytest.mark.parametrize("name", ["at 12:30", "расчёт " * 12 + "12:30"])
def test_the_xmf_of_a_name_with_a_colon_leads_to_the_arrays(halotile, name):
    path = ramp(halotile, 2, "--output.compress=1", name=name)
    arrays = {}
    for item in ElementTree.parse(path.with_suffix(".xmf")).iter("DataItem"):
        links, dataset = item.text.split(":")
        with h5py.File(path.parent / links) as file:
            arrays[dataset.split("/")[-1]] = file[dataset][:]
    assert_allclose(arrays["u"], arrays["x"] + 10 * arrays["y"][:, None], atol=1e-6)


@pytest.mark.parametrize("content", ["value = 1", "source = 1"])
def test_the_outline_of_a_centred_square_is_that_square(halotile, content):
    halotile.run(f"[job]\nkind = laplace\n[grid]\ncells = 10, 10\n[boundary.all]\nvalue = 0\n"
                 f"[region.a]\nbox = 0.3, 0.7, 0.3, 0.7\n{content}\n")
    svg = ElementTree.parse(halotile.folder / "job.svg").getroot()
    left, top, side = (float(next(svg.iter(f"{SVG}image")).get(key)) for key in ("x", "y", "width"))
    [outline] = [path.get("d") for path in svg.iter(f"{SVG}path") if path.get("class") == "regions"]
    start, move = np.array(re.findall(r"-?\d+", outline), float).reshape(-1, 2, 2).transpose(1, 0, 2) / 10
    corners = (np.concatenate([start, start + move]) - [left, top]) / side
    assert_allclose(np.abs(corners - 0.5), np.full((8, 2), 0.2), atol=0.005)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_figure_shows_the_field_upright(halotile, dimensions):
    path = ramp(halotile, dimensions).with_suffix(".svg")
    svg = ElementTree.parse(path).getroot()
    assert {NAME, "x (µm)", "y (µm)", "u (<K>)", "iteration"} <= {text.text for text in svg.iter(f"{SVG}text")}
    assert {"contours", "regions"} <= {line.get("class") for line in svg.iter(f"{SVG}path")}
    images = images_of(svg)
    assert len(images) == (1 if dimensions == 2 else 3)
    for levels in images:  # u rises along every axis.
        assert levels[-1, 0] < levels[-1, -1] and levels[-1, 0] < levels[0, 0]
    subprocess.run(["rsvg-convert", path], check=True, stdout=subprocess.DEVNULL)


def test_a_heat_map_keeps_a_lone_entry_and_noise_stays_under_a_megabyte(halotile):
    halotile.run(PRODUCT, "--a.shape=880,30", "--b.shape=30,880", "--a.values=(random - 0.5) * (i == 101 ? 9 : 1)",
                 "--b.values=(random - 0.5) * (j == 701 ? 9 : 1)")
    path = halotile.folder / "job.svg"
    with h5py.File(halotile.folder / "job.h5") as file:
        peak = file["C"][101, 701]
    [levels] = images_of(ElementTree.parse(path).getroot())
    assert levels[50, 350] == (254 if peak > 0 else 0)
    assert path.stat().st_size < 1e6


def test_the_trace_has_every_rank(halotile):
    halotile.run(PRODUCT, "--output.trace=true", ranks=2)
    events = json.loads((halotile.folder / "job.trace.json").read_text())["traceEvents"]
    bars = [event for event in events if event["ph"] == "X"]
    assert {event["pid"] for event in bars if event["name"] == "write"} == {0, 1}
    assert all(event["ts"] >= 0 and event["dur"] >= 0 for event in bars)
