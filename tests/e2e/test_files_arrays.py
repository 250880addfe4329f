"""Array files as their own programs write them. A product with output.operands shows what halotile read."""

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

GRAM = """
    [job]
    kind = matmul
    [a]
    file = a
    [b]
    same_as = a
    transpose = true
    [output]
    operands = true
    figure = false
"""

FIELD = """
    [job]
    kind = laplace
    [field.f]
    file = a
    [equation]
    conductivity = f + 1
    [boundary.all]
    value = 0
    [solver]
    method = jacobi
    stop = count
    max_iterations = 1
    [output]
    fields = u, conductivity
    figure = false
"""


@pytest.fixture
def path(halotile):
    """Without an extension, since the format is told from the content."""
    return halotile.folder / "a"


def read_matrix(halotile, *arguments, **options):
    halotile.run(GRAM, *arguments, **options)
    with h5py.File(halotile.folder / "job.h5") as output:
        return output["A"][...]


def read_field(halotile, *arguments, **options):
    halotile.run(FIELD, *arguments, **options)
    with h5py.File(halotile.folder / "job.h5") as output:
        return output["conductivity"][...] - 1


def refusal(halotile, *arguments):
    return halotile.run(GRAM, *arguments, code=2).error


def sample(dtype, shape=(5, 3)):
    random = np.random.default_rng(1)
    values = random.integers(0, 100, shape) / (4 if np.dtype(dtype).kind in "fc" else 1)
    values -= 10 if np.dtype(dtype).kind in "ifc" else 0
    return (values + 1j * random.integers(1, 9, shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def save_npy(path, array):
    with open(path, "wb") as file:
        np.save(file, array)


def save_hdf5(path, array, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("group/matrix", data=array, **options)


def save_matlab(path, array, **options):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("m", data=array.T, **options).attrs["MATLAB_class"] = np.bytes_("double")
        file.create_dataset("name", data=np.uint16([[104], [105]])).attrs["MATLAB_class"] = np.bytes_("char")
        file.create_group("s").attrs["MATLAB_sparse"] = 3
        file["s/data"] = np.ones((2, 2))
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


@pytest.mark.parametrize("dtype, order", [
    ("?", "C"), ("i1", "F"), (">u2", "C"), (">i4", "F"), ("u8", "C"), ("f2", "F"), (">f8", "C"), ("g", "C"),
    (">c8", "F"), ("c16", "C")])
def test_npy(halotile, path, dtype, order):
    save_npy(path, np.asarray(sample(dtype), order=order))
    assert_array_equal(read_matrix(halotile), sample(dtype))


def test_large_integers_stay_exact_and_a_vector_is_a_column(halotile, path):
    save_npy(path, np.array([2**60 + 1, -3]))
    job = GRAM.replace("same_as = a\n    transpose = true", "shape = 1, 1\n    values = 1")
    halotile.run(job, "--product.type=int64")
    with h5py.File(halotile.folder / "job.h5") as output:
        assert output["C"][...].tolist() == [[2**60 + 1], [-3]]


@pytest.mark.parametrize("dtype, options", [
    ("?", {}), ("f2", {}), ("c8", {}), (">i2", dict(compression="gzip")), ("f8", dict(chunks=(2, 2), fletcher32=True)),
    ("c16", dict(chunks=(2, 2), compression="gzip", shuffle=True))])
def test_hdf5(halotile, path, dtype, options):
    save_hdf5(path, sample(dtype), **options)
    assert_array_equal(read_matrix(halotile), sample(dtype))


def test_compressed_hdf5_with_unwritten_chunks_on_several_ranks(halotile, path):
    expected = sample("f8", (90, 1500))
    expected[50:] = 7
    with h5py.File(path, "w") as file:
        matrix = file.create_dataset("m", expected.shape, "f8", chunks=(25, 400), compression="gzip", fillvalue=7)
        matrix[:50] = expected[:50]
        matrix.attrs["scale_factor"] = 2.0  # Means nothing outside netCDF.
    assert_array_equal(read_matrix(halotile, ranks=3, threads=2), expected)


def test_matlab_arrays_appear_as_matlab_shows_them(halotile, path):
    square = sample("c16", (5, 5))
    save_matlab(path, square.view([("real", "f8"), ("imag", "f8")]), chunks=(2, 3), compression="gzip")
    assert_array_equal(read_matrix(halotile), square)
    assert "char array" in refusal(halotile, "--a.dataset=name")
    assert "sparse" in refusal(halotile, "--a.dataset=s")
    save_matlab(path, sample("u1", (4, 3, 5)), chunks=(2, 2, 3), compression="gzip")
    assert_array_equal(read_field(halotile), sample("u1", (4, 3, 5)))


def test_netcdf_is_unpacked_and_its_gaps_are_nan(halotile, path):
    with netCDF4.Dataset(path, "w") as file:
        for name, size in ("time", 1), ("y", 3), ("x", 2):
            file.createDimension(name, size)
            file.createVariable(name, "f8", name)[:] = range(size)
        packed = file.createVariable("packed", "i2", ("time", "y", "x"), fill_value=-99, zlib=True)
        packed.scale_factor, packed.add_offset = 0.25, 100.0
        packed[0] = np.ma.array([[1, 2.5], [0, 300], [7, 8]], mask=[[0, 0], [1, 0], [0, 0]])
        file.createVariable("unwritten", "f4", ("y", "x"))[0] = 5
        file.createVariable("counts", "i4", ("y", "x"))[:2] = 5
    assert_array_equal(read_matrix(halotile, "--a.dataset=packed"), [[1, 2.5], [np.nan, 300], [7, 8]])
    assert_array_equal(read_matrix(halotile, "--a.dataset=unwritten"), [[5, 5], [np.nan] * 2, [np.nan] * 2])
    assert "[2, 0] is missing" in refusal(halotile, "--a.dataset=counts")
    assert "counts (3 x 2), packed (1 x 3 x 2), unwritten (3 x 2)" in refusal(halotile)
    assert "packed (1 x 3 x 2)" in refusal(halotile, "--a.dataset=pakced")


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("dtype, symmetry", [
    ("f8", "general"), ("i8", "symmetric"), ("f8", "skew-symmetric"), ("c16", "hermitian")])
def test_matrix_market(halotile, path, sparse, dtype, symmetry):
    a = sample(dtype, (6, 6))
    a = {"general": a[:4], "symmetric": a + a.T, "skew-symmetric": a - a.T, "hermitian": a + a.conj().T}[symmetry]
    with open(path, "wb") as file:
        scipy.io.mmwrite(file, scipy.sparse.coo_matrix(a) if sparse else a, symmetry=symmetry)
    assert_array_equal(read_matrix(halotile), a)


def test_matrix_market_pattern_on_more_ranks_than_entries(halotile, path):
    path.write_text("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n3 1\n2 2\n")
    assert_array_equal(read_matrix(halotile, ranks=3), [[0, 0, 1], [0, 1, 0], [1, 0, 0]])


@pytest.mark.parametrize("mode", ["1", "L", "I;16", "LA", "P", "RGBA"])
def test_png_has_its_top_row_at_ymax(halotile, path, mode):
    pixels = sample("u1", (5, 11, 4))
    if mode in ("P", "RGBA"):
        image = Image.fromarray(pixels[..., :3]).quantize(16) if mode == "P" else Image.fromarray(pixels)
        expected = np.asarray(image.convert("RGB")) @ [1 << 16, 1 << 8, 1]
    else:
        expected = {"1": pixels[..., 0] > 50, "I;16": pixels[..., 0] * np.uint16(601)}.get(mode, pixels[..., 0])
        image = Image.fromarray(expected).convert(mode)
    image.save(path, "PNG")
    assert_allclose(read_field(halotile), expected[::-1], rtol=0, atol=1e-6)


def save_cut(save):
    def save_half(path):
        save(path)
        path.write_bytes(path.read_bytes()[:path.stat().st_size // 2])
    return save_half


def save_virtual(path):
    layout = h5py.VirtualLayout((2, 2), "f8")
    layout[:] = h5py.VirtualSource("gone.h5", "m", (2, 2))
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("m", layout)


def save_text(text):
    return lambda path: path.write_text(text)


LARGE = sample("f8", (40, 40))
FAULTS = {
    "No such file": lambda path: None,
    "folder": lambda path: path.mkdir(),
    "unknown format": save_text("1 2\n3 4\n"),
    "-v7.3": lambda path: scipy.io.savemat(str(path), {"m": LARGE}, appendmat=False),
    "nccopy": lambda path: netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC").close(),
    "filter 32000 (lzf)": lambda path: save_hdf5(path, LARGE, compression="lzf"),
    "gone.h5": save_virtual,
    "cut off; HDF5": save_cut(lambda path: save_hdf5(path, LARGE)),
    "cut off: a 40 x 40": save_cut(lambda path: save_npy(path, LARGE)),
    "cut off at byte": save_cut(lambda path: Image.fromarray(sample("u1", (40, 40))).save(path, "PNG")),
    "lists 1 of its 2": save_text("%%MatrixMarket matrix array real general\n2 1\n1\n"),
    "more than the 1": save_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1\n2 2 1\n"),
    "add up to 2^63": save_text("%%MatrixMarket matrix coordinate integer general\n2 2 4\n" + f"1 1 {2**62}\n" * 4),
    "both sides": save_text("%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n"),
    "2 x 3 x 4": lambda path: save_npy(path, np.ones((2, 3, 4))),
    "empty": lambda path: save_npy(path, np.ones((0, 3))),
    "dtype '<U1'": lambda path: save_npy(path, np.array([["a"]])),
    "[0, 1] is 18446744073709551615": lambda path: save_npy(path, np.array([[1, 2**64 - 1]], "u8")),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_file_is_refused_with_its_cause(halotile, path, cause):
    FAULTS[cause](path)
    message = refusal(halotile)
    assert cause in message.split("a.file", 1)[1]


@pytest.mark.parametrize("entry, asked, cause", [
    (2.5, "int64", "[1, 0] is 2.5"), (1e300, "float32", "[1, 0] is 1e+300"), (1j, "float64", "complex")])
def test_an_entry_that_the_type_cannot_hold_is_refused(halotile, path, entry, asked, cause):
    save_npy(path, np.asfortranarray([[1, 2], [entry, 4]]))
    assert cause in refusal(halotile, f"--product.type={asked}")


def test_an_image_of_the_size_of_the_nodes_is_refused(halotile, path):
    Image.new("L", (5, 3)).save(path, "PNG")
    assert "one pixel a cell" in halotile.run(FIELD, "--grid.cells=4,2", code=2).error
