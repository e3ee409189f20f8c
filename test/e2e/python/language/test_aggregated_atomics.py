"""Adds to one address take one instruction for each warp, and mean the same."""

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def claim(
    counters, amounts, wants, old, SIZE: tl.constexpr, GROUP: tl.constexpr, ONES: tl.constexpr
):
    i = tl.arange(0, SIZE)
    amount = 1 if ONES else tl.load(amounts + i)
    found = tl.atomic_add(counters + i // GROUP, amount, tl.load(wants + i), sem="relaxed")
    tl.store(old + i, found)


@pytest.mark.parametrize(
    ("size", "group", "warps", "dtype", "ones", "density"),
    [
        (16, 16, 4, np.int32, False, 0.5),
        (128, 32, 4, np.int32, True, 0.5),
        (1024, 1024, 4, np.int32, True, 0.1),
        (1024, 1024, 2, np.int64, False, 0.9),
        (2048, 2048, 1, np.int64, True, 0.5),
        (1024, 1024, 4, np.int32, True, 0),
    ],
)
def test_each_element_gets_a_range_of_its_own(run, size, group, warps, dtype, ones, density):
    random = np.random.default_rng(size)
    amounts = np.ones(size, dtype) if ones else random.integers(1, 9, size, dtype)
    wants = random.random(size) < density
    counters, old = np.full(size // group, 5, dtype), np.full(size, -1, dtype)
    options = {"SIZE": size, "GROUP": group, "ONES": ones, "num_warps": warps}
    run(lambda *args: claim[1](*args, **options), counters, amounts, wants, old)

    assert (
        claim.compile(counters, amounts, wants, old, **options).asm["ptx"].count("atom.relaxed")
        == 1
    )
    assert (old[~wants] == 0).all()
    for number, total in enumerate(counters):
        members = np.flatnonzero(wants & (np.arange(size) // group == number))
        members = members[np.argsort(old[members])]
        assert [*old[members], total] == [5, *(5 + np.cumsum(amounts[members]))]


def test_a_warp_with_nothing_to_add_touches_nothing(run):
    nothing = np.zeros(128, np.int32)
    launch = claim[1]
    run(launch, np.zeros(0, np.int32), nothing, nothing != 0, nothing + 1, 128, 128, False)


def test_the_recheck_refuses_it_where_addresses_differ(tools):
    args = tl.int32, tl.int32, tl.int1, tl.int32, 128, 16, True
    scheduled = tools.opt(claim.compile(*args).source, "--kernel-schedule").expect().stdout
    assert "warp_add" not in scheduled
    lines = [
        line.replace("{", "{sched.plan = #sched.plan<instruction = warp_add>, ", 1)
        if "kernel.atomic" in line
        else line
        for line in scheduled.splitlines()
    ]
    assert tools.opt("\n".join(lines), "--kernel-verify-schedule").tags == ["misaligned-vector"]
