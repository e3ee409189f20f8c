"""Narrow floats are converted, computed and shuffled two at a time."""

import numpy as np
import pytest

from support.collectives import accumulate, run_collectives
from support.elements import decode, encode, spell_map


@pytest.mark.parametrize(
    ("source", "result", "op", "instruction"),
    [
        ("f32", "bf16", "arith.truncf %a : {f32} to {bf16}", "cvt.rn.bf16x2.f32"),
        ("f32", "f16", "arith.truncf %a : {f32} to {f16}", "cvt.rn.f16x2.f32"),
        ("bf16", "f8E5M2", "arith.truncf %a : {bf16} to {f8E5M2}", "cvt.rn.satfinite.e5m2x2.f32"),
        ("f8E4M3FN", "f32", "arith.extf %a : {f8E4M3FN} to {f32}", "cvt.rn.f16x2.e4m3x2"),
        ("f16", "f16", "arith.mulf %a, %b : {f16}", "mul.rn.f16x2"),
        ("bf16", "bf16", "arith.maxnumf %a, %b : {bf16}", "max.bf16x2"),
    ],
)
def test_two_elements_take_one_instruction(tools, source, result, op, instruction):
    kernel = spell_map(64, [source, source], [(result, op)])
    assert tools.compile(kernel).expect().stdout.count(instruction) == 1


@pytest.mark.parametrize("element", ["f16", "bf16", "f8E5M2"])
@pytest.mark.parametrize("kind", ["max", "minnum"])
def test_reductions_keep_the_halves_of_a_pair_apart(tools, element, kind):
    numbers = np.random.RandomState(0).normal(size=(4, 8, 32))
    numbers[1, 2, 3] = np.nan
    data = encode(numbers, element)
    ops = [("reduce", kind, axis, "") for axis in range(3)]
    for axis, got in enumerate(run_collectives(tools, element, data, ops)):
        wanted = accumulate(kind, decode(data, element), axis).take(-1, axis)
        np.testing.assert_array_equal(decode(got, element), wanted)
