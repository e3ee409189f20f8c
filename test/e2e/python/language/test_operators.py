"""Operators, type promotion and casts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def store_rows(out, rows, N: tl.constexpr):
    for row in tl.static_range(len(rows)):
        tl.store(out + row * N + tl.arange(0, N), rows[row])


@kernelopt.jit
def integer_operators(x, y, out, N: tl.constexpr):
    a = tl.load(x + tl.arange(0, N))
    b = tl.load(y + tl.arange(0, N))
    rows = (a + b, a - b, a * b, a // b, a % b, a & b, a | b, a ^ b, a << 3, a >> 3, -a, ~a)
    rows += (a < b, a <= b, a > b, a >= b, a == b, a != b)
    rows += (tl.minimum(a, b), tl.maximum(a, b), tl.abs(a), tl.where(a < b, a, 7))
    store_rows(out, rows, N)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint8", "uint16", "uint32", "uint64"])
def test_integer_operators_wrap_and_divide_towards_zero(dtype):
    info = np.iinfo(dtype)
    a, b = np.random.default_rng(0).integers(info.min, info.max, (2, 64), dtype)
    b[::2] = b[::2] % 7 + 1
    b[1], b[b == 0] = a[1], 3
    out = np.zeros((22, 64), dtype)
    integer_operators[(1,)](a, b, out, 64)
    rest = np.fmod(a, b)
    expected = [a + b, a - b, a * b, (a - rest) // b, rest, a & b, a | b, a ^ b, a << 3, a >> 3]
    expected += [-a, ~a, a < b, a <= b, a > b, a >= b, a == b, a != b]
    expected += [np.minimum(a, b), np.maximum(a, b), abs(a), np.where(a < b, a, 7)]
    assert_array_equal(out, np.array(expected, dtype))


@kernelopt.jit
def float_operators(x, y, out, N: tl.constexpr):
    a = tl.load(x + tl.arange(0, N))
    b = tl.load(y + tl.arange(0, N))
    rows = (a + b, 1 - b, a * b, a / b, a % b, -a, a < b, a >= b, a == b, a != b)
    rows += (tl.minimum(a, b), tl.maximum(a, b, tl.PropagateNan.ALL), tl.abs(a))
    store_rows(out, rows, N)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_float_operators(dtype):
    a, b = np.random.default_rng(1).uniform(-9, 9, (2, 32)).astype(dtype)
    a[0], b[1] = np.nan, a[1]
    out = np.zeros((13, 32), dtype)
    float_operators[(1,)](a, b, out, 32)
    expected = [a + b, 1 - b, a * b, a / b, np.fmod(a, b), -a, a < b, a >= b, a == b, a != b]
    expected += [np.fmin(a, b), np.maximum(a, b), abs(a)]
    assert_allclose(out, np.array(expected, dtype), rtol=4 * np.finfo(dtype).eps)


@kernelopt.jit
def check_promotion(out):
    flag, i8, u8 = tl.full((), 1, tl.int1), tl.full((), 1, tl.int8), tl.full((), 1, tl.uint8)
    i32, u32, i64 = tl.full((), 1, tl.int32), tl.full((), 1, tl.uint32), tl.full((), 1, tl.int64)
    f16, bf16 = tl.full((), 1, tl.float16), tl.full((), 1, tl.bfloat16)
    tl.static_assert((i8 + u8).dtype == tl.uint8)
    tl.static_assert((u8 + i32).dtype == tl.int32)
    tl.static_assert((i32 + u32).dtype == tl.uint32)
    tl.static_assert((u32 + i64).dtype == tl.int64)
    tl.static_assert((i64 + f16).dtype == tl.float16)
    tl.static_assert((bf16 + f16).dtype == tl.float16)
    tl.static_assert((bf16 + i32).dtype == tl.float32)
    tl.static_assert((i8 + 100).dtype == tl.int8)
    tl.static_assert((flag + 1).dtype == tl.int32)
    tl.static_assert((bf16 * 0.1).dtype == tl.bfloat16)
    tl.static_assert((i64 * 0.5).dtype == tl.float32)
    tl.static_assert((f16 / f16).dtype == tl.float32)
    tl.static_assert((i64 / i64).dtype == tl.float32)
    tl.static_assert(tl.maximum(f16, 0.0).dtype == tl.float32)
    tl.static_assert(tl.where(flag, f16, 0.0).dtype == tl.float16)
    tenth = 0.1
    tl.static_assert((f16 * tenth).dtype == tl.float32)
    tl.store(out, i8 < 200)


def test_promotion_follows_triton():
    out = np.zeros(1, np.int32)
    check_promotion[(1,)](out)
    assert out[0] == 1


def test_constexprs_divide_as_in_python_and_variables_as_in_c():
    @kernelopt.jit
    def divide(out, N: tl.constexpr):
        variable = N
        store_rows(out, (N // 2, N % 2, variable // 2, variable % 2, tl.cdiv(-variable, 2)), 1)

    out = np.zeros(5, np.int32)
    divide[(1,)](out, -7)
    assert out.tolist() == [-4, 1, -3, -1, 4]


@kernelopt.jit
def convert(x, out, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, tl.load(x + i).to(out.dtype.element_ty))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("int8", "uint32"),
        ("uint8", "int64"),
        ("int64", "int8"),
        ("uint32", "float32"),
        ("int16", "float16"),
        ("float16", "int32"),
        ("float64", "float16"),
        ("float32", "bool"),
        ("int32", "bool"),
        ("bool", "float32"),
    ],
)
def test_casts(source, target):
    x = np.array([0, 1, -1, 256, 100, -100, 77, 3]).astype(source)
    out = np.zeros(8, target)
    convert[(1,)](x, out, 8)
    assert_array_equal(out, x.astype(target))


def test_casts_to_integers_saturate():
    x = np.array([1e30, -1e30, np.nan, -2.9], np.float32)
    out = np.zeros(4, np.int32)
    convert[(1,)](x, out, 4)
    assert out.tolist() == [2**31 - 1, -(2**31), 0, -2]


@kernelopt.jit
def narrow(x, bits, back, TYPE: tl.constexpr, ROUNDING: tl.constexpr):
    i = tl.arange(0, 4)
    small = tl.load(x + i).to(TYPE, fp_downcast_rounding=ROUNDING)
    tl.store(bits + i, small.to(bits.dtype.element_ty, bitcast=True))
    tl.store(back + i, tl.cast(small, tl.float32))


@pytest.mark.parametrize(
    ("dtype", "rounding", "bits", "values"),
    [
        (tl.float8e4nv, "rtne", [0x38, 0xBA, 0x7E, 0x2A], [1, -1.25, 448, 0.3125]),
        (tl.float8e4nv, "rtz", [0x38, 0xB9, 0x7E, 0x29], [1, -1.125, 448, 0.28125]),
        (tl.float8e5, "rtne", [0x3C, 0xBD, 0x7B, 0x35], [1, -1.25, 57344, 0.3125]),
        (tl.bfloat16, "rtne", [0x3F80, 0xBF9A, 0x4974, 0x3E9A], [1, -1.203125, 999424, 0.30078125]),
        (
            tl.bfloat16,
            "rtz",
            [0x3F80, 0xBF99, 0x4974, 0x3E99],
            [1, -1.1953125, 999424, 0.298828125],
        ),
    ],
)
def test_narrow_floats(dtype, rounding, bits, values):
    x = np.array([1, -1.2, 1e6, 0.3], np.float32)
    raw, back = np.zeros(4, f"uint{dtype.primitive_bitwidth}"), np.zeros(4, np.float32)
    narrow[(1,)](x, raw, back, dtype, rounding)
    assert (raw.tolist(), back.tolist()) == (bits, values)


def test_special_literals():
    @kernelopt.jit
    def literals(out):
        rows = (
            tl.full((1,), float("-inf"), tl.float16),
            tl.full((1,), float("inf"), tl.bfloat16),
            tl.full((1,), float("nan"), tl.float64),
            tl.full((1,), 1000.0, tl.float8e4nv),
            tl.full((1,), 0.1, tl.float64),
            tl.full((1,), 0xFFFFFFFF, tl.uint32),
        )
        store_rows(out, rows, 1)

    out = np.zeros(6)
    literals[(1,)](out)
    assert_array_equal(out, [-np.inf, np.inf, np.nan, 448, 0.1, 2**32 - 1])


def test_boolean_operators_and_builtins():
    @kernelopt.jit
    def logic(out, n, MISSING: tl.constexpr):
        i = tl.arange(0, 8)
        rows = (i > 1 and i < n, i < 1 or i > n, not i < n, 2 <= i < n, min(i, n, 4), max(i, 3))
        store_rows(out, (*rows, abs(i - n), MISSING is not None and i < MISSING), 8)

    out = np.zeros((8, 8), np.int32)
    logic[(1,)](out, 5, None)
    i = np.arange(8)
    between = (i > 1) & (i < 5)
    expected = [between, (i < 1) | (i > 5), i >= 5, between, i.clip(0, 4), i.clip(3), abs(i - 5)]
    assert_array_equal(out, [*expected, 0 * i])
