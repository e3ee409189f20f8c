"""A `while` that may not end is kept, and one that waits on a plain load really waits."""

import re

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl

pytestmark = pytest.mark.filterwarnings("error::kernelopt.CompileWarning")


@kernelopt.jit
def in_the_test(flags):
    while tl.load(flags) == 0:
        pass


@kernelopt.jit
def in_the_body(flags):
    seen = tl.load(flags)
    while seen == 0:
        seen = tl.load(flags)


@kernelopt.jit
def on_a_tile(flags):
    while tl.min(tl.load(flags + tl.arange(0, 2))) == 0:
        pass


@kernelopt.jit
def one_after_another(flags):
    done = 0
    while done < 2:
        if tl.load(flags + done) != 0:
            done += 1


def hand_over(run, wait):
    @kernelopt.jit
    def kernel(flags, out):
        if tl.program_id(0) == 0:
            wait(flags)
            tl.store(out, tl.atomic_add(flags, 0))
        else:
            tl.atomic_xchg(flags + tl.arange(0, 2), 42)

    out = np.zeros(1, np.int32)
    run(kernel[(2,)], np.zeros(2, np.int32), out)
    return out[0]


@pytest.mark.parametrize("wait", [in_the_test, in_the_body, on_a_tile])
def test_a_wait_on_a_plain_load_waits_and_warns(run, wait):
    with pytest.warns(kernelopt.CompileWarning, match="(?s)waits on this plain load.*acquires"):
        assert hand_over(run, wait) == 42


def test_a_wait_whose_address_moves(run):
    assert hand_over(run, one_after_another) == 42


def test_a_wait_that_nothing_ends_is_a_deadlock():
    @kernelopt.jit
    def wait(flags):
        in_the_test(flags)

    with pytest.warns(kernelopt.CompileWarning, match="plain load"):
        compiled = wait[(1,)](np.ones(1, np.int32))
    assert "ld.volatile.global" in compiled.ptx
    assert ".nc" not in compiled.ptx
    with pytest.raises(kernelopt.KernelFault, match=r"\[deadlock\]"):
        wait[(1,)](np.zeros(1, np.int32))


def test_a_search_keeps_its_plain_loads():
    @kernelopt.jit
    def search(keys, out, key):
        low, high = 0, 64
        while low < high + tl.load(keys):
            middle = (low + high) // 2
            if tl.load(keys + middle) < key:
                low = middle + 1
            else:
                high = middle
        tl.store(out, low)

    out = np.zeros(1, np.int32)
    compiled = search[(1,)](np.arange(64, dtype=np.int32) * 2, out, 37)
    assert out[0] == 19
    assert "is_volatile" not in compiled.ir()


def test_a_loop_without_effects_reaches_the_ptx():
    @kernelopt.jit
    def collatz(n):
        if n > 2:
            while n != 1:
                n = tl.where(n % 2 == 0, n // 2, 3 * n + 1)

    ptx = collatz[(1,)](27).ptx
    assert re.search(r"^(\$\w+):.*\bbra(\.uni)?\s+\1;", ptx, re.DOTALL | re.MULTILINE)
