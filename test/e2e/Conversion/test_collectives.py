"""Every kind of reduction and scan, on every element type and at every level of the block."""

import numpy as np
import pytest

from support.collectives import ANY, OF_BITS, OF_FLOATS, UNSIGNED, accumulate, run_collectives
from support.elements import DTYPES, ELEMENTS, FLOATS, decode, encode


def draw(element, shape):
    random = np.random.RandomState(0)
    if element not in FLOATS:
        return random.randint(-(2**62), 2**62, shape).astype(DTYPES[element]) | 1
    # Few enough that every partial sum is exact in the narrowest type.
    numbers = np.zeros(shape)
    numbers.flat[random.choice(numbers.size, 4, replace=False)] = [2, -1, -2, 1]
    return numbers


@pytest.mark.parametrize("element", [element for element in ELEMENTS if element != "i1"])
def test_every_kind(tools, element):
    kinds = ANY | (OF_FLOATS if element in FLOATS else OF_BITS | UNSIGNED)
    numbers = draw(element, (128,))
    for group, x in ((set(kinds) - {"mul"}, numbers), ({"mul"}, np.where(numbers, numbers, 1))):
        ops = [(name, kind, 0, "") for name in ("reduce", "scan") for kind in sorted(group)]
        results = run_collectives(tools, element, encode(x, element), ops)
        for (name, kind, _, _), result in zip(ops, results, strict=True):
            wanted = accumulate(kind, x, 0)
            got = decode(result, element) if element in FLOATS else result
            np.testing.assert_array_equal(
                got, wanted if name == "scan" else wanted[-1], f"{name} {kind}"
            )


def test_booleans(tools):
    x = np.zeros((4, 64), bool)
    x[1], x[2, 40], x[3, [0, 63]] = True, True, True
    ops = [(name, kind, 1, "") for name in ("reduce", "scan") for kind in OF_BITS]
    for (name, kind, _, _), got in zip(ops, run_collectives(tools, "i1", x, ops), strict=True):
        wanted = accumulate(kind, x, 1)
        np.testing.assert_array_equal(got, wanted if name == "scan" else wanted[:, -1])


def test_max_propagates_nan_and_maxnum_ignores_it(tools):
    x = np.arange(128, dtype=np.float32)
    x[77] = np.nan
    ops = [("reduce", kind, 0, "") for kind in ("max", "min", "maxnum", "minnum")]
    np.testing.assert_array_equal(run_collectives(tools, "f32", x, ops), [np.nan, np.nan, 127, 0])


@pytest.mark.parametrize(
    ("element", "identities"),
    [
        ("i8", {"add": 0, "mul": 1, "max": -128, "min": 127, "umax": 0, "umin": -1, "and": -1}),
        ("f32", {"add": 0, "mul": 1, "max": -np.inf, "min": np.inf}),
    ],
)
def test_an_exclusive_scan_starts_with_the_identity(tools, element, identities):
    ops = [("scan", kind, 0, "exclusive") for kind in identities]
    results = run_collectives(tools, element, encode([3, 5], element), ops)
    assert [got.tolist() for got in results] == [[first, 3] for first in identities.values()]


@pytest.mark.parametrize(
    ("shape", "warps"),
    [
        ((1,), 4),
        ((8,), 4),
        ((1024,), 32),
        ((1024,), 1),
        ((4, 128), 4),
        ((64, 2), 8),
        ((4, 8, 16), 2),
    ],
    ids=str,
)
def test_every_axis_and_direction(tools, shape, warps):
    x, ops, wanted = draw("i32", shape), [], []
    for axis in range(len(shape)):
        forwards = accumulate("add", x, axis)
        backwards = np.flip(accumulate("add", np.flip(x, axis), axis), axis)
        ops.append(("reduce", "add", axis, ""))
        ops += [
            ("scan", "add", axis, f) for f in ("", "exclusive", "reverse", "exclusive, reverse")
        ]
        wanted += [forwards.take(-1, axis), forwards, forwards - x, backwards, backwards - x]
    for op, got, y in zip(ops, run_collectives(tools, "i32", x, ops, warps), wanted, strict=True):
        np.testing.assert_array_equal(got, y, str(op))


def test_threads_agree_on_a_reduction_that_does_not_commute(tools):
    source = """
    kernel.func @agree(%out: memref<256xi32>) {
      %i = kernel.iota : tensor<256xi32>
      %one = kernel.reduce %i axis 0 : tensor<256xi32> -> i32 {
      ^bb0(%left: i32, %right: i32):
        %twice = arith.addi %left, %left : i32
        %skewed = arith.subi %twice, %right : i32
        kernel.yield %skewed : i32
      }
      %all = kernel.splat %one : tensor<256xi32>
      %p = kernel.global_ptr %out[%i] : memref<256xi32>[tensor<256xi32>]
      kernel.store %p, %all : tensor<256x!kernel.ptr<i32, global>>
      kernel.return
    }"""
    assert len(set(tools.run(source, np.arange(256, dtype=np.int32))[0])) == 1
