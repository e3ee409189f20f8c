"""Loads through flat pointers whose elements a select discards: the warning and the fault."""

import inspect
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def first_arm(x, i, n):
    return tl.where(i < n, tl.load(x + i), 0)


@kernelopt.jit
def second_arm(x, i, n):
    return tl.where(i >= n, 0, tl.load(x + i))


@kernelopt.jit
def behind_arithmetic(x, i, n):
    doubled = tl.load(x + i).to(tl.float32) * 2
    return tl.where(i < n, doubled / 2, 0).to(tl.int32)


@kernelopt.jit
def nested(x, i, n):
    inner = tl.where(i < n, tl.load(x + i), 0)
    return tl.where(n < 0, 9, inner)


@kernelopt.jit
def broadcast(x, i, n):
    rows = tl.load(x + i)[:, None] + tl.zeros((1, 4), tl.int32)
    return tl.sum(tl.where((i[:, None] < n) & (tl.arange(0, 4)[None, :] == 2), rows, 0), 1)


@kernelopt.jit
def transposed(x, i, n):
    rows = tl.trans(tl.load(x + i.reshape(4, i.numel // 4)))
    return tl.trans(tl.where(tl.trans(i.reshape(4, i.numel // 4)) < n, rows, 0)).reshape(i.numel)


@kernelopt.jit
def gathered(x, i, n):
    return tl.where(i < n, tl.load(x + tl.load(x + i) - 1 + (i >= n)), 0)


@kernelopt.jit
def decided_later(x, i, n):
    values = tl.load(x + i)
    return tl.where(i < n + tl.load(x) - 1, values, 0)


def make_kernel():
    """A new kernel, which has given no warning yet."""

    @kernelopt.jit
    def read(x, out, n, FORM: tl.constexpr, BLOCK: tl.constexpr):
        i = tl.arange(0, BLOCK)
        tl.store(out + i, FORM(x, i, n))

    return read


def launch(run, kernel, *args, blocks=1):
    """Gives the fault, if there is one, and the warnings."""

    def call(*moved):
        kernel[(blocks,)](*moved)
        kernelopt.synchronize()

    fault = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", kernelopt.CompileWarning)
        try:
            run(call, *args)
        except kernelopt.KernelFault as error:
            fault = error
    return fault, [str(w.message) for w in caught if w.category is kernelopt.CompileWarning]


def read(run, form, length, n, block=16):
    out = np.full(block, -1, np.int32)
    x = np.arange(1, length + 1, dtype=np.int32)
    return out, *launch(run, make_kernel(), x, out, n, form, block)


def get_named_line(fault):
    (note,) = (line for line in str(fault).splitlines() if "this select's condition" in line)
    return int(note.split(":")[1])


def find_line(function, text):
    lines, first = inspect.getsourcelines(function.fn)
    return first + next(number for number, line in enumerate(lines) if text in line)


FORMS = [first_arm, second_arm, behind_arithmetic, nested, broadcast, transposed, decided_later]


@pytest.mark.parametrize(
    ("form", "block"), [*((form, 16) for form in FORMS), (gathered, 16), (first_arm, 1024)]
)
def test_a_discarded_element_warns_once_and_faults_by_name(run, form, block):
    _, fault, warned = read(run, form, length=5, n=5, block=block)
    assert fault.tag == "speculative-load"
    assert get_named_line(fault) == find_line(form, "tl.where(")
    assert len(warned) == 1
    assert "[speculative-load]" in warned[0]


@pytest.mark.parametrize("form", FORMS)
def test_an_element_that_is_used_is_out_of_bounds(run, form):
    _, fault, _ = read(run, form, length=5, n=16)
    assert fault.tag == "out-of-bounds"
    assert "select" not in str(fault)


@pytest.mark.parametrize("form", FORMS)
def test_a_tensor_that_is_long_enough_draws_only_the_warning(run, form):
    out, fault, warned = read(run, form, length=16, n=5)
    assert (fault, len(warned)) == (None, 1)
    assert_array_equal(out, [1, 2, 3, 4, 5] + [0] * 11)


def test_the_select_that_discards_the_element_is_named(run):
    @kernelopt.jit
    def window(x, i, n):
        inner = tl.where(i < n, tl.load(x + i - 1), 0)
        return tl.where(i == 0, 0, inner)

    assert get_named_line(read(run, window, 16, 16)[1]) == find_line(window, "i == 0")


def test_a_scalar_before_the_first(run):
    @kernelopt.jit
    def lengths(ends, out):
        block = tl.program_id(0)
        start = tl.where(block == 0, 0, tl.load(ends + block - 1))
        tl.store(out + block, tl.load(ends + block) - start)

    fault, warned = launch(run, lengths, np.int32([2, 5]), np.zeros(2, np.int32), blocks=2)
    assert (fault.tag, fault.block, len(warned)) == ("speculative-load", (0, 0, 0), 1)
    assert "index -1, extent 2" in str(fault)


@pytest.mark.parametrize(("n", "tag"), [(16, "speculative-load"), (17, "out-of-bounds")])
def test_a_scalar_is_used_if_any_copy_is(run, n, tag):
    @kernelopt.jit
    def spread(scales, out, n):
        i = tl.program_id(0) * 16 + tl.arange(0, 16)
        tl.store(out + i, tl.where(i < n, tl.load(scales + tl.program_id(0)), 0))

    fault, _ = launch(run, spread, np.int32([3]), np.zeros(32, np.int32), n, blocks=2)
    assert fault.tag == tag


def test_a_padding_id(run):
    @kernelopt.jit
    def embed(ids, table, out):
        i = tl.arange(0, 4)
        row = tl.load(ids + i)
        tl.store(out + i, tl.where(row != -1, tl.load(table + row), 0))

    table, out = np.ones(8, np.int32), np.zeros(4, np.int32)
    fault, warned = launch(run, embed, np.int32([0, -1, 2, 3]), table, out)
    assert (fault.tag, len(warned)) == ("speculative-load", 1)
    fault, warned = launch(run, embed, np.int32([0, 8, 2, 3]), table, out)
    assert (fault.tag, warned) == ("out-of-bounds", [])


@kernelopt.jit
def covered(x, i, n):
    return tl.where(i < n, tl.load(x + i, i < n) - 1, 0)


@kernelopt.jit
def masked_further_out(x, i, n):
    return tl.where(i < n - 2, tl.load(x + i, i < n), 0)


@kernelopt.jit
def clamped(x, i, n):
    return tl.where(i < n, tl.load(x + tl.minimum(i, n - 1)), 0)


@kernelopt.jit
def discards_the_start(x, i, n):
    return tl.where(i >= n, tl.load(x + i), 0)


@kernelopt.jit
def constant_bound(x, i, n):
    return tl.where(i < 8, tl.load(x + i), 0)


@kernelopt.jit
def causal(x, i, n):
    return tl.sum(tl.where(i[:, None] + n >= i[None, :], tl.load(x + i)[None, :], 0), 1)


@kernelopt.jit
def keeps_all(x, i, n):
    return tl.where(True, tl.load(x + i), 0)


@kernelopt.jit
def keeps_none(x, i, n):
    return tl.where(False, tl.load(x + i), 0)


@kernelopt.jit
def never_true(x, i, n):
    return tl.where(i < 0, tl.load(x + i), 0)


@kernelopt.jit
def keeps_only_the_fill(x, i, n):
    return tl.where(i >= n, tl.load(x + i, i < n, other=7), 0)


LANES = np.arange(16)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        (covered, LANES * (LANES < 5)),
        (masked_further_out, (LANES + 1) * (LANES < 3)),
        (clamped, (LANES + 1) * (LANES < 5)),
        (discards_the_start, (LANES + 1) * (LANES >= 5)),
        (constant_bound, (LANES + 1) * (LANES < 8)),
        (causal, np.cumsum(LANES + 1)[np.minimum(LANES + 5, 15)]),
        (keeps_all, LANES + 1),
        (keeps_none, LANES * 0),
        (never_true, LANES * 0),
        (keeps_only_the_fill, 7 * (LANES >= 5)),
    ],
)
def test_a_safe_load_is_neither_refused_nor_warned_of(run, form, expected):
    out, fault, warned = read(run, form, length=16, n=5)
    assert (fault, warned) == (None, [])
    assert_array_equal(out, expected)


@pytest.mark.parametrize(("form", "warnings_given"), [(constant_bound, 1), (keeps_none, 0)])
def test_a_constant_select_is_named_once_the_tensor_is_too_short(run, form, warnings_given):
    _, fault, warned = read(run, form, length=8, n=5)
    assert (fault.tag, len(warned)) == ("speculative-load", warnings_given)
