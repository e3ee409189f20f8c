"""`tl.dot` on each instruction, in each type and with each factor transposed."""

import re
import runpy

import ml_dtypes  # noqa: F401
import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.manual import get_blocks


@kernelopt.jit(unproved="error")
def product(a, b, c, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, HOW: tl.constexpr):
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    tl.require(a.shape[0] == M and a.shape[1] == K and b.shape[0] == K and b.shape[1] == N, "a, b")
    tl.require(c.shape[0] == M and c.shape[1] == N, "c")
    tl.require(out.shape[0] == M and out.shape[1] == N, "out")
    if "trans" in HOW:
        x = tl.load(tl.global_ptr(a, (m[None, :], k[:, None]))).T
        y = tl.load(tl.global_ptr(b, (k[None, :], n[:, None]))).T
    else:
        x = tl.load(tl.global_ptr(a, (m[:, None], k[None, :])))
        y = tl.load(tl.global_ptr(b, (k[:, None], n[None, :])))
    if "computed" in HOW:
        x, y = (-x.to(tl.float32)).to(x.dtype), (-y.to(tl.float32)).to(y.dtype)
    sums = tl.load(tl.global_ptr(c, (m[:, None], n[None, :])))
    precision: tl.constexpr = "ieee" if "ieee" in HOW else "tf32x3" if "x3" in HOW else "tf32"
    sums = tl.dot(x, y, sums, input_precision=precision)
    tl.store(tl.global_ptr(out, (m[:, None], n[None, :])), sums)


def make_operand(rng, shape, dtype, order):
    """Small integers, whose products and sums are exact in every type."""
    return np.array(rng.integers(-3, 4, shape).astype(dtype), order=order)


def check(run, dtype, shape, warps, orders="CC", how="", other=None):
    (m, n, k), rng = shape, np.random.default_rng(sum(shape))
    a = make_operand(rng, (m, k), dtype, orders[0])
    b = make_operand(rng, (k, n), other or dtype, orders[1])
    sums = {"int8": np.int32, "float64": np.float64}.get(dtype, np.float32)
    c, out = rng.integers(-99, 99, (m, n)).astype(sums), np.zeros((m, n), sums)
    run(lambda *args: product[(1,)](*args, *shape, how, num_warps=warps) and None, a, b, c, out)
    np.testing.assert_array_equal(out, a.astype(np.float64) @ b.astype(np.float64) + c)
    return product.compile(a, b, c, out, *shape, how, num_warps=warps).ptx


TYPES = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "int8", "float32"]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("warps", "instruction"), [(4, "wgmma.mma_async"), (2, "mma.sync")])
@pytest.mark.parametrize(("orders", "how"), [("CF", ""), ("FC", ""), ("CC", "trans computed")])
def test_each_type_takes_the_tensor_cores(run, dtype, warps, instruction, orders, how):
    assert instruction in check(run, dtype, (64, 32, 64), warps, orders, how)


def make_cases(count):
    rng = np.random.default_rng(6)
    for _ in range(count):
        yield (
            str(rng.choice([*TYPES, "float16", "bfloat16"])),
            tuple(1 << int(rng.integers(low, 8)) for low in (4, 3, 4)),
            1 << int(rng.integers(1, 5)),
            "".join(rng.choice(["C", "F"], 2)),
            str(rng.choice(["", "trans", "computed"])),
        )


@pytest.mark.parametrize(("dtype", "shape", "warps", "orders", "how"), list(make_cases(16)))
def test_any_shape_on_any_number_of_warps(run, dtype, shape, warps, orders, how):
    check(run, dtype, shape, warps, orders, how)


def test_the_two_eight_bit_floats_mix(run):
    assert "e4m3.e5m2" in check(run, "float8_e4m3fn", (64, 8, 32), 4, other="float8_e5m2")


@pytest.mark.parametrize(
    ("dtype", "shape", "how"),
    [
        ("float32", (32, 32, 16), "ieee"),
        ("float64", (16, 8, 8), "trans"),
        ("bfloat16", (2, 16, 32), ""),
        ("int8", (16, 16, 4), ""),
        ("float32", (2, 2, 2), ""),
    ],
)
def test_what_the_tensor_cores_lack_is_multiplied_and_added(run, dtype, shape, how):
    assert "mma" not in check(run, dtype, shape, 4, how=how).replace("kernel_", "")


