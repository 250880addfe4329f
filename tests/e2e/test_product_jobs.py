"""What the command line adds to a product: generated matrices, type promotion and the checks on a job."""

import os

import h5py
import numpy as np
import pytest

FROM_FILES = """
    [job]
    kind = matmul
    [a]
    file = a.npy
    [b]
    file = b.npy
"""

GENERATED = """
    [job]
    kind = matmul
    [a]
    shape = 37, 1101
    values = random
    [b]
    shape = 1101, 37
    values = random
    [output]
    operands = true
"""


def matrices(halotile):
    with h5py.File(halotile.folder / "job.h5") as output:
        return {name: output[name][...] for name in "ABC" if name in output}


def save_operands(halotile, a_type, b_type, scale=1):
    a = (scale * np.arange(6).reshape(2, 3)).astype(a_type)
    b = (scale * np.arange(12).reshape(3, 4)).astype(b_type)
    np.save(halotile.folder / "a.npy", a)
    np.save(halotile.folder / "b.npy", b)
    return a, b


@pytest.mark.parametrize("a_type, b_type, alpha, promoted", [
    ("bool", "uint64", 3, "int64"),
    ("int8", "int8", 0.5, "float64"),
    ("int16", "float32", 0.5, "float32"),
    ("int32", "float32", 1, "float64"),
    ("float16", "complex64", 1, "complex64"),
    ("float64", "complex64", 1, "complex128"),
])
def test_auto_promotes_as_numpy_does(halotile, a_type, b_type, alpha, promoted):
    a, b = save_operands(halotile, a_type, b_type)
    halotile.run(FROM_FILES, f"--product.alpha={alpha}")
    c = matrices(halotile)["C"]
    assert c.dtype == promoted
    assert np.array_equal(c, alpha * (a.astype(complex) @ b.astype(complex)))


@pytest.mark.parametrize("stored, alpha", [("int8", "2^60"), ("float32", "1e40"), ("complex64", "1e-50")])
def test_a_scalar_that_the_promoted_type_cannot_hold_is_refused(halotile, stored, alpha):
    save_operands(halotile, stored, stored)
    assert "--product.alpha: " in halotile.run(FROM_FILES, f"--product.alpha={alpha}", code=2).error


def test_random_values_depend_on_operand_seed_and_place_alone(halotile):
    halotile.run(GENERATED)
    first = matrices(halotile)
    halotile.run(GENERATED, "--parallel.grid=1,1,3", "--b.seed=1", "--a.shape=5,1101", ranks=3, threads=2)
    second = matrices(halotile)
    assert np.array_equal(second["A"], first["A"][:5])
    draws = np.concatenate([first["A"].ravel(), first["B"].ravel(), second["B"].ravel()])
    assert len(set(draws)) == len(draws) and 0 <= draws.min() and draws.max() < 1
    assert (draws.mean(), draws.var()) == pytest.approx((1 / 2, 1 / 12), abs=0.005)


def test_every_part_of_a_complex_product_reaches_the_solver(halotile):
    results = halotile.run("""
        [job]
        kind = matmul
        [a]
        shape = 5, 3
        values = i - 2*j
        imag = i * j
        transpose = true
        conjugate = true
        [b]
        shape = 5, 4
        values = mod(i + j, 3)
        [c]
        shape = 4, 3
        values = i
        imag = j
        transpose = true
        conjugate = true
        [product]
        alpha = 2
        beta = -3
    """, ranks=2).results
    a = np.fromfunction(lambda i, j: i - 2 * j + 1j * i * j, (5, 3))
    b = np.fromfunction(lambda i, j: (i + j) % 3, (5, 4))
    c = 2 * a.conj().T @ b - 3 * np.fromfunction(lambda i, j: i + 1j * j, (4, 3)).conj().T
    assert np.array_equal(matrices(halotile)["C"], c)
    assert (results["trace"], results["frobenius"]) == pytest.approx((c.trace().real, np.linalg.norm(c)))


@pytest.mark.parametrize("options, message", [
    (["--b.transpose=true"], "job.ini:6: [b]: op(A) is 37 x 1101 and op(B) is 37 x 1101"),
    (["--c.shape=2,2", "--c.values=0", "--product.beta=1"], "C is 2 x 2, but the product is 37 x 37"),
    (["--product.type=int64", "--a.values=(i == 2) * (j == 1100) / 2"], "this is 0.5 at i = 2, j = 1100"),
    (["--product.type=int64", "--product.alpha=0.5"], "--product.alpha: type int64 needs a whole number"),
    (["--product.type=float64", "--a.imag=1"], "--product.type: float64 cannot hold the complex entries"),
    (["--product.type=int64", "--a.values=2^30", "--b.values=2^30"], "2^63"),
    (["--a.shape=2^40,1", "--b.shape=1,2^40"], "over the limit of 2^52 entries"),
    (["--product.layers=2"], "--product.layers"),
    (["--parallel.memory=10 kB"], "--parallel.memory: the job needs"),
])
def test_a_product_that_cannot_be_done_is_refused(halotile, options, message):
    assert message in halotile.run(GENERATED, *options, code=2).error
    assert [path.name for path in halotile.folder.iterdir()] == ["job.ini"]


def test_plan_predicts_the_run_and_the_run_keeps_to_its_cap(halotile):
    options = ["--a.shape=700,600", "--b.shape=600,500"]
    plan = halotile.plan(GENERATED, *options, "--ranks", 4).json
    run = halotile.run(GENERATED, *options, f"--parallel.memory={plan['memory_bytes']}", ranks=4).json
    assert (plan["algorithm"], plan["process_grid"]) == (run["algorithm"], run["process_grid"])
    assert plan["sent_bytes"] == pytest.approx(run["sent_bytes"], rel=0.05)
    assert 0.9 * plan["memory_bytes"] <= run["memory_bytes"] <= plan["memory_bytes"]
    assert plan["alternatives"] and plan["lower_bound_bytes"] > 0


def test_a_thin_product_that_is_too_large_is_offered_a_size_that_fits(halotile):
    message = halotile.plan(GENERATED, "--a.shape=1,1e14", "--b.shape=1e14,1", "--parallel.memory=16 GB", code=2).error
    k = int(message.split("1 x 1 x ")[1].split(",")[0])
    assert 0.8e9 < k < 1e9


@pytest.mark.parametrize("options", [[], ["--product.type=int64", "--a.values=1 + i", "--b.values=j"]])
def test_a_damaged_message_fails_the_self_check_and_leaves_the_old_output(halotile, options):
    options = ["--product.algorithm=cannon", *options]
    halotile.run(GENERATED, *options, ranks=2)
    before = (halotile.folder / "job.h5").read_bytes()
    noise = {"LD_PRELOAD": str(halotile.program.parent / "tests/matmul/noisy_network.so"),
             "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}
    run = halotile.run(GENERATED, *options, ranks=2, env=noise, code=4)
    assert "the self-check found an error" in run.stderr
    assert run.results["check_error"] > 1e-9 and run.json["files"] == []
    assert (halotile.folder / "job.h5").read_bytes() == before
