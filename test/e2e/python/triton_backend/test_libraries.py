"""Public libraries beneath Triton, and the benchmark that compares their kernels."""

import importlib.util
import json
import linecache
import re
import types

import pytest

from kernelopt.bench.libraries import report
from kernelopt.bench.libraries.journal import Outcome, Run

BENCH = ("-m", "kernelopt.bench.libraries", "--dry-run")
needs_liger = pytest.mark.skipif(not importlib.util.find_spec("liger_kernel"), reason="needs Liger")


@needs_liger
def test_a_transformer_learns_as_it_does_under_triton(beneath, gpu, request):
    theirs = json.loads(beneath.python(request.path.parent / "Inputs" / "train.py").stdout)
    ours = json.loads(beneath("train.py").stdout)
    assert len(ours) == 50 and ours[-1] < ours[0] / 4
    assert ours == pytest.approx(theirs, rel=1e-3)
    assert set(beneath.statuses.values()) <= {"proved", "guarded"}
    for part in ("triton_", "rms_norm", "swiglu", "cross_entropy"):
        assert any(part in name for name in beneath.statuses)


@needs_liger
def test_a_bad_token_is_reported_with_its_line_and_the_process_lives(beneath):
    said = beneath("bad_token.py").stdout
    file, line = re.match(r"(.*embedding\.py):(\d+):\d+: error: .*\[out-of-bounds\]", said).groups()
    assert "embeddings_ptr" in linecache.getline(file, int(line))
    assert beneath.statuses == {"embedding_forward_kernel": "faulted"}


@needs_liger
def test_the_slice_agrees_with_the_interpreter_and_a_journal_resumes(beneath, tmp_path):
    said = beneath.python(*BENCH, "--journal=runs", "--keep=ir").stdout
    assert re.search(r"^liger +3 +5 +5 +5( +0){6}$", said, re.MULTILINE)
    for suffix in ("ttir", "mlir", "json"):
        # One kernel is specialized twice.
        assert len(list((tmp_path / "ir").glob(f"*.{suffix}"))) == 6
    assert beneath.python(*BENCH, "--journal=runs", "--timeout=0.001").stdout == said


@needs_liger
def test_a_workload_that_is_stopped_costs_only_itself(beneath):
    said = beneath.python(*BENCH, "--timeout=0.001", status=1).stdout
    assert "3  it took more than N.N s" in said


@pytest.mark.parametrize(
    ("dtype", "change", "differs"),
    [
        ("float32", 1e-6, False),
        ("float32", 1e-2, True),
        ("bfloat16", 1e-2, False),
        ("bfloat16", 0.2, True),
        ("bfloat16", float("nan"), True),
        ("int32", 1, True),
    ],
)
def test_one_wrong_element_is_a_difference(dtype, change, differs):
    torch = pytest.importorskip("torch")
    from kernelopt.bench.libraries.comparison import find_differences
    from kernelopt.bench.libraries.snapshot import Snapshot

    whole = torch.zeros(64, dtype=getattr(torch, dtype))
    snapshot = Snapshot([whole[8::2], 7, (whole,)])
    ours, theirs = ([each.clone() for each in snapshot.buffers] for _ in range(2))
    for buffers in (ours, theirs):
        snapshot.rebuild(buffers)[0].fill_(1)
    _, number, (alias,) = snapshot.rebuild(ours)
    alias[10] += change
    assert number == 7 and not whole.any()
    found = find_differences(types.SimpleNamespace(arguments=snapshot, ir=""), ours, theirs)
    assert ("in 1 of 28 written elements of buffer 0: at 10" in found[0]) if differs else not found


@pytest.mark.parametrize(
    ("errors", "is_within"),
    [([0, 2], True), ([0, 4], False), ([2, 2, 2], False), ([float("nan")], False)],
)
def test_a_difference_is_excused_only_up_to_tritons_own(errors, is_within):
    torch = pytest.importorskip("torch")
    from kernelopt.bench.libraries.comparison import is_within_spread

    def make(errors):
        values = torch.tensor([0.0] * 4 + [float("nan"), float("inf")])
        values[: len(errors)] += torch.tensor(errors)
        return values.view(torch.uint8)

    others = [make([0]), make([1])]
    assert is_within_spread(torch.float32, make(errors), make([0]), others) == is_within


def test_a_kernel_counts_once_under_its_worst_verdict():
    outcomes = [
        Outcome("a", "1", "refused", "a.py:1:2: error: 'x' has 3 axes [limit]"),
        Outcome("a", "2", "agrees", microseconds=[2, 3]),
        Outcome("b", "3", "refused", "b.py:7:2: error: 'y' has 4 axes [limit]"),
        Outcome("c", "4", "agrees", guards=2, microseconds=[1, 6]),
    ]
    runs = [Run("some", "work", outcomes)]
    said = re.sub(" +", " ", report.format_report(runs, 0))
    assert "\nall 1 3 1 1 0 0 0 0 0 2\n" in said and "2 '_' has N axes [limit]\n a, b" in said
    assert "all all 2 median 3.75, geometric mean 3.00, worst 6.00 (c)" in said
    assert "all guarded 1 median 6.00" in said and not report.has_passed(runs)
