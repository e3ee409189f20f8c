"""A false belief of each kind is reported. Each is planted by editing scheduled IR."""

import re

import numpy as np
import pytest

from support.harness import Status

LANES = "tensor<128xi32>"
POINTERS = "tensor<128x!kernel.ptr<i32, global>>"
AUDIT = {"flags": ["--as-is", "--audit"], "device": "sim"}


def schedule(tools, source):
    return tools.opt(source, "--kernel-schedule").expect().stdout


def edit(text, pattern, replacement):
    edited, count = re.subn(pattern, replacement, text)
    assert count, f"no '{pattern}' in\n{text}"
    return edited


def refute(tools, scheduled, *arguments):
    return tools.launch(scheduled, *arguments, **AUDIT).expect(Status.FAULT, "false-belief").stderr


def zeros(size):
    return np.zeros(size, np.int32)


REVERSE_ROWS = f"""
kernel.func @reverse_rows(%x: memref<4x128xi32>, %step: i32) {{
  %zero = arith.constant 0 : i32
  %four = arith.constant 4 : i32
  %last = arith.constant dense<127> : {LANES}
  %lane = kernel.iota : {LANES}
  %back = arith.subi %last, %lane : {LANES}
  scf.for %row = %zero to %four step %step : i32 {{
    %p = kernel.global_ptr %x[%row, %lane] : memref<4x128xi32>[i32, {LANES}]
    %q = kernel.global_ptr %x[%row, %back] : memref<4x128xi32>[i32, {LANES}]
    %v = kernel.load %p : {POINTERS}
    kernel.store %q, %v : {POINTERS}
  }}
  kernel.return
}}"""


def test_an_audit_that_passes_changes_no_result(tools):
    x = np.arange(512, dtype=np.int32).reshape(4, 128)
    after, _ = tools.run(REVERSE_ROWS, x, 1, flags=["--audit"], device="sim")
    assert (after == x[:, ::-1]).all()


def test_a_step_term_range_limit_fact_and_collision(tools):
    """Without its assert, a loop's counter is believed to advance even by a step of 0."""
    unchecked = edit(schedule(tools, REVERSE_ROWS), r".*kernel\.assert.*", "")
    report = refute(tools, unchecked, zeros((4, 128)), 0)
    for message in [
        r"this loop's step is positive, but it is 0",
        r"argument 0 of this loop has 1 in its one element, but it has 0 .*\n.*the term is .*step",
        r"a term is from 0 to 3, but it is 4",
        r"a term is at most .*, which is 3, but it is 4",
        r"a fact holds at this load, but it is false",
        r"no two threads touch one byte in this load and an earlier store, but threads \d+ and",
    ]:
        assert re.search(message, report), message


WALK = """
kernel.func @walk(%x: memref<8xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %eight = arith.constant 8 : i32
  scf.for %i = %zero to %two step %one iter_args(%at = %zero) -> i32 : i32 {
    %p = kernel.global_ptr %x[%at] : memref<8xi32>[i32]
    %next = kernel.load %p : !kernel.ptr<i32, global>
    %fits = arith.cmpi ult, %next, %eight : i32
    kernel.assert %fits, "the link is in range" : i1
    scf.yield %next : i32
  }
  kernel.return
}"""


def test_a_loop_invariant(tools):
    """The assert stops nothing, and comes after the load: only the invariant bears on that."""
    idle = edit(
        schedule(tools, WALK),
        r'(kernel\.assert %\w+, "[^"]*")',
        r"%always = arith.constant true\n\1 all %always",
    )
    report = refute(tools, idle, np.full(8, 9, np.int32))
    assert re.search(r"a fact holds at this load.*\n.*the term is .*\n.*where .* is 9", report)
    assert "in iteration 1 of this loop" in report


