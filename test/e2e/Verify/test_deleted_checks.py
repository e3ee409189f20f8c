"""The re-check proves bounds anew, and so notices a mask, a check or a zero-fill that is lost."""

import re

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.async_kernels import make_operands, persistent_matmul, pointer_matmul
from support.harness import Status

MASK = re.compile(r" mask %[\w#]+")
MATMUL = (*make_operands(128, 16, 80), (64, 16, 16))


@kernelopt.jit(unproved="error")
def compact(x, out, first, n):
    """Its indices come from a scan across warps, and its table needs clearing."""
    tl.require(first >= 0 and first <= x.shape[0] - n and n >= 0, "the range is inside x")
    i = tl.arange(0, 512)
    table = tl.local_alloc((512,), tl.int32)
    values = tl.load(tl.global_ptr(x, (first + i,)), i < n)
    places = tl.cumsum((values > 0).to(tl.int32)) - 1
    tl.store(tl.local_ptr(table, (places,)), values, values > 0)
    tl.store(tl.global_ptr(out, (i,)), tl.load(tl.local_ptr(table, (i,))), i < out.shape[0])


@kernelopt.jit
def gather_rows(x, ids, out, width):
    columns = tl.arange(0, 128)
    row = tl.load(ids + tl.program_id(0))
    values = tl.load(x + row * width + columns, columns < width)
    tl.store(out + tl.program_id(0) * width + columns, values, columns < width)


SCHEDULES = {
    "compact": lambda: compact.compile(np.int32, np.int32, 3, 5).ir(),
    "gather_rows": lambda: gather_rows.compile(np.float32, np.int32, np.float32, 48).ir(),
    "pointers": lambda: pointer_matmul.compile(*MATMUL, num_stages=3).ir(),
    "descriptors": lambda: persistent_matmul.compile(*MATMUL, num_stages=3).ir(),
}


def recheck(tools, text):
    return tools.opt(text, "--kernel-verify-schedule")


def without(lines, number, replacement=()):
    return "\n".join([*lines[:number], *replacement, *lines[number + 1 :]])


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_whole_schedule_is_proved_again(tools, name):
    recheck(tools, SCHEDULES[name]()).expect()


@pytest.mark.parametrize(("name", "count"), [("compact", 3), ("gather_rows", 2), ("pointers", 7)])
def test_a_lost_mask_is_caught(tools, name, count):
    lines = SCHEDULES[name]().splitlines()
    scratch = {
        found[1]
        for line in lines
        if (found := re.match(r"\s*(%\w+) = kernel.local_ptr %scratch", line))
    }
    masked = [
        n
        for n, line in enumerate(lines)
        if MASK.search(line) and not scratch & set(re.findall(r"%\w+", line))
    ]
    assert len(masked) >= count
    for n in masked:
        broken = without(lines, n, [MASK.sub("", lines[n])])
        recheck(tools, broken).expect(Status.REFUSED_BY_COMPILER, "out-of-bounds")


@pytest.mark.parametrize(
    ("name", "message", "tag"),
    [
        ("compact", "the range is inside x", "out-of-bounds"),
        ("compact", "of 'x' is read as an i32", "out-of-bounds"),
        ("compact", "zero_fill", "uninitialized-read"),
        ("gather_rows", "stays inside 'out'", "out-of-bounds"),
        ("pointers", "stays inside 'a'", "out-of-bounds"),
        ("descriptors", "lies inside 'a'", "out-of-bounds"),
        ("descriptors", "k is a multiple of 16", "misaligned-vector"),
    ],
)
def test_a_lost_check_is_caught(tools, name, message, tag):
    lines = SCHEDULES[name]().splitlines()
    kept = [line for line in lines if message not in line]
    assert len(kept) < len(lines)
    recheck(tools, "\n".join(kept)).expect(Status.REFUSED_BY_COMPILER, tag)


def test_loads_that_run_one_iteration_too_far_are_caught(tools):
    scheduled = SCHEDULES["pointers"]()
    assert "cmpi ugt" in scheduled
    broken = scheduled.replace("cmpi ugt", "cmpi uge")
    recheck(tools, broken).expect(Status.REFUSED_BY_COMPILER, "out-of-bounds")


def test_a_lenient_recheck_still_objects_to_a_counterexample(tools):
    broken = MASK.sub("", SCHEDULES["compact"]())
    outcome = tools.opt(broken, "--kernel-verify-schedule=lenient")
    outcome.expect(Status.REFUSED_BY_COMPILER, "out-of-bounds")
