"""The counters of each pass, and the debug output of the hard ones."""

import re

import pytest

from support.async_kernels import make_operands, persistent_matmul
from support.locations import ROOT

HISTOGRAM = ROOT / "docs/examples/radix-histogram.mlir"
COPY = ROOT / "docs/examples/masked-copy.mlir"


def count(tools, source, options="", *flags):
    """Each run of a pass, as its indented name and its counters."""
    outcome = tools.opt(source, f"--kernel-schedule={options}", "--mlir-pass-statistics", *flags)
    report = outcome.expect().stderr.partition("Pass statistics report -===\n")[2]
    return [
        (name, {counter: int(n) for n, counter in re.findall(r"\(S\) +(\S+) (\S+)", lines)})
        for name, lines in re.findall(r"^( *[\w-]+)\n((?: *\(S\).*\n)*)", report, re.MULTILINE)
    ]


@pytest.fixture(scope="module")
def matmul():
    a, b, c, *extents = make_operands(64, 16, 48)
    return persistent_matmul.compile(a, b, c, *extents, (64, 16, 16), num_stages=3).ir("source")


def test_the_counters_agree_with_the_report(tools):
    (kernel,) = tools.compile(HISTOGRAM).expect().kernels
    placed = dict(count(tools, HISTOGRAM))["kernel-place-barriers"]["barriers-placed"]
    assert placed == kernel["barriers"] + kernel["warp_barriers"] > 0


def test_guards_and_launch_checks_are_counted(tools):
    counters = dict(count(tools, COPY))["kernel-check-bounds"]
    assert "guarded-accesses" not in counters
    unmasked = COPY.read_text().replace(" mask %live", "")
    counters = dict(count(tools, unmasked, "unproved=guard"))["kernel-check-bounds"]
    assert counters["guarded-accesses"] == 2
    counters = dict(count(tools, unmasked, "unproved=guard optimistic"))["kernel-check-bounds"]
    assert "guarded-accesses" not in counters
    assert counters["launch-checks"] >= 2


def test_a_nested_pass_keeps_its_own_counters(tools, matmul):
    passes = dict(count(tools, matmul, "unproved=guard"))
    assert passes["  kernel-pipeline"]["loads-pipelined"] == 2
    assert "loads-pipelined" not in passes["kernel-fit-stages"]
    assert "loads-declined" not in passes["  kernel-pipeline"]
    passes = dict(count(tools, matmul, "unproved=guard arch=sm_80"))
    assert passes["  kernel-pipeline"]["loads-declined"] > 0


def test_conversions_are_counted(tools):
    source = ROOT / "docs/examples/transpose.mlir"
    outcome = tools.opt(source, "--kernel-assign-layouts", "--mlir-pass-statistics").expect()
    made = outcome.stdout.count("sched.convert_layout")
    assert made > 0
    assert f" {made} layout-conversions" in outcome.stderr


def test_a_list_has_each_pass_once(tools):
    flags = ["--kernel-verify-schedule", "--mlir-pass-statistics-display=list"]
    names = [name for name, _ in count(tools, COPY, "", *flags)]
    assert "kernel-verify-schedule" in names
    assert names == sorted(set(names))


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("layouts", r"cost +[\d.]+ #sched.layout<.*> is chosen"),
        ("barriers", r"a barrier of reach block goes before .*radix-histogram.mlir"),
        ("collisions", r"reach block"),
        ("launch-bounds", r"it holds if "),
        ("pipeliner", r"2 loads, 3 stages asked for, 3 fit"),
    ],
)
def test_debug_output_is_only_what_was_asked_for(tools, matmul, name, line):
    source = {"pipeliner": matmul, "launch-bounds": COPY}.get(name, HISTOGRAM)
    quiet = tools.compile(source, "--unproved=guard").expect()
    loud = tools.compile(source, "--unproved=guard", f"--debug-only={name}").expect()
    assert re.search(line, loud.stderr)
    assert set(re.findall(r"^\[([\w-]+)", loud.stderr, re.MULTILINE)) == {name}
    assert (quiet.stdout, quiet.stderr) == (loud.stdout, "")
