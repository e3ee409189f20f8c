"""Matmuls that become several dots: scaled operands, split precisions and batches."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl
from support.assembly import assert_assembles

FORMATS = {
    "e2m1": ml_dtypes.float4_e2m1fn,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "bf16": ml_dtypes.bfloat16,
    "fp16": np.float16,
}


@kernelopt.jit
def read(x, SHAPE: tl.constexpr):
    if x is None:
        return None
    return tl.load(x + tl.arange(0, tl.zeros(SHAPE, tl.int8).numel)).reshape(SHAPE)


@kernelopt.jit
def write(out, tile):
    tl.store(out + tl.arange(0, tile.numel), tile.reshape(tile.numel))


@kernelopt.jit
def scaled(a, sa, b, sb, out, SHAPES: tl.constexpr, FORMS: tl.constexpr, ALONG_K: tl.constexpr):
    left, right = read(a, SHAPES[0]), read(b, SHAPES[2])
    product = tl.dot_scaled(
        left,
        read(sa, SHAPES[1]),
        FORMS[0],
        right,
        read(sb, SHAPES[3]),
        FORMS[1],
        read(out, SHAPES[4]),
        lhs_k_pack=ALONG_K[0],
        rhs_k_pack=ALONG_K[1],
    )
    write(out, product)


def encode(values, form, axis):
    """The bits, with two of e2m1 in each byte."""
    codes = values.astype(FORMATS[form])
    codes = codes.view(f"u{codes.itemsize}")
    if form != "e2m1":
        return codes
    low, high = (np.take(codes, range(k, codes.shape[axis], 2), axis) for k in (0, 1))
    return np.ascontiguousarray(low | high << 4)


def prepare(forms, along_k=(True, True), has_scales=(True, True), batch=(), nvfp4=False):
    """The arguments of `scaled`, and what it must give."""
    rng = np.random.default_rng(0)
    m, n, k, group = 32, 16, 64, 16 if nvfp4 else 32
    sizes = [0, 0.5, 1, 1.5, 2, 3, 4, 6]
    arguments, factors = [], []
    for form, outer, is_along_k, has_scale in zip(forms, (m, n), along_k, has_scales, strict=True):
        values = rng.choice(sizes + [-x for x in sizes], (*batch, outer, k))
        powers = rng.integers(-2, 3, (*batch, outer, k // group)) * has_scale
        scales = (1.5 * 2.0**powers).astype(FORMATS["e4m3"]) if nvfp4 else np.uint8(127 + powers)
        factors.append(values * np.repeat((1.5 if nvfp4 else 1) * 2.0**powers, group, -1))
        arguments += [encode(values, form, -1 if is_along_k else -2), scales if has_scale else None]
    arguments[2] = np.ascontiguousarray(arguments[2].swapaxes(-1, -2))
    arguments.append(np.ones((*batch, m, n), np.float32))
    shapes = tuple(getattr(each, "shape", None) for each in arguments)
    return [*arguments, shapes, forms, along_k], 1 + factors[0] @ factors[1].swapaxes(-1, -2)


@pytest.mark.parametrize(
    ("forms", "options"),
    [
        (("e4m3", "e5m2"), {}),
        (("e2m1", "e2m1"), {}),
        (("e2m1", "fp16"), {"has_scales": (True, False)}),
        (("bf16", "e2m1"), {"has_scales": (False, True)}),
        (("fp16", "e4m3"), {"has_scales": (False, False)}),
        (("e2m1", "e2m1"), {"along_k": (False, False)}),
        (("e5m2", "e2m1"), {"along_k": (True, False), "batch": (2,)}),
        (("e2m1", "e2m1"), {"nvfp4": True}),
    ],
)
def test_scaled_operands(run, forms, options):
    arguments, expected = prepare(forms, **options)
    run(scaled[(1,)], *arguments)
    assert_array_equal(arguments[4], expected)


def test_the_least_scale_and_the_one_that_is_nan(run):
    arguments, _ = prepare(("e4m3", "e4m3"))
    a, sa, b, sb, out = arguments[:5]
    a[:], b[:], sa[:], sb[:] = 0x40, 0x38, 0, 254
    sa[3, 1] = 255
    run(scaled[(1,)], *arguments)
    assert np.isnan(out[3]).all()
    assert (np.delete(out, 3, 0) == 1 + 2 * 64).all()


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
def test_scaled_operands_use_the_tensor_cores(ptxas, arch):
    ptx = scaled.compile(*prepare(("e2m1", "e4m3"))[0], arch=arch).ptx
    assert ".f32.bf16.bf16" in ptx
    assert_assembles(ptxas, ptx, arch)


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (6, ("e2m1", "e4m3"), "cannot multiply"),
        (6, ("e3m2", "e4m3"), "a format is one of"),
        (6, ("bf16", "e4m3"), "does not hold bf16"),
        (7, (False, True), "only an i8 holds a pair"),
        (5, ((32, 64), (2, 32), (64, 16), (16, 2), (32, 16)), "does not hold the scales of 32"),
    ],
)
def test_what_does_not_fit_is_refused(position, value, message):
    arguments, _ = prepare(("e4m3", "e4m3"))
    arguments[position] = value
    with pytest.raises(kernelopt.CompileError, match=message):
        _ = scaled.compile(*arguments).ptx


@kernelopt.jit
def square(x, out, SHAPE: tl.constexpr, PRECISION: tl.constexpr, DTYPE: tl.constexpr):
    tile = read(x, SHAPE)
    write(out, tl.dot(tile, tile, input_precision=PRECISION, out_dtype=DTYPE))


def compute_square(run, x, precision=None, dtype=tl.float32):
    out = np.zeros(x.shape, np.int32 if x.dtype == np.int8 else np.float32)
    run(square[(1,)], x, out, x.shape, precision, dtype)
    return out


@pytest.mark.parametrize(("precision", "bits"), [("bf16x3", 15), ("tf32x3", 19), ("bf16x6", 21)])
def test_split_operands_recover_their_bits(run, precision, bits):
    x = np.random.default_rng(0).normal(size=(32, 32)).astype(np.float32)
    exact = x.astype(np.float64) @ x
    assert (abs(compute_square(run, x, precision) - exact) < 2.0**-bits * (abs(x) @ abs(x))).all()
    x[:] = 1
    x[0, 0] = np.inf
    assert_array_equal(compute_square(run, x, precision), x @ x)


@pytest.mark.parametrize(
    ("shape", "dtype", "out_dtype"),
    [((2, 1, 4, 16, 16), np.float16, tl.float32), ((2, 32, 32), np.int8, tl.int8)],
)
def test_batches_of_any_rank(run, shape, dtype, out_dtype):
    x = np.random.default_rng(0).integers(-100, 100, shape)
    assert_array_equal(compute_square(run, x.astype(dtype), dtype=out_dtype), x @ x)