ROW = f"""
kernel.func @row(%x: memref<1024xi32>, %start: i32, %n: i32) {{
  %row = kernel.view %x[%start : i32] extents [%n : i32] : memref<1024xi32> -> memref<?xi32>
  %lane = kernel.iota : {LANES}
  %ns = kernel.splat %n : {LANES}
  %live = arith.cmpi slt, %lane, %ns : {LANES}
  %p = kernel.global_ptr %row[%lane] : memref<?xi32>[{LANES}]
  kernel.store %p, %lane mask %live : {POINTERS}
  kernel.return
}}"""


def test_an_access_that_leaves_its_view_but_not_its_buffer(tools):
    unmasked = edit(schedule(tools, ROW), r" mask %\w+", "")
    tools.launch(unmasked, zeros(1024), 0, 100, flags=["--as-is"], device="sim").expect()
    report = refute(tools, unmasked, zeros(1024), 0, 100)
    assert "dimension 0 of 'row', but element [100] has index 100, and the extent is 100" in report
    line = next(n for n, text in enumerate(unmasked.splitlines(), 1) if "kernel.store" in text)
    assert f"kernel.mlir:{line}:" in report.splitlines()[0]


def test_a_view_that_leaves_its_source(tools):
    unchecked = edit(schedule(tools, ROW), r".*kernel\.assert.*", "")
    report = refute(tools, unchecked, zeros(1024), 1000, 100)
    assert "lies inside 'x', but it takes 400 bytes from offset 4000 of 4096" in report


FILL = """
kernel.func @fill(%x: memref<4096xi32> {kernel.align = 16}, %n: i32) {
  %lane = kernel.iota : tensor<1024xi32>
  %shift = arith.constant dense<8> : tensor<1024xi32>
  %at = arith.addi %lane, %shift : tensor<1024xi32>
  %ns = kernel.splat %n : tensor<1024xi32>
  %live = arith.cmpi slt, %lane, %ns : tensor<1024xi32>
  %p = kernel.global_ptr %x[%at] : memref<4096xi32>[tensor<1024xi32>]
  kernel.store %p, %lane mask %live : tensor<1024x!kernel.ptr<i32, global>>
  kernel.return
}"""


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ("dense<8>", "dense<9>", "aligned to 16 bytes, but the one at element [0] is 4 bytes past"),
        ("arith.addi", "arith.muli", "lies 4 bytes after element [0], but it lies 32 bytes after"),
        ("2048]>", "1024]>", "lies 1024 bytes after element [0], but it lies 2048 bytes after"),
        ("interval", "uniform", "the shape 'uniform' in each vector, but it leaves out element"),
    ],
    ids=["alignment", "contiguity", "steps", "mask"],
)
def test_a_vector(tools, pattern, replacement, message):
    scheduled = schedule(tools, FILL)
    tools.launch(scheduled, zeros(4096), 514, **AUDIT).expect()
    assert message in refute(tools, edit(scheduled, pattern, replacement), zeros(4096), 514)


def test_a_gpu_is_refused(tools):
    outcome = tools.launch(ROW, zeros(1024), 0, 1, flags=["--audit"], device="cuda")
    assert "on the simulator" in outcome.expect(Status.REFUSED_BY_COMPILER).stderr


@pytest.mark.parametrize(("setting", "is_audited"), [("1", True), ("0", False), ("", False)])
def test_the_environment_chooses_for_python(monkeypatch, tmp_path, setting, is_audited):
    """A kernel that the cache holds with no audit must not stand in for one with it."""
    kernelopt = pytest.importorskip("kernelopt")
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", str(tmp_path))
    for each in ("0", setting):
        monkeypatch.setenv("KERNELOPT_AUDIT", each)
        x = zeros(1024)
        compiled = kernelopt.MLIRKernel(ROW)[(1,)](x, 1, 3)
        assert x[:5].tolist() == [0, 0, 1, 2, 0]
    assert (b"kernel.audit" in compiled.code) == is_audited
    assert ".entry" in compiled.ptx
