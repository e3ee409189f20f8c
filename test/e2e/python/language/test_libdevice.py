"""The functions of libdevice that `math` has no op for."""

import math
import runpy
import statistics
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kernelopt
import kernelopt.language as tl

NORMAL = statistics.NormalDist()
ANGLES = (np.arange(400) + 0.5) * np.pi / 400


def bessel_j(n, x):
    return np.cos(n * ANGLES - x * np.sin(ANGLES)).mean()


def bessel_i(n, x):
    return (np.exp(x * np.cos(ANGLES)) * np.cos(n * ANGLES)).mean()


# Expressions of a number x from 0 to 1, and what each should give.
REALS = {
    "sinpi(x * 8)": lambda x: math.sin(8 * math.pi * x),
    "cospi(x * -8)": lambda x: math.cos(8 * math.pi * x),
    "exp10(x)": lambda x: 10**x,
    "rcbrt(x)": lambda x: x ** (-1 / 3),
    "logb(x)": lambda x: math.frexp(x)[1] - 1,
    "ilogb(x)": lambda x: math.frexp(x)[1] - 1,
    "lgamma(x)": math.lgamma,
    "tgamma(x)": math.gamma,
    "erfinv(-x)": lambda x: NORMAL.inv_cdf((1 - x) / 2) / 2**0.5,
    "erfcinv(2 * x)": lambda x: -NORMAL.inv_cdf(x) / 2**0.5,
    "erfcx(8 * x)": lambda x: math.exp(64 * x * x) * math.erfc(8 * x),
    "erfcx(x * 2.0**40) * 2.0**40": lambda x: math.pi**-0.5 / x,
    "normcdf(x)": NORMAL.cdf,
    "normcdfinv(x)": NORMAL.inv_cdf,
    "j0(8 * x)": lambda x: bessel_j(0, 8 * x),
    "jn(3, 8 * x)": lambda x: bessel_j(3, 8 * x),
    # The Wronskian of neighbouring orders.
    "j1(x) * y0(x) - j0(x) * y1(x)": lambda x: 2 / math.pi / x,
    "jn(3, x) * yn(2, x) - jn(2, x) * yn(3, x)": lambda x: 2 / math.pi / x,
    "cyl_bessel_i0(-16 * x)": lambda x: bessel_i(0, 16 * x),
    "cyl_bessel_i1(-16 * x)": lambda x: -bessel_i(1, 16 * x),
    "hypot(x, 2.0)": lambda x: math.hypot(x, 2),
    "rnorm3d(x, 1.0, x)": lambda x: 1 / math.hypot(x, 1, x),
    "norm4d(1.0, x, 2.0, 3.0)": lambda x: math.hypot(1, x, 2, 3),
    "remainder(x, 0.25)": lambda x: math.remainder(x, 0.25),
    "fdim(x, 0.5)": lambda x: max(x - 0.5, 0),
    "ldexp(x, 5)": lambda x: 32 * x,
    "pow(-x, tl.full((), -3, tl.int32))": lambda x: -(x**-3),
}
HEADER = """import kernelopt
import kernelopt.language as tl
from kernelopt.language.extra.libdevice import *
@kernelopt.jit
def kernel(given, out, N: tl.constexpr):
    i = tl.arange(0, N)
    x = tl.load(given + i)
"""


@pytest.fixture
def define(tmp_path):
    """A kernel that writes a row for each expression."""

    def define(expressions):
        lines = [f"    tl.store(out + {n} * N + i, {each})\n" for n, each in enumerate(expressions)]
        path = tmp_path / "kernel.py"
        path.write_text(HEADER + "".join(lines))
        return runpy.run_path(str(path))["kernel"]

    return define


@pytest.fixture
def compute(define, run):
    def compute(expressions, x, dtype):
        out = np.zeros((len(expressions), len(x)), dtype)
        run(define(expressions)[(1,)], x, out, len(x))
        return out

    return compute


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-6), (np.float64, 1e-11)])
def test_functions_of_reals(compute, dtype, tolerance):
    x = ((np.arange(64) + 0.375) / 64).astype(dtype)
    for got, (text, reference) in zip(compute(REALS, x, dtype), REALS.items(), strict=True):
        assert_allclose(got, [*map(reference, x.tolist())], tolerance, tolerance, err_msg=text)


def test_the_ends_of_ranges(compute):
    expressions = ["erfinv(x)", "normcdfinv(x)", "sinpi(x)", "cyl_bessel_i1(x)"]
    inf, nan = np.inf, np.nan
    expected = [[0, inf, nan, nan], [-inf, inf, nan, nan], [0, 0, 0, nan], [0, 0.565159, inf, nan]]
    assert_allclose(compute(expressions, np.float32([0, 1, 2000, nan]), np.float32), expected, 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("call", "get_excess"),
    [
        ("add_{}(x, 2.0**-70)", lambda y, x: y - x - Fraction(2) ** -70),
        ("mul_{}(x, x)", lambda y, x: y - x * x),
        ("fma_{}(x, x, -x)", lambda y, x: y - x * x + x),
        ("rcp_{}(x)", lambda y, x: y - 1 / x),
        ("sqrt_{}(abs(x))", lambda y, x: y * y - abs(x)),
    ],
)
def test_directed_roundings_enclose_the_exact_value(compute, dtype, call, get_excess):
    x = np.random.default_rng(0).normal(size=32).astype(dtype)
    down, up, inward = compute([call.format(mode) for mode in ("rd", "ru", "rz")], x, dtype)
    for each in zip(down.tolist(), up.tolist(), x.tolist(), strict=True):
        low, high, given = map(Fraction, each)
        assert get_excess(low, given) < 0 < get_excess(high, given)
    assert (np.nextafter(down, np.inf, dtype=dtype) == up).all()
    assert (inward == np.where(up > 0, down, up)).all()


def test_functions_of_integers_and_bits(compute):
    expected = {
        "brev(x)": ~(1 << 30),
        "byte_perm(x, 0x11, 0x4CC0)": 0x111111FD,
        "mulhi(x, 2**30)": -1,
        "mulhi(x.to(tl.uint32), 2**30)": 2**30 - 1,
        "mul24(x, 0x1000005)": -15,
        "sad(x, 4, 1)": 8,
        "hadd(x, -(2**31))": -(2**30) - 2,
        "rhadd(x, 0)": -1,
        "double2hiint(hiloint2double(5, x))": 5,
        "double2loint(hiloint2double(5, x))": -3,
        "double2ll_ru(int2double_rn(x) / 2)": -1,
        "float2ull_rd(uint2float_rz(x))": 2**32 - 256,
        "float_as_int(nextafter(0.0, x.to(tl.float32)))": 1 - 2**31,
    }
    out = compute(expected, np.int32([-3]), np.int64)
    assert dict(zip(expected, out[:, 0], strict=True)) == expected


def test_other_types_are_refused(define):
    with pytest.raises(kernelopt.CompileError, match=r"libdevice.j0 takes \(fp32,\) or"):
        define(["j0(x)"]).compile(tl.int32, tl.int32, 32)
