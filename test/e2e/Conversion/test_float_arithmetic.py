"""Float arithmetic is IEEE's, and each `math` op is close to the true function."""

import itertools
import math

import numpy as np
import pytest

from support.elements import FLOATS, apply, assert_same, decode, encode

CORNERS = [0.0, -0.0, 1.0, -1.5, 3.0, 0.1, 1e-40, 448.0, 6e4, 3e38, np.inf, -np.inf, np.nan]


def order_zeros(function, choose):
    """`maximumf` and `minimumf` put -0 below +0."""
    return lambda a, b: np.where((a == 0) & (b == 0), np.where(choose(a), a, b), function(a, b))


EXACT = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.maximumf": order_zeros(np.maximum, lambda a: ~np.signbit(a)),
    "arith.minimumf": order_zeros(np.minimum, np.signbit),
}
ANGULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
UNARY = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "sqrt", "cbrt")},
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p")},
    **{name: getattr(np, name) for name in (*ANGULAR, "floor", "ceil", "trunc")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ANGULAR},
    "absf": np.abs,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "round": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "roundeven": np.rint,
}
BINARY = {"powf": np.power, "atan2": np.arctan2, "copysign": np.copysign}
#: A few units in the last place.
TOLERANCES = {"f16": 2e-3, "bf16": 1.6e-2, "f32": 6e-7, "f64": 2e-15}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def get_pairs(numbers, element):
    columns = np.array(list(itertools.product(numbers, repeat=2))).T
    return [(element, encode(column, element)) for column in columns]


@pytest.mark.parametrize("element", FLOATS)
def test_basic_ops_round_correctly(tools, element):
    inputs = get_pairs(CORNERS, element)
    a, b = (decode(array, element) for _, array in inputs)
    outputs = [(element, f"{name} %a, %b : {{{element}}}") for name in EXACT]
    for (name, meaning), got in zip(EXACT.items(), apply(tools, inputs, outputs), strict=True):
        assert_same(got, encode(meaning(a, b), element), element, name)


@pytest.mark.parametrize("element", FLOATS)
def test_comparisons_and_nan(tools, element):
    inputs = get_pairs([-1.0, -0.0, 0.0, 2.0, np.nan], element)
    a, b = (decode(array, element) for _, array in inputs)
    nan = np.isnan(a) | np.isnan(b)
    ordered = {
        "eq": a == b,
        "ne": (a != b) & ~nan,
        "lt": a < b,
        "le": a <= b,
        "gt": a > b,
        "ge": a >= b,
    }
    wanted = {"ord": ~nan, "uno": nan}
    for name, holds in ordered.items():
        wanted |= {f"o{name}": holds, f"u{name}": holds | nan}
    outputs = [("i1", f"arith.cmpf {name}, %a, %b : {{{element}}}") for name in wanted]
    outputs += [
        (element, f"arith.{name} %a, %b : {{{element}}}") for name in ("maxnumf", "minnumf")
    ]
    *verdicts, most, least = apply(tools, inputs, outputs)
    for name, got in zip(wanted, verdicts, strict=True):
        np.testing.assert_array_equal(got, wanted[name], name)
    np.testing.assert_array_equal(decode(most, element), np.fmax(a, b))
    np.testing.assert_array_equal(decode(least, element), np.fmin(a, b))


@pytest.mark.parametrize("element", TOLERANCES)
def test_math_ops(tools, element):
    inputs = get_pairs([0.0, 0.3, -0.5, 1.0, 2.5, -3.5, np.inf, np.nan], element)
    a, b = (decode(array, element) for _, array in inputs)
    wanted = {f"{name} %a": meaning(a) for name, meaning in UNARY.items()}
    wanted |= {f"{name} %a, %b": meaning(a, b) for name, meaning in BINARY.items()}
    wanted["fma %a, %b, %a"] = a * b + a
    outputs = [(element, f"math.{op} : {{{element}}}") for op in wanted]
    for op, got in zip(wanted, apply(tools, inputs, outputs), strict=True):
        rounded = decode(encode(wanted[op], element), element)
        np.testing.assert_allclose(decode(got, element), rounded, TOLERANCES[element], err_msg=op)


@pytest.mark.parametrize("element", FLOATS)
def test_classes_and_negation(tools, element):
    array = encode(CORNERS, element)
    tests = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}
    outputs = [("i1", f"math.{name} %a : {{{element}}}") for name in tests]
    outputs.append((element, f"arith.negf %a : {{{element}}}"))
    *verdicts, negated = apply(tools, [(element, array)], outputs)
    for (name, meaning), got in zip(tests.items(), verdicts, strict=True):
        np.testing.assert_array_equal(got, meaning(decode(array, element)), name)
    finite = np.isfinite(decode(array, element))
    assert_same(negated[finite], encode(-decode(array, element), element)[finite], element)


def test_approximate_functions_are_close(tools):
    a = np.linspace(0.1, 3, 32, dtype=np.float32)
    names = ["exp", "exp2", "log", "log2", "sin", "cos", "sqrt", "rsqrt"]
    outputs = [("f32", f"math.{name} %a fastmath<afn> : {{f32}}") for name in names]
    outputs.append(("f32", "arith.divf %r0, %a fastmath<afn> : {f32}"))
    wanted = [UNARY[name](a) for name in names] + [np.exp(a) / a]
    np.testing.assert_allclose(apply(tools, [("f32", a)], outputs), wanted, rtol=2e-6, atol=2e-6)


def test_a_product_is_rounded_unless_it_may_contract(tools):
    a = np.full(2, 1 + 2.0**-12, np.float32)
    outputs = [("f32", "arith.mulf %a, %a : {f32}"), ("f32", "arith.subf %r0, %b : {f32}")]
    assert apply(tools, [("f32", a), ("f32", a * a)], outputs)[1].tolist() == [0, 0]


def test_promising_no_nan_changes_nothing(tools):
    outputs = [
        ("f32", "arith.mulf %a, %a fastmath<nnan, ninf> : {f32}"),
        ("i1", "arith.cmpf uno, %r0, %r0 fastmath<fast> : {f32}"),
    ]
    assert apply(tools, [("f32", np.float32([np.nan, 1]))], outputs)[1].tolist() == [True, False]
