"""A launch that breaks an optimistic check loses that check, and keeps the others."""

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.op_checks import run_to_fault

NAMES = "abcde"


@pytest.fixture
def launch(device):
    """`launch("b")` cuts `b` short. It gives the buffers that the variant guards, and its fault."""

    @kernelopt.jit
    def add_flagged(a, b, c, d, e, flags, out):
        i = tl.arange(0, 128)
        live = tl.load(flags + i) != 0
        total = tl.load(a + i, live) + tl.load(b + i, live) + tl.load(c + i, live)
        tl.store(out + i, total + tl.load(d + i, live) + tl.load(e + i, live))

    def call(short="", reads_past=False):
        tensors = [np.ones(64 if name in short else 128, np.int32) for name in NAMES]
        flags = np.int32(np.arange(128) < 64 + reads_past)
        out, ran = np.zeros(128, np.int32), []
        fault = run_to_fault(
            device, lambda *moved: ran.append(add_flagged[(1,)](*moved)), *tensors, flags, out
        )
        assert out.tolist() == [5] * 64 + [(5 - len(short)) * reads_past] + [0] * 63
        if reads_past:
            return str(fault)
        assert not fault
        accesses = ran[0].report["accesses"]
        return " ".join(sorted({x["buffer"] for x in accesses if x["bounds"] == "guarded"}))

    return call


def test_only_the_accesses_whose_checks_fail_are_guarded(launch):
    assert launch() == ""
    assert launch("b") == "b"
    assert "of 'b'" in launch("b", reads_past=True)
    assert launch() == ""


def test_each_variant_takes_the_earlier_launches_and_the_fourth_takes_all(launch):
    assert [launch(short) for short in "abac"] == ["a", "a b", "a b", "a b c"]
    assert launch("d") == launch("e") == "a b c d e flags out"
    assert launch("a") == "a b c"
    assert launch() == ""


def test_an_access_that_a_variant_does_not_guard_still_faults(launch):
    assert launch("a") == "a"
    assert "of 'c'" in launch("c", reads_past=True)


def test_after_a_warm_up_no_variant_is_tailored(launch):
    with kernelopt.warm_up():
        launch()
    assert launch("b") == "a b c d e flags out"


def test_check_mode_falls_back_too(launch, monkeypatch):
    monkeypatch.setenv("KERNELOPT_CHECK", "1")
    assert launch("b") == "b"


def test_a_negative_dividend_gets_a_signed_division(run):
    @kernelopt.jit
    def rotate(x, out, start, n):
        i = tl.arange(0, 64)
        tl.store(out + i, tl.load(x + n + (start + i) % n))

    x, out = np.arange(64, dtype=np.int32), np.zeros(64, np.int32)
    for start in (16, -48, 32):
        run(rotate[(1,)], x, out, start, 32)
        np.testing.assert_array_equal(out, 32 + np.fmod(start + np.arange(64), 32))
