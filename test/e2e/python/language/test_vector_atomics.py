"""Atomic adds of floats take whole vectors, and still apply each enabled element once."""

import re

import ml_dtypes
import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def add_rows(table, ids, rows, olds, width, SEM: tl.constexpr):
    i, d = tl.arange(0, 32)[:, None], tl.arange(0, 128)[None, :]
    at = table + tl.load(ids + i) * 128 + d
    old = tl.atomic_add(at, tl.load(rows + i * 128 + d), d < width, sem=SEM)
    if olds is not None:
        tl.store(olds + i * 128 + d, old)


def get_width(compiled):
    (width,) = {x["vector"] for x in compiled.report["accesses"] if x["kind"] == "atomic"}
    return width


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(("width", "sem"), [(112, "acq_rel"), (101, "relaxed"), (101, "release")])
def test_enabled_elements_are_added_once(run, dtype, width, sem):
    random, ran = np.random.default_rng(0), []
    rows, before = (random.integers(-3, 4, (32, 128)).astype(dtype) for _ in range(2))
    live = np.arange(128) < width

    def launch(*args):
        ran.append(add_rows[(1,)](*args, width, sem))

    table, ids = before.copy(), np.arange(32, dtype=np.int32) % 8
    run(launch, table, ids, rows, None)
    expected = before.astype(np.float32)
    np.add.at(expected, ids, rows.astype(np.float32) * live)
    np.testing.assert_array_equal(table.astype(np.float32), expected)
    assert ("red." in ran[0].ptx) == (sem != "acq_rel")

    table, olds, ids = before.copy(), np.ones_like(before), random.permutation(32).astype(np.int32)
    run(launch, table, ids, rows, olds)
    np.testing.assert_array_equal(olds.astype(np.float32), before[ids].astype(np.float32) * live)
    assert get_width(ran[0]) == get_width(ran[1]) == 16 // rows.itemsize


@pytest.mark.parametrize(("dtype", "width"), [(np.float16, 2), (np.float32, 1), (np.int32, 1)])
def test_older_cards_add_a_word_at_a_time(dtype, width):
    compiled = add_rows.compile(dtype, np.int32, dtype, None, 112, "relaxed", arch="sm_80")
    assert get_width(compiled) == width


@pytest.mark.parametrize(
    ("sem", "order"), [("acq_rel", "FA+F"), ("release", "FA+"), ("acquire", "A+F")]
)
def test_the_atomics_of_a_tile_share_their_fences(sem, order):
    ptx = add_rows.compile(np.float32, np.int32, np.float32, None, 112, sem).ptx
    found = re.findall(r"(fence\.acq_rel\.gpu)|(?:atom|red)\.\w+\.gpu\.global\.add", ptx)
    assert re.fullmatch(order, "".join("F" if fence else "A" for fence in found))
