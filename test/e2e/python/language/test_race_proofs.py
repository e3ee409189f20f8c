"""The proof that blocks do not race, and what an author sees of it."""

import re

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.block_patterns import PATTERNS
from support.random_tilings import count_accepted


def make_arguments(given):
    return [np.zeros(each, np.float32) if isinstance(each, tuple) else each for each in given]


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_is_proved_for_its_launch_and_its_twin_is_refused(name):
    kernel, grid, given = PATTERNS[name]
    compiled = kernel[grid](*make_arguments(given), BAD=0)
    assert compiled.races and all(verdict["proved"] for verdict in compiled.races)
    # Where no sizes but trivial ones would do, the kernel itself is refused.
    with pytest.raises((kernelopt.CompileError, kernelopt.LaunchError), match=r"\[race\]"):
        kernel[grid](*make_arguments(given), BAD=1)


def test_no_launch_that_a_proof_accepts_races():
    assert sum(count_accepted(seed) for seed in range(16)) > 20


def fill_rows(out, pitch, STEP: tl.constexpr):
    j = tl.program_id(1) * STEP + tl.arange(0, 32)
    tl.store(out + tl.program_id(0) * pitch + j, tl.program_id(1) + tl.program_id(0))


def test_a_witness_names_two_blocks_that_touch_its_element():
    with pytest.raises(kernelopt.CompileError) as error:
        kernelopt.jit(fill_rows, races="error").compile(tl.int32, 100, STEP=31)
    assert error.value.tag == "race"
    pattern = (
        r"pitch is (\d+) and blocks \((\d+), (\d+), 0\) and \((\d+), (\d+), 0\) .* out\[(\d+)\]"
    )
    found = re.search(pattern, str(error.value))
    assert found, error.value
    pitch, *blocks, element = map(int, found.groups())
    assert blocks[:2] != blocks[2:]
    for row, part in (blocks[:2], blocks[2:]):
        assert 0 <= element - row * pitch - part * 31 < 32
    assert "unordered=True" in str(error.value)


@pytest.mark.parametrize(("grid", "pitch"), [((2, 2), 63), ((2, 1), 0), ((1, 1, 2), 64)])
def test_a_launch_in_which_blocks_would_meet_is_refused(grid, pitch):
    out = np.zeros(128, np.int32)
    with pytest.raises(kernelopt.LaunchError, match=r"\[race\]"):
        kernelopt.jit(fill_rows, races="error")[grid](out, pitch, STEP=32)
    assert not out.any()


def test_the_proof_is_made_only_on_request(tmp_path):
    plain = kernelopt.jit(fill_rows).compile(tl.int32, 100, STEP=31)
    assert "races" not in plain.report
    (verdict,) = plain.races
    assert (verdict["buffer"], verdict["proved"]) == ("out", False)
    plain.export(tmp_path / "page.html")
    assert "not proved" in (tmp_path / "page.html").read_text()

    kernels = [kernelopt.jit(fill_rows, races=each) for each in ("ignore", "report", "error")]
    ignored, reported, enforced = (each.compile(tl.int32, 100, STEP=32) for each in kernels)
    assert reported.ptx == ignored.ptx
    assert [each.races[0]["launch"] for each in (reported, enforced)] == ["assumed", "checked"]


def test_the_environment_chooses_for_kernels_that_do_not(monkeypatch):
    monkeypatch.setenv("KERNELOPT_RACES", "error")
    kernelopt.jit(fill_rows, races="ignore").compile(tl.int32, 100, STEP=31)
    with pytest.raises(kernelopt.CompileError, match=r"\[race\]"):
        kernelopt.jit(fill_rows).compile(tl.int32, 100, STEP=31)
    with pytest.raises(ValueError, match="races is"):
        kernelopt.jit(fill_rows, races="yes")


def test_tensors_may_overlap_only_in_place():
    @kernelopt.jit(races="error")
    def double(x, out, x_pitch, out_pitch, SHIFT: tl.constexpr):
        row, i = tl.program_id(0), tl.arange(0, 32)
        tl.store(out + row * out_pitch + i, 2 * tl.load(x + (row + SHIFT) * x_pitch + i))

    x = np.ones(96, np.float32)
    double[(2,)](x, x[:64], 32, 32, 0)
    assert (x[:64] == 2).all()
    with pytest.raises(kernelopt.LaunchError, match=r"without being the same tensor.*\[race\]"):
        double[(2,)](x[4:], x[:64], 32, 32, 0)
    with pytest.raises(kernelopt.LaunchError, match=r"\[race\]"):
        double[(2,)](x, x, 16, 32, 0)
    with pytest.raises((kernelopt.CompileError, kernelopt.LaunchError), match=r"\[race\]"):
        double[(2,)](x, x, 32, 32, 1)
