"""Integer arithmetic is total, and the device, the folder and the prover agree on its corners."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from support.elements import DTYPES, INTEGERS, apply


def divide(rounding):
    return lambda a, b, bits: rounding(Fraction(a, b)) if b else 0


def remainder(a, b, bits):
    return a - b * math.trunc(Fraction(a, b)) if b else a


def unsigned(function):
    return lambda a, b, bits: function(a % 2**bits, b % 2**bits, bits)


def shift_right(a, b, bits):
    return a >> min(b % 2**bits, bits)


MEANINGS = {
    "addi": lambda a, b, bits: a + b,
    "subi": lambda a, b, bits: a - b,
    "muli": lambda a, b, bits: a * b,
    "divsi": divide(math.trunc),
    "divui": unsigned(divide(math.trunc)),
    "ceildivsi": divide(math.ceil),
    "ceildivui": unsigned(divide(math.ceil)),
    "floordivsi": divide(math.floor),
    "remsi": remainder,
    "remui": unsigned(remainder),
    "shli": lambda a, b, bits: a << min(b % 2**bits, bits),
    "shrsi": shift_right,
    "shrui": unsigned(shift_right),
    "minsi": lambda a, b, bits: min(a, b),
    "maxui": unsigned(lambda a, b, bits: max(a, b)),
}


def evaluate(name, a, b, bits):
    half = 2 ** (bits - 1)
    return (MEANINGS[name](a, b, bits) + half) % (2 * half) - half


def get_corners(bits):
    top = 2 ** (bits - 1)
    return [-top, -top + 1, -7, -2, -1, 0, 1, 2, 7, bits - 1, bits, top - 1]


@pytest.mark.parametrize("element", INTEGERS)
def test_corners_on_the_device(tools, element):
    bits = int(element[1:])
    pairs = list(itertools.product(get_corners(bits), repeat=2))
    inputs = [(element, column) for column in np.array(pairs, DTYPES[element]).T]
    outputs = [(element, f"arith.{name} %a, %b : {{{element}}}") for name in MEANINGS]
    for name, got in zip(MEANINGS, apply(tools, inputs, outputs), strict=True):
        wrong = [
            (a, b, x)
            for (a, b), x in zip(pairs, got, strict=True)
            if x != evaluate(name, a, b, bits)
        ]
        assert not wrong, name


def spell_constant_corners(element, use):
    """Each op on constant corners; `use` gives the lines that consume its result."""
    bits = int(element[1:])
    lefts, rights = [-(2 ** (bits - 1)), -7, 7], [-2, -1, 0, bits]
    lines, wanted = [], []
    for n, (name, a, b) in enumerate(itertools.product(MEANINGS, lefts, rights)):
        wanted.append(evaluate(name, a, b, bits))
        lines += [
            f"%a{n} = arith.constant {a} : {element}",
            f"%b{n} = arith.constant {b} : {element}",
            f"%r{n} = arith.{name} %a{n}, %b{n} : {element}",
            *use(n, wanted[-1]),
        ]
    head = f"kernel.func @corners(%out: memref<{len(wanted)}x{element}>) {{"
    return "\n".join([head, *lines, "kernel.return", "}"]), wanted


def store(element, n):
    buffer = f"memref<{len(MEANINGS) * 12}x{element}>"
    return [
        f"%p{n} = kernel.global_ptr %out[%i{n}] : {buffer}[{element}]",
        f"kernel.store %p{n}, %r{n} : !kernel.ptr<{element}, global>",
    ]


@pytest.mark.parametrize("element", ["i32", "i64"])
def test_the_folder_and_the_prover_agree_with_the_device(tools, element):
    def use(n, wanted):
        # The index is n if the result is as wanted, and -1 otherwise.
        return [
            f"%w{n} = arith.constant {wanted} : {element}",
            f"%n{n} = arith.constant {n} : {element}",
            f"%bad{n} = arith.constant -1 : {element}",
            f"%same{n} = arith.cmpi eq, %r{n}, %w{n} : {element}",
            f"%i{n} = arith.select %same{n}, %n{n}, %bad{n} : {element}",
            *store(element, n),
        ]

    source, wanted = spell_constant_corners(element, use)
    assert tools.run(source, np.ones(len(wanted), DTYPES[element]))[0].tolist() == wanted


def test_poison_flags_change_nothing(tools):
    a, b = np.array([2**31 - 1, -5, 7, -(2**31)], np.int32), np.array([1, 2, 31, 3], np.int32)
    outputs = [
        ("i32", "arith.addi %a, %b overflow<nsw, nuw> : {i32}"),
        ("i1", "arith.cmpi sgt, %r0, %a : {i32}"),
        ("i32", "arith.divsi %a, %b exact : {i32}"),
        ("i32", "arith.shli %a, %b overflow<nsw> : {i32}"),
        ("i8", "arith.trunci %a overflow<nsw> : {i32} to {i8}"),
    ]
    got = apply(tools, [("i32", a), ("i32", b)], outputs)
    wanted = [a + b, a + b > a, np.trunc(a / b), a << b, a.astype(np.int8)]
    for x, y in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(x, y)


def test_division_by_a_difference_that_is_zero_keeps_the_kernel(tools):
    outputs = [("i32", "arith.subi %a, %a : {i32}"), ("i32", "arith.remsi %a, %r0 : {i32}")]
    assert apply(tools, [("i32", np.int32([5, -6]))], outputs)[1].tolist() == [5, -6]


@pytest.mark.parametrize("element", INTEGERS)
def test_bit_counts(tools, element):
    bits = int(element[1:])
    meanings = {
        "absi": lambda x: abs(x) if x > -(2 ** (bits - 1)) else x,
        "ctpop": lambda x: (x % 2**bits).bit_count(),
        "ctlz": lambda x: bits - (x % 2**bits).bit_length(),
        "cttz": lambda x: (x & -x).bit_length() - 1 if x else bits,
    }
    corners = get_corners(bits)
    outputs = [(element, f"math.{name} %a : {{{element}}}") for name in meanings]
    results = apply(tools, [(element, np.array(corners, DTYPES[element]))], outputs)
    for (name, meaning), got in zip(meanings.items(), results, strict=True):
        assert got.tolist() == [meaning(x) for x in corners], name


@pytest.mark.parametrize(
    ("begin", "end", "step"),
    [(2**31 - 5, 2**31 - 1, 3), (-(2**31), 2**31 - 1, 2**30), (3, 3, 1), (5, -5, 2)],
)
def test_a_loop_runs_its_mathematical_trip_count(tools, begin, end, step):
    out = tools.run(COUNT_TRIPS, begin, end, step, np.zeros(1, np.int32))[3]
    assert out[0] == len(range(begin, end, step))


@pytest.mark.parametrize("step", [0, -1])
def test_a_step_that_is_not_positive_faults(tools, step):
    outcome = tools.launch(COUNT_TRIPS, 0, 4, step, np.zeros(1, np.int32))
    assert outcome.status in (2, 3)
    assert "step" in outcome.stderr


COUNT_TRIPS = """
kernel.func @count_trips(%begin: i32, %end: i32, %step: i32, %out: memref<1xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %trips = scf.for %k = %begin to %end step %step iter_args(%so_far = %zero) -> i32 : i32 {
    %next = arith.addi %so_far, %one : i32
    scf.yield %next : i32
  }
  %p = kernel.global_ptr %out[%zero] : memref<1xi32>[i32]
  kernel.store %p, %trips : !kernel.ptr<i32, global>
  kernel.return
}"""