def measure_error(run, how):
    a, b = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    c, out = np.zeros((2, 64, 64), np.float32)
    run(lambda *args: product[(1,)](*args, 64, 64, 64, how) and None, a, b, c, out)
    return np.abs(out - a.astype(np.float64) @ b).max()


def test_each_precision_of_float32_is_as_good_as_it_says(run):
    assert 1e-3 < measure_error(run, "") < 1e-1
    assert measure_error(run, "x3") < 1e-4
    assert measure_error(run, "ieee") < 2e-5


@kernelopt.jit
def sum_products(x, out, trips, HOW: tl.constexpr):
    i = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    tile, sums = tl.load(x + i), tl.zeros((64, 64), tl.float32)
    for _ in range(trips):
        if HOW == "+=":
            sums += tl.dot(tile, tile)
        else:
            sums = tl.dot(tile, tile, sums, max_num_imprecise_acc=HOW)
    tl.store(out + i, sums)


@pytest.mark.parametrize(("how", "is_exact"), [(None, False), ("+=", True), (64, True), (32, True)])
def test_long_sums_of_eight_bit_floats_can_keep_all_their_bits(run, how, is_exact):
    x, out = np.full((64, 64), 1.125, "float8_e4m3fn"), np.zeros((64, 64), np.float32)
    run(lambda *args: sum_products[(1,)](*args, 12, how) and None, x, out)
    assert (out == 12 * 64 * 1.125**2).all() == is_exact


def test_an_addition_joins_the_product():
    assert "arith.addf" not in sum_products.compile(tl.float16, tl.float32, 3, "+=").ir()


@kernelopt.jit
def batched(x, out):
    i = tl.arange(0, 4 * 16 * 16).reshape(4, 16, 16)
    tiles = tl.load(x + i)
    tl.store(out + i, tl.dot(tiles, tiles.T, tiles, out_dtype=tl.float16))


def test_a_batch_gives_each_product(run):
    x = make_operand(np.random.default_rng(0), (4, 16, 16), "float16", "C")
    out = np.zeros_like(x)
    run(lambda *args: batched[(1,)](*args) and None, x, out)
    np.testing.assert_array_equal(out, x @ x.swapaxes(1, 2) + x)


@kernelopt.jit
def misuse(A: tl.constexpr, B: tl.constexpr, K: tl.constexpr, REST: tl.constexpr):
    tl.dot(tl.zeros((16, 32), A), tl.zeros((K, 16), B), *REST)


HALVES = (tl.float16, tl.float16, 32)


@pytest.mark.parametrize(
    ("factors", "rest", "message"),
    [
        ((tl.float16, tl.float16, 16), (), r"it takes shapes \[M, K\] and \[K, N\]"),
        ((tl.float16, tl.bfloat16, 32), (), r"cannot multiply fp16\[16, 32\] by bf16"),
        ((tl.uint8, tl.uint8, 32), (), "or of int8"),
        (HALVES, (1.0,), r"must be fp32\[16, 16\], not fp32"),
        (HALVES, (None, "exact"), "input_precision is one of"),
        (HALVES, (None, "ieee", True), "not both"),
        (HALVES, (None, None, None, None, tl.bfloat16), "cannot give bf16"),
    ],
)
def test_misuse_is_explained(factors, rest, message):
    with pytest.raises(kernelopt.CompileError, match=message):
        misuse.compile(*factors, rest)


def test_the_page_on_products_runs(tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(get_blocks("docs/dot.md", "python")))
    runpy.run_path(str(script))


def test_a_matmul_by_multiply_adds_reads_its_columns_in_vectors():
    @kernelopt.jit
    def transposed_product(x, out):
        i = tl.arange(0, 32)
        tile = tl.load(x + i[:, None] * 32 + i)
        tl.store(out + i[:, None] + i * 33, tl.dot(tile, tile, input_precision="ieee"))

    compiled = transposed_product.compile(np.float32, np.float32)
    assert "registers = [1, 2," in re.search(r"math.fma .*", compiled.ir())[0]
