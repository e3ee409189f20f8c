"""Uses of global memory that nothing has written."""

import gc
import subprocess
import sys

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt.checking import marks, patterns
from kernelopt.checking.storages import Storage


def fill(out, n):
    i = tl.arange(0, 256)
    tl.store(out + i, i, i < n)


def copy(x, out, n):
    i = tl.arange(0, 256)
    tl.store(out + i, tl.load(x + i), i < n)


@pytest.mark.filterwarnings("error::kernelopt.CompileWarning")
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f2", "f4", "i8"])
def test_a_kernels_writes_are_followed_element_by_element(launch, place, dtype):
    x, out = kernelopt.mark_unwritten(place(np.zeros(256, dtype))), place(np.zeros(256, dtype))
    assert not launch(fill, (1,), x, 251)
    assert kernelopt.find_unwritten(x).tolist() == [i >= 251 for i in range(256)]
    assert not launch(copy, (1,), x, out, 251)
    fault = launch(copy, (1,), x, out, 252)
    assert fault.tag == "uninitialized-read"
    assert "of 'x' that nothing has written" in str(fault) and "loaded here" in str(fault)


def test_the_hosts_writes_count_and_a_full_tensor_is_forgotten(launch, place):
    whole = place(np.zeros((2, 256), "f4"))
    kernelopt.mark_unwritten(whole[:, 1::2])
    assert kernelopt.find_unwritten(whole).tolist() == [[False, True] * 128] * 2
    whole[0] = 1
    assert not launch(copy, (1,), whole[0], place(np.zeros(256, "f4")), 256)
    assert launch(copy, (1,), whole[1], place(np.zeros(256, "f4")), 256)
    whole[1] = float("nan")
    known = len(marks._records)
    assert not kernelopt.find_unwritten(whole).any()
    assert len(marks._records) < known


def test_no_byte_that_the_host_fills_with_is_taken_for_poison():
    x = np.zeros(64, "u1")
    for value in range(256):
        kernelopt.mark_unwritten(x)[:] = value
        assert not kernelopt.find_unwritten(x).any()


@pytest.mark.parametrize("unit", [1, 2, 8])
def test_a_gpus_kernels_keep_marks_as_the_host_does(monkeypatch, unit):
    def keep_marks():
        data, found = np.zeros(4200, "u1")[1:], np.zeros(4199, "u1")
        storage, random = Storage.find(data), np.random.default_rng(0)
        patterns.fill(storage, data, 0x0102030405060708)
        found[random.integers(4199, size=500)] = 255
        data[random.integers(4199, size=500)] = 0
        assert patterns.mark_changes(storage, data, found, 0x0102030405060708, unit)
        seen = data.tolist(), found.tolist()
        patterns.fill(storage, data, -1)
        assert not patterns.mark_changes(storage, data, found, 0x0102030405060708, unit)
        assert (found == 255).all()
        return seen

    wanted = keep_marks()
    monkeypatch.setattr(Storage, "is_on_gpu", True)
    assert keep_marks() == wanted


def test_marks_die_with_their_array():
    gc.collect()
    known = len(marks._records)
    kernelopt.mark_unwritten(np.zeros(4))
    assert len(marks._records) == known


def test_outside_check_mode_nothing_is_marked(monkeypatch):
    monkeypatch.delenv("KERNELOPT_CHECK")
    x = np.ones(4)
    assert kernelopt.mark_unwritten(x) is x and (x == 1).all()
    with pytest.raises(RuntimeError, match="KERNELOPT_CHECK"):
        kernelopt.find_unwritten(x)


def test_what_cannot_be_marked_is_refused():
    with pytest.raises(TypeError, match="list"):
        kernelopt.mark_unwritten([1.0])
    with pytest.raises(ValueError, match="can be written"):
        kernelopt.mark_unwritten(np.frombuffer(b"1234", "u1"))


def use_rows(x, out, n, HOW: tl.constexpr):
    """Only the first `n` rows of `x` reach the output."""
    i = tl.arange(0, 16)
    row, place = i[:, None], i[:, None] * 16 + i
    if HOW == "box":
        tile = tl.make_tensor_descriptor(x, (16, 16), (16, 1), (16, 16)).load((0, 0))
    else:
        tile = tl.load(x + place)
    if HOW == "select" or HOW == "box":
        tl.store(out + i, tl.sum(tl.where(row < n, tile * 2, 0), 0))
    elif HOW == "and":
        tl.store(out + place, 1, (tile > 0) & (row < n))
    elif HOW == "reduce":
        tl.store(out + i, tl.max(tile, 1), i < n)
    elif HOW == "scan":
        tl.store(out + place, tl.cumsum(tile, 0), row < n)
    elif HOW == "dot":
        tl.store(out + place, tl.dot(tile, tl.trans(tile)), (row < n) & (i < n))
    elif HOW == "gather":
        tl.store(out + place, tl.gather(tile, tl.broadcast_to(row % n, (16, 16)), 0))
    elif HOW == "flip":
        tl.store(out + place, tl.flip(tile, 0), 15 - row < n)
    elif HOW == "for":
        total = tl.zeros((16, 16), tl.float32)
        for step in range(n):
            total = total + tile if step > 1 else total
        tl.store(out + place, total, row < n)
    elif HOW == "while":
        left, total = n, 0.0
        while left > 0:
            left -= 1
            total += tl.load(x + left * 16)
        tl.store(out, total)
    elif HOW == "branch":
        if tl.load(x + (n - 1) * 16) > 0:
            tl.store(out, 1)
    elif HOW == "index":
        bits = tile.to(tl.int32, bitcast=True) - 0x3F800000
        tl.store(out + place, tl.load(x + bits, row < n))
    elif HOW == "atomic":
        tl.atomic_add(x + place, 1.0, row < n)


