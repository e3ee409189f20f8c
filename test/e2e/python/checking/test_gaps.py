"""Accesses between the elements of a strided view."""

import itertools
import random

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt.checking.launches import find_gaps


def double_rows(x, out, x_pitch, out_pitch, WIDTH: tl.constexpr):
    row, lane = tl.program_id(0), tl.arange(0, 64)
    values = tl.load(x + row * x_pitch + lane, lane < WIDTH)
    tl.store(out + row * out_pitch + lane, 2 * values, lane < WIDTH)


@pytest.mark.parametrize("width", [48, 37])
@pytest.mark.parametrize("wrong", [None, "x", "out"])
def test_rows_are_found_by_their_stride(launch, place, width, wrong):
    x, out = (place(np.ones((4, 64), "f2"))[:, :width] for _ in range(2))
    pitches = [width if name == wrong else 64 for name in ("x", "out")]
    fault = launch(double_rows, (4,), x, out, *pitches, width)
    assert (fault and fault.tag) == (wrong and "out-of-bounds")
    assert not wrong or (f"'{wrong}' at byte" in str(fault) and "gap" in str(fault))


def test_storage_bounds_allow_the_gaps(place):
    x = place(np.ones((4, 64), "f2"))[:, :48]
    kernelopt.jit(double_rows, bounds="storage")[4,](x, place(np.ones(192, "f2")), 48, 48, 48)
    kernelopt.synchronize()


def multiply(a, b, out, pitch, K: tl.constexpr):
    m, k = tl.arange(0, 64), tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, K, 32):
        left = tl.load(a + m[:, None] * pitch + start + k)
        total = tl.dot(left, tl.load(b + (start + k[:, None]) * 64 + m), total)
    tl.store(out + m[:, None] * 64 + m, total)


@pytest.mark.parametrize("pitch", [128, 96])
def test_loads_that_are_made_ahead_are_checked(launch, place, pitch):
    a, b = place(np.ones((64, 128), "f2"))[:, :96], place(np.ones((96, 64), "f2"))
    fault = launch(multiply, (1,), a, b, place(np.zeros((64, 64), "f4")), pitch, 96)
    assert (fault and fault.tag) == ("out-of-bounds" if pitch == 96 else None)


@pytest.mark.parametrize("seed", range(40))
def test_the_periods_give_exactly_a_views_elements(seed):
    dice = random.Random(seed)
    whole = np.zeros([dice.randint(1, 6) for _ in range(dice.randint(1, 4))], "i2")
    view = whole[tuple(slice(0, dice.randint(1, n), dice.randint(1, 2)) for n in whole.shape)]
    view = view.transpose(dice.sample(range(view.ndim), view.ndim))
    view = np.broadcast_to(view, (dice.randint(1, 2), *view.shape))
    levels = find_gaps(2, list(zip(view.strides, view.shape, strict=True)))

    def is_inside(offset):
        return all((offset := offset % period) < filled for period, filled in levels)

    offsets = {int(np.dot(i, view.strides)) for i in itertools.product(*map(range, view.shape))}
    assert set(filter(is_inside, range(0, max(offsets) + 1, 2))) == offsets
