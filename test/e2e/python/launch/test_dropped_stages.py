"""A count of stages that the author names is either met, or warned of."""

import warnings

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt import ops


def add_rows(x, out, STAGES: tl.constexpr, WRITES: tl.constexpr):
    WIDTH: tl.constexpr = 8192
    tl.require(x.shape[1] == WIDTH and out.shape[0] == WIDTH, "rows of WIDTH")
    j, total = tl.arange(0, WIDTH), tl.zeros((WIDTH,), tl.float32)
    for row in tl.range(0, x.shape[0], num_stages=STAGES):
        total += tl.load(tl.global_ptr(x, (row, j)))
        if WRITES:
            tl.store(tl.global_ptr(x, (row, j)), total)
    tl.store(tl.global_ptr(out, (j,)), total)


@pytest.fixture
def said():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", kernelopt.PerformanceWarning)
        yield caught


def launch(kernel, stages, writes=False, rows=2):
    return kernel[1](np.ones((rows, 8192), np.float32), np.zeros(8192, np.float32), stages, writes)


def test_it_warns_once_with_the_line_the_reason_and_a_remedy(said, tmp_path):
    kernel = kernelopt.jit(add_rows)
    compiled = launch(kernel, 3, writes=True)
    launch(kernel, 3, writes=True, rows=16)
    (warning,) = said
    (declined,) = compiled.report["declined"]
    compiled.export(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert warning.category is kernelopt.PerformanceWarning and declined["remedy"]
    for part in ("total += tl.load", "1 of", "the kernel also writes", declined["remedy"]):
        assert part in str(warning.message) and part in page


def test_stages_that_do_not_all_fit_are_warned_of(said):
    launch(kernelopt.jit(add_rows), 12)
    (warning,) = said
    assert "has 7 of the 12 stages" in str(warning.message)


def test_nothing_is_said_of_what_was_met_was_not_asked_for_or_did_not_run(said):
    with kernelopt.warm_up():
        launch(kernelopt.jit(add_rows), 3)
    launch(kernelopt.jit(add_rows), None, writes=True)
    unaligned = np.ones((16, 31), np.float16)
    (compiled,) = ops.compile_kernels(ops.matmul, unaligned, unaligned.T)
    assert compiled.report["declined"] and all(x["remedy"] for x in compiled.report["declined"])
    ops.matmul(unaligned, unaligned.T)
    assert not said