@pytest.mark.filterwarnings("ignore:(?s).*where.row < n")
@pytest.mark.parametrize(
    "how",
    [
        "select",
        "box",
        "and",
        "reduce",
        "scan",
        "dot",
        "gather",
        "flip",
        "for",
        "while",
        "branch",
        "index",
        "atomic",
    ],
)
def test_only_what_reaches_an_effect_is_a_use(place, how):
    x, out = place(np.ones((16, 16), "f4")), place(np.zeros(256, "f4"))
    kernelopt.mark_unwritten(x[5:])
    kernel = kernelopt.jit(use_rows)
    kernel[1,](x, out, 5, how)
    kernelopt.synchronize()
    assert np.isfinite(out.tolist()).all()
    with pytest.raises(kernelopt.KernelFault) as fault:
        kernel[1,](x, out, 6, how)
        kernelopt.synchronize()
    assert fault.value.tag == "uninitialized-read"


def multiply(a, b, out, rows, K: tl.constexpr):
    m, k = tl.arange(0, 64), tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, K, 32):
        left = tl.load(a + m[:, None] * K + start + k)
        total = tl.dot(left, tl.load(b + (start + k[:, None]) * 64 + m), total)
    tl.store(out + m[:, None] * 64 + m, total, m[:, None] < rows)


@pytest.mark.parametrize("rows", [40, 41])
def test_a_factor_that_is_loaded_ahead_is_followed(launch, place, rows):
    a, b = place(np.ones((64, 96), "f2")), place(np.ones((96, 64), "f2"))
    kernelopt.mark_unwritten(a[40:, 90:])
    fault = launch(multiply, (1,), a, b, place(np.zeros((64, 64), "f4")), rows, 96)
    assert (fault and fault.tag) == ("uninitialized-read" if rows > 40 else None)


def stage(out, n, ZEROED: tl.constexpr):
    i = tl.arange(0, 64)
    scratch = tl.global_ptr(tl.workspace((64,), tl.int32, zeroed=ZEROED), (i,))
    tl.store(scratch, i, i < n)
    tl.store(out, tl.sum(tl.load(scratch)))


@pytest.mark.parametrize(("n", "zeroed"), [(64, False), (63, False), (63, True)])
def test_a_workspace_starts_unwritten_unless_it_is_zeroed(launch, place, n, zeroed):
    fault = launch(stage, (1,), place(np.zeros(1, "i4")), n, zeroed)
    assert (fault and fault.tag) == (None if zeroed or n == 64 else "uninitialized-read")


PROGRAM = """
import pickle
import sys
import kernelopt
import torch
import triton
import triton.language as tl

@triton.jit
def copy(x, out, n):
    i = tl.arange(0, 16)
    tl.store(out + i, tl.load(x + i), i < n)

torch.set_default_device(sys.argv[1])
like = torch.zeros(16)
family = [torch.empty(16), torch.empty_like(like), torch.empty_strided((16,), (1,))]
for x in [*family, like.new_empty(16), torch.empty(16, requires_grad=True).detach()]:
    assert x.device == like.device and kernelopt.find_unwritten(x).all()
    torch.add(like[:8], 1, out=x[:8])
    out = torch.empty(16)
    copy[1,](x, out, 8)
    assert kernelopt.find_unwritten(out).tolist() == [False] * 8 + [True] * 8
    try:
        copy[1,](x, out, 9)
        kernelopt.synchronize()
    except kernelopt.KernelFault as fault:
        print(fault.tag)
with torch.inference_mode():
    copy[1,](like, out := torch.empty(16), 3)
assert kernelopt.find_unwritten(out).sum() == 13
assert pickle.loads(pickle.dumps(torch.empty)) is torch.empty
with torch.device("meta"):
    assert torch.empty(3).is_meta
ones = torch.compile(lambda x: torch.empty_like(x).fill_(1), backend="aot_eager", fullgraph=True)
assert ones(like).sum() == 16
"""


def test_pytorchs_empty_family_is_marked_beneath_triton(torch, device, tmp_path, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.delenv("KERNELOPT_CHECK")
    (tmp_path / "program.py").write_text(PROGRAM)
    words = ["-m", "kernelopt", "--check", "program.py", "cuda" if device == "cuda" else "cpu"]
    done = subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "uninitialized-read\n" * 5), done.stderr
