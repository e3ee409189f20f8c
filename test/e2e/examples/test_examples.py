"""The kernels of docs/examples, and the demo."""

import subprocess
import sys

import pytest

from support.harness import ARCHITECTURES, Status
from support.manual import load_example

launches = load_example("launches")

EXAMPLES = launches.FOLDER
COMPILING = sorted({launch.file for launch in launches.one_of_each()})
EDGES = [
    launches.masked_copy(1),
    launches.masked_copy(2048),
    launches.pad_ids(0, 5),
    launches.radix_histogram(1, 0),
    launches.radix_histogram(2, 1024, shift=0),
    launches.transpose(1, 65),
    launches.transpose(64, 128),
    launches.moe_expand(tokens=5, top=11, hidden=8),
]


def test_no_example_is_left_out():
    assert {path.name for path in EXAMPLES.glob("*.mlir")} == {*COMPILING, "select-bug.mlir"}


@pytest.mark.parametrize("launch", launches.one_of_each() + EDGES, ids=lambda launch: launch.kernel)
def test_matches_numpy(tools, launch):
    launch.check(tools.folder, tools.device)


def test_a_wrong_result_is_noticed(tools):
    launch = launches.masked_copy()
    launch.grid = (launch.grid[0] - 1,)
    with pytest.raises(launches.MismatchError, match="argument 1"):
        launch.check(tools.folder, tools.device)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("file", COMPILING)
def test_assembles_without_guards_or_spills(tools, ptxas, tmp_path, file, architecture):
    compiled = tools.compile(EXAMPLES / file, f"--arch={architecture}").expect()
    assert [kernel["guards"] for kernel in compiled.kernels] == [0] * len(compiled.kernels)
    ptx = tmp_path / "example.ptx"
    ptx.write_text(compiled.stdout)
    strict = ["--warn-on-spills", "--warn-on-local-memory-usage", "--warning-as-error"]
    subprocess.run([ptxas, f"-arch={architecture}", *strict, ptx, "-o", f"{ptx}.o"], check=True)


@pytest.mark.parametrize(
    ("file", "kernel", "barriers", "wide_buffers"),
    [
        ("masked-copy.mlir", "masked_copy", 0, {"source", "destination"}),
        ("transpose.mlir", "transpose", 1, set()),
        ("transpose.mlir", "transpose_aligned", 1, {"in", "out"}),
        ("moe-expand.mlir", "moe_expand", 0, {"x", "out"}),
    ],
)
def test_schedule_is_as_the_comments_say(tools, file, kernel, barriers, wide_buffers):
    (report,) = (k for k in tools.compile(EXAMPLES / file).expect().kernels if k["name"] == kernel)
    assert report["barriers"] == barriers
    for access in report["accesses"]:
        if access["buffer"] in wide_buffers:
            assert access["vector_bytes"] == 16
    assert wide_buffers <= {access["buffer"] for access in report["accesses"]}


def test_select_bug_is_refused(tools):
    bug = EXAMPLES / "select-bug.mlir"
    tools.compile(bug).expect(Status.REFUSED_BY_COMPILER, "speculative-load")


def test_expand_needs_its_assert(tools):
    lines = (EXAMPLES / "moe-expand.mlir").read_text().splitlines()
    source = "\n".join(line for line in lines if "kernel.assert" not in line)
    tools.compile(source).expect(Status.REFUSED_BY_COMPILER, "out-of-bounds")


def test_expand_reports_a_bad_position(tools):
    launch = launches.moe_expand()
    _, positions, experts, _ = launch.arguments
    positions[3, 1] = len(experts)
    outcome = tools.launch(EXAMPLES / launch.file, *launch.arguments, grid=launch.grid)
    assert "each position is a row of out" in outcome.expect(Status.FAULT, "assert").stderr


def test_expand_refuses_rows_that_are_not_aligned(tools):
    launch = launches.moe_expand(hidden=100)
    outcome = tools.launch(EXAMPLES / launch.file, *launch.arguments, grid=launch.grid)
    assert "multiple of 8" in outcome.expect(Status.REFUSED_BY_LAUNCHER).stderr


def test_demo(tools):
    demo = [sys.executable, EXAMPLES / "demo.py", "--bin", tools.folder, "--device", tools.device]
    shown = subprocess.run(demo, capture_output=True, text=True, check=True).stdout
    assert "[speculative-load]" in shown
    assert "1024 bytes, the kernel's 'bins'" in shown
    assert "barrier between radix-histogram.mlir:" in shown
    assert shown.count("match NumPy's") == 3
