"""Every kind of atomic on every type that has it, in both memory spaces."""

import numpy as np
import pytest

from support.atomics import KINDS, MEANINGS, SIZE, spell
from support.elements import DTYPES, assert_same, decode, encode


def check(tools, element, space, kinds, suffix=""):
    random = np.random.RandomState(0)
    old, x = (encode(random.choice([-3, -1, 2, 5], SIZE), element) for _ in range(2))
    live, state = np.arange(SIZE) % 5 > 0, np.tile(old, (len(kinds), 1))
    source = spell(element, space, kinds, suffix)
    after, olds, *_ = tools.run(source, state, state, x, old[::-1].copy(), live)
    for n, kind in enumerate(kinds):
        if element == "bf16":
            new = encode(decode(old, element) + decode(x, element), element)
        else:
            new = MEANINGS[kind](old, x)
        assert_same(after[n], np.where(live, new, old), element, kind)
        assert_same(olds[n], np.where(live, old, DTYPES[element](0)), element, kind)


@pytest.mark.parametrize("space", ["global", "shared"])
@pytest.mark.parametrize("element", KINDS)
def test_every_kind(tools, element, space):
    check(tools, element, space, KINDS[element])


@pytest.mark.parametrize(
    ("suffix", "instruction"),
    [
        ("ordering acquire scope block", ("acquire", "cta")),
        ("ordering release scope system", ("release", "sys")),
        ("ordering acq_rel", ("acq_rel", "gpu")),
    ],
)
def test_ordering_and_scope_reach_the_instruction(tools, suffix, instruction):
    check(tools, "i32", "global", ["add", "cas"], suffix)
    ptx = tools.compile(spell("i32", "global", ["add", "cas"], suffix)).expect().stdout
    atomics = [line for line in ptx.splitlines() if "atom." in line]
    assert len(atomics) == 2
    assert all(f".{word}" in line for line in atomics for word in instruction)


def test_floats_are_ordered_by_sign_and_bits(tools):
    old = np.resize(np.float32([0.0, -0.0, np.inf, -np.inf]), SIZE)
    x = np.resize(np.float32([-0.0, 0.0, np.nan, -np.nan]), SIZE)
    state = np.stack([old, old])
    after = tools.run(
        spell("f32", "global", ["max", "min"]), state, state, x, x, np.ones(SIZE, bool)
    )[0]
    assert_same(after[0, :4], np.float32([0.0, 0.0, np.nan, -np.inf]), "f32")
    assert_same(after[1, :4], np.float32([-0.0, -0.0, np.inf, np.nan]), "f32")


@pytest.mark.parametrize("size", [1, 8, 512])
def test_each_element_of_each_block_draws_one_ticket(tools, size):
    source = f"""
    kernel.func @tickets(%counter: memref<1xi32>, %out: memref<3x{size}xi32>) {{
      %zero = arith.constant dense<0> : tensor<{size}xi32>
      %one = arith.constant dense<1> : tensor<{size}xi32>
      %p = kernel.global_ptr %counter[%zero] : memref<1xi32>[tensor<{size}xi32>]
      %ticket = kernel.atomic add %p, %one : tensor<{size}x!kernel.ptr<i32, global>>
      %block = kernel.program_id x
      %i = kernel.iota : tensor<{size}xi32>
      %q = kernel.global_ptr %out[%block, %i] : memref<3x{size}xi32>[i32, tensor<{size}xi32>]
      kernel.store %q, %ticket {{guarded}} : tensor<{size}x!kernel.ptr<i32, global>>
      kernel.return
    }}"""
    counter, out = tools.run(source, np.zeros(1, np.int32), np.zeros((3, size), np.int32), grid=3)
    assert counter[0] == 3 * size
    assert sorted(out.flat) == list(range(3 * size))
