"""Matmuls in loops whose operands are invariant, guarded or indexed by what the loop carries."""

import itertools
import re

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl


def draw(dtype, *shape):
    return np.random.default_rng(sum(shape)).integers(-1, 2, shape).astype(dtype)


@kernelopt.jit
def chain(q, k, out, steps, M: tl.constexpr, N: tl.constexpr, KEPT: tl.constexpr):
    """The first KEPT columns of the first operand are computed once, before the loop."""
    rows, columns = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    left = (tl.load(q + rows * N + columns) * 2).to(tl.float16)
    total = tl.zeros((M, N), tl.float32)
    for step in range(steps):
        right = tl.load(k + step * N * N + tl.arange(0, N)[:, None] * N + columns)
        mixed = left if KEPT == N else tl.where(columns < KEPT, left, step.to(tl.float16))
        total = tl.dot((tl.dot(mixed, right) % 4).to(tl.float16), right, total)
    tl.store(out + rows * N + columns, total)


@pytest.mark.parametrize(
    ("m", "n", "share", "stages"), [*itertools.product((64, 128), (32, 64), (1, 2), (3,))]
)
def test_an_operand_survives_every_iteration(run, m, n, share, stages):
    q, k, out = draw("f2", m, n), draw("f2", 4, n, n), np.zeros((m, n), "f4")
    run(lambda *args: chain[(1,)](*args, 4, m, n, n // share, num_stages=stages), q, k, out)
    mixed = [np.where(np.arange(n) < n // share, 2.0 * q, step).astype("f4") for step in range(4)]
    np.testing.assert_array_equal(
        out, sum(np.fmod(a @ b, 4) @ b for a, b in zip(mixed, k, strict=True))
    )


@pytest.mark.parametrize("kept", [32, 64])
def test_wgmma_reads_no_register_from_before_its_loop(kept):
    """ptxas would give that register to another value, which only a GPU shows."""
    ptx = chain.compile(np.float16, np.float16, np.float32, 4, 64, 64, kept, arch="sm_90a").ptx
    # The loop's first instructions follow the last label that is branched back to.
    first = ptx.index("wgmma.mma_async")
    labels = [x for x in re.finditer(r"^(\$L__\w+):", ptx[:first], re.M) if x[1] in ptx[first:]]
    body = ptx[labels[0].start() :]
    operands = re.findall(r"wgmma\.mma_async\S+ \{[^}]*\}, \{([^}]*)\}", ptx)
    assert len(operands) == (4 if kept == 64 else 8)
    for register in ", ".join(operands).split(", "):
        assert re.search(rf"\w\s+{register},", body), register


@kernelopt.jit
def gathered(a, ids, b, out, depth, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    left = a + tl.load(ids + i)[:, None] * depth + i[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, depth, BLOCK):
        right = tl.load(b + (start + i[:, None]) * BLOCK + i[None, :])
        total = tl.dot(tl.load(left + start), right, total)
    tl.store(out + i[:, None] * BLOCK + i[None, :], total)


@pytest.mark.parametrize("block", [32, 64])
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_guarded_operand_may_be_loaded_ahead(run, dtype, block):
    a, b, out = draw(dtype, 80, 128), draw(dtype, 128, block), np.zeros((block, block), "f4")
    ids = np.arange(block, dtype="i4")[::-1] + 7
    run(lambda *args: gathered[(1,)](*args, 128, block), a, ids, b, out)
    np.testing.assert_array_equal(out, a[ids].astype("f4") @ b)
    ids[3] = 80
    with pytest.raises(kernelopt.KernelFault, match="'a'"):
        run(lambda *args: gathered[(1,)](*args, 128, block), a, ids, b, out)


def test_rows_that_a_loop_carries_may_be_needed_in_two_layouts(run):
    @kernelopt.jit
    def gram(x, out, ROWS: tl.constexpr):
        i = tl.arange(0, 64)
        rows, total = i, tl.zeros((64, 64), tl.float32)
        x += tl.program_id(0) * ROWS * 64
        for _ in range(3):
            left = tl.load(x + i[:, None] + rows[None, :] * 64, rows[None, :] < ROWS, 0.0)
            right = tl.load(x + i[None, :] + rows[:, None] * 64, rows[:, None] < ROWS, 0.0)
            total += tl.dot(left, right)
            rows += 64
        tl.store(out + i[:, None] * 64 + i[None, :], total)

    x, out = draw("f4", 160, 64), np.zeros((64, 64), "f4")
    run(lambda *args: gram[(1,)](*args, 160), x, out)
    np.testing.assert_array_equal(out, x.T @ x)


@pytest.mark.parametrize("stages", [3, 4, 9])
def test_stages_leave_room_for_scratch_that_comes_later(stages):
    @kernelopt.jit
    def multiply(a, b, out, depth):
        m, n, k = tl.arange(0, 64)[:, None], tl.arange(0, 128)[None, :], tl.arange(0, 32)
        total = tl.zeros((64, 128), tl.float64)
        for start in tl.range(0, depth, 32, num_stages=stages):
            left = tl.load(a + m * depth + start + k[None, :])
            total = tl.dot(
                left, tl.load(b + (start + k[:, None]) * 128 + n), total, out_dtype=tl.float64
            )
        tl.store(out + m * 128 + n, total)

    report = multiply.compile(np.float64, np.float64, np.float64, 64).report
    assert {each["stages"] for each in report["accesses"] if "stages" in each} == {3}
    assert any("room for only 3" in each.get("declined", "") for each in report["accesses"]) == (
        stages > 3
    )
