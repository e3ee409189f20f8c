"""Mathematical functions, libdevice and random numbers."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelopt
import kernelopt.language as tl
from kernelopt.language.extra import libdevice

erf = np.vectorize(math.erf)


@kernelopt.jit
def apply_each(inputs, out, FUNCTIONS: tl.constexpr):
    i = tl.arange(0, 32)
    operands = [tl.load(x + i) for x in inputs]
    for row, function in enumerate(FUNCTIONS):
        tl.store(out + row * 32 + i, function(*operands))


def check(table, *inputs, rtol=0.0):
    out = np.zeros((len(table), 32), inputs[0].dtype)
    apply_each[(1,)](inputs, out, tuple(table))
    for row, (function, reference) in zip(out, table.items(), strict=True):
        expected = np.asarray(reference(*inputs)).astype(out.dtype)
        if rtol:
            assert_allclose(row, expected, rtol=rtol, atol=rtol, err_msg=function.__name__)
        else:
            assert_array_equal(row, expected, err_msg=function.__name__)


@pytest.mark.parametrize(
    ("dtype", "rtol"), [("float16", 4e-3), ("float32", 4e-6), ("float64", 1e-13)]
)
def test_functions_of_the_language(dtype, rtol):
    table = {
        tl.exp: np.exp,
        tl.exp2: np.exp2,
        tl.log: np.log,
        tl.log2: np.log2,
        tl.sqrt: np.sqrt,
        tl.sqrt_rn: np.sqrt,
        tl.rsqrt: lambda x: 1 / np.sqrt(x),
        tl.sin: np.sin,
        tl.cos: np.cos,
        tl.erf: erf,
        tl.floor: np.floor,
        tl.ceil: np.ceil,
        tl.sigmoid: lambda x: 1 / (1 + np.exp(-x)),
        tl.softmax: lambda x: np.exp(x) / np.exp(x).sum(),
    }
    check(table, np.linspace(0.1, 3, 32, dtype=dtype), rtol=rtol)


def test_unary_libdevice():
    same = "cos cosh sin sinh tan tanh exp exp2 expm1 log log2 log10 log1p sqrt cbrt"
    table = {getattr(libdevice, name): getattr(np, name) for name in same.split()}
    for name in ("cos", "sin", "sinh", "tan", "tanh"):
        table[getattr(libdevice, f"a{name}")] = getattr(np, f"arc{name}")
    for name in ("exp", "log", "log2", "log10", "sin", "cos", "tan"):
        table[getattr(libdevice, f"fast_{name}f")] = getattr(np, name)
    table |= {
        libdevice.erfc: lambda x: 1 - erf(x),
        libdevice.normcdf: lambda x: (1 + erf(x / 2**0.5)) / 2,
        libdevice.exp10: lambda x: 10**x,
        libdevice.fast_exp10f: lambda x: 10**x,
        libdevice.rcp_rn: lambda x: 1 / x,
    }
    check(table, np.linspace(0.05, 0.95, 32, dtype=np.float32), rtol=4e-6)


def test_rounding():
    def away(x):
        return np.trunc(x + np.copysign(0.5, x))

    table = {
        libdevice.rint: np.rint,
        libdevice.llrint: np.rint,
        libdevice.float2int_rn: np.rint,
        libdevice.float2int_rd: np.floor,
        libdevice.float2int_ru: np.ceil,
        libdevice.trunc: np.trunc,
        libdevice.round: away,
        libdevice.llround: away,
        libdevice.saturatef: lambda x: x.clip(0, 1),
    }
    check(table, np.arange(-16, 16, dtype=np.float32) / 4)


def test_classification():
    table = {
        libdevice.isnan: np.isnan,
        libdevice.isinf: np.isinf,
        libdevice.finitef: np.isfinite,
        libdevice.signbit: np.signbit,
        libdevice.float_as_int: lambda x: x.view(np.int32),
    }
    check(table, np.resize(np.array([np.nan, np.inf, -np.inf, -0.0, 1], np.float32), 32))


def test_functions_of_several_floats():
    x, y, z = np.random.default_rng(0).uniform(0.5, 3, (3, 32)).astype(np.float32)
    table = {
        libdevice.pow: np.power,
        libdevice.fast_powf: np.power,
        libdevice.atan2: np.arctan2,
        libdevice.copysign: np.copysign,
        libdevice.fmod: np.fmod,
        libdevice.fast_dividef: np.divide,
        tl.fdiv: np.divide,
    }
    check(table, x, -y, rtol=4e-6)
    check({tl.div_rn: np.divide, libdevice.mul_rn: np.multiply, libdevice.add_rn: np.add}, x, y)
    check({tl.fma: lambda x, y, z: x * y + z, tl.clamp: np.clip}, x, y, y + z, rtol=1e-6)


@pytest.mark.parametrize("width", [32, 64])
def test_bit_functions(width):
    x, y = np.random.default_rng(0).integers(0, 2**width, (2, 32), f"uint{width}")
    x[:3] = 0, 1, 48
    check({tl.umulhi: lambda x, y: x.astype(object) * y.astype(object) >> width}, x, y)
    table = {
        libdevice.popc: lambda x: [n.bit_count() for n in x.tolist()],
        libdevice.clz: lambda x: [width - n.bit_length() for n in x.tolist()],
        libdevice.ffs: lambda x: [(n & -n).bit_length() for n in x.tolist()],
    }
    check(table, x)


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        (0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        (-1, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    ],
)
def test_philox_gives_the_published_answers(word, expected):
    """The known answers of Philox4x32-10 for counters and keys of all zeros or all ones."""

    @kernelopt.jit
    def encrypt(out, word):
        words = tl.philox(word, word, word, word, word)
        for n in tl.static_range(4):
            tl.store(out + n, words[n])

    out = np.zeros(4, np.uint32)
    encrypt[(1,)](out, word)
    assert out.tolist() == expected


@kernelopt.jit
def draw(bits, uniform, normal, seed, first, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(bits + i, tl.randint(seed, first + i))
    tl.store(uniform + i, tl.rand(seed, first + i))
    tl.store(normal + i, tl.randn(seed, first + i))


@pytest.mark.parametrize(
    ("seed", "first", "bits", "uniform", "normal"),
    [
        (42, 0, [2632642643, 4242219303], [0.77408016, 0.024562696], [0.66061336, -1.5427135]),
        (-7, 1000, [2064579841, 1179947377], [0.96139485, 0.54945576], [-0.15743873, -0.803758]),
        (
            1099511627781,
            8589934592,
            [1715975704, 3281311721],
            [0.7990634, 0.47202012],
            [-0.18370543, -1.1059963],
        ),
    ],
)
def test_random_numbers_are_tritons(seed, first, bits, uniform, normal):
    """The expected values were drawn by Triton 3.6."""
    out = np.zeros(2, np.uint32), np.zeros(2, np.float32), np.zeros(2, np.float32)
    draw[(1,)](*out, seed, first, 2)
    assert out[0].tolist() == bits
    assert_array_equal(out[1], np.float32(uniform))
    assert_allclose(out[2], normal, rtol=1e-5)


@pytest.mark.parametrize("fuses", [False, True])
def test_a_sum_of_products_is_fused_where_that_is_allowed(fuses):
    @kernelopt.jit
    def dot_rows(x, y, out):
        at = tl.arange(0, 4)[:, None] * 512 + tl.arange(0, 512)
        tl.store(out + tl.arange(0, 4), tl.sum(tl.load(x + at) * tl.load(y + at), 1))

    x, y = np.random.default_rng(0).integers(-9, 9, (2, 4, 512)).astype(np.float32)
    out = np.zeros(4, np.float32)
    compiled = dot_rows[(1,)](x, y, out, enable_fp_fusion=fuses)
    np.testing.assert_array_equal(out, (x * y).sum(1))
    assert (compiled.ptx.count("fma.rn.f32") >= 12) if fuses else ("fma" not in compiled.ptx)
