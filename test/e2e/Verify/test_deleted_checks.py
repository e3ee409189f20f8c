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


@kernelopt.jit(unproved="error")
def look_up(x, ids, out):
    """Two asserts are all that bound its indices."""
    tl.require(ids.shape[0] == 512 and out.shape[0] == 512, "a whole tile")
    i = tl.arange(0, 512)
    places, last = tl.load(tl.global_ptr(ids, (i,))), tl.load(tl.global_ptr(ids, (511,)))
    tl.device_assert(places >= 0 and places < x.shape[0], "each id")
    tl.device_assert(last >= 0 and last < x.shape[0], "the last id")
    values = tl.load(tl.global_ptr(x, (places,))) - tl.load(tl.global_ptr(x, (last,)))
    tl.store(tl.global_ptr(out, (i,)), values)


@kernelopt.jit
def middle(x, out):
    """A launch check settles its index, by the range of a sum across warps."""
    tl.store(out, tl.load(x + tl.sum(tl.arange(0, 256)) // 256))


@kernelopt.jit
def read_peer(ranks, out):
    i = tl.arange(0, 128)
    own = tl.local_alloc((128,), tl.int32)
    tl.store(tl.local_ptr(own, (i,)), i)
    tl.store(out + i, tl.load(tl.local_ptr(tl.peer(own, tl.load(ranks)), (i,))))


SCHEDULES = {
    "read_peer": lambda: read_peer.compile(np.int32, np.int32, cluster_size=2).ir(),
    "look_up": lambda: look_up.compile(np.int32, np.int32, np.int32).ir(),
    "middle": lambda: middle.compile(np.int32, np.int32).ir(),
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


@pytest.mark.parametrize(("name", "count"), [("compact", 3), ("gather_rows", 2), ("pointers", 5)])
def test_a_lost_mask_is_caught(tools, name, count):
    lines = SCHEDULES[name]().splitlines()
    scratch = {
        found[1]
        for line in lines
        if (found := re.match(r"\s*(%\w+) = kernel.local_ptr %\w+_scratch", line))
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
        ("look_up", "each id", "out-of-bounds"),
        ("middle", "stays inside 'x'", "out-of-bounds"),
        ("read_peer", "the peer's rank", "out-of-bounds"),
        ("read_peer", "a multiple of the cluster's", "out-of-bounds"),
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


def test_an_assert_that_tests_something_else_is_no_fact(tools):
    broken, count = re.subn(
        r'(kernel.assert %\w+, "each id" all) %\w+',
        r"%always = arith.constant true\n\1 %always",
        SCHEDULES["look_up"](),
    )
    assert count == 1
    recheck(tools, broken).expect(Status.REFUSED_BY_COMPILER, "out-of-bounds")


def test_a_require_that_the_launcher_cannot_check_is_refused(tools):
    broken, count = re.subn(
        r'kernel.assert (%\w+, "the last id").*', r"kernel.require \1", SCHEDULES["look_up"]()
    )
    assert count == 1
    recheck(tools, broken).expect(Status.REFUSED_BY_COMPILER, "unsupported")


@pytest.mark.parametrize("folds", [False, True])
def test_a_step_that_is_never_positive_faults_only_where_its_loop_runs(folds):
    @kernelopt.jit
    def count(out, n, FOLDS: tl.constexpr):
        tl.store(out, 7)
        if n > 5:
            for i in range(0, n, n * 0 if FOLDS else -(n & 3)):
                tl.store(out, i)

    out = np.zeros(1, np.int32)
    count[(1,)](out, 3, folds)
    assert out[0] == 7
    with pytest.raises(kernelopt.KernelFault, match="step is positive"):
        count[(1,)](out, 6, folds)
