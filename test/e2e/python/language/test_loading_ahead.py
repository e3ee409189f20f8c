"""Loads run ahead through tables, guards and asserts, and faults stay exact."""

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl

TRIPS, PAGES = 5, 6


@kernelopt.jit
def paged_product(q, cache, table, scales, out, trips, live, HOW: tl.constexpr):
    """Each trip multiplies by 16 rows of `cache`. Trips from `live` on are masked off."""
    i, j, d = tl.arange(0, 64), tl.arange(0, 16), tl.arange(0, 32)
    left, sums = tl.load(q + i[:, None] * 32 + d), tl.zeros((64, 16), tl.float32)
    for trip in range(trips):
        entry = tl.load(table + trip)
        if "twice" in HOW:
            entry = tl.load(table + 8 + entry)
        rows = entry * 16 + j
        if "rows" in HOW:
            rows = tl.load(table + trip + j // 16) * 16 + j
        if "assert" in HOW:
            tl.device_assert(trip < live, "the trip is live")
        right = tl.load(cache + rows[:, None] * 32 + d, trip < live, 0.0)
        if "cast" in HOW:
            right = (right * 2).to(tl.float16)
        sums += tl.dot(left, right.T) * tl.load(scales + trip)
    tl.store(out + i[:, None] * 16 + j, sums)


def multiply(run, how, pages, trips=TRIPS, live=TRIPS, scales=TRIPS):
    random, ran = np.random.default_rng(0), []
    q = random.integers(-2, 3, (64, 32)).astype(np.float16)
    cache = random.integers(-2, 3, (PAGES, 16, 32)).astype(np.float16)
    table, factors = np.int32(pages), np.arange(1, scales + 1, dtype=np.float32)
    if "twice" in how:
        table = np.int32([*range(8), *pages])
    out = np.zeros((64, 16), np.float32)

    def launch(*args):
        ran.append(paged_product[(1,)](*args, trips, live, how))
        kernelopt.synchronize()

    run(launch, q, cache, table, factors, out)
    expected = np.zeros_like(out)
    for trip in range(min(trips, live)):
        expected += q.astype(np.float32) @ cache[pages[trip]].T * factors[trip]
    np.testing.assert_array_equal(out, expected * (2 if "cast" in how else 1))
    return ran[0]


FORMS = ["", "rows", "twice", "rows cast", "rows assert"]


@pytest.mark.parametrize("how", FORMS)
def test_pages_are_loaded_ahead(run, how):
    for trips in (0, 2, TRIPS):
        compiled = multiply(run, how, [4, 0, 2, 5, 1], trips)
    copies = [x for x in compiled.report["accesses"] if x["buffer"] == "cache"]
    assert {(x["kind"], x["stages"]) for x in copies} == {("async_load", 3)}


@pytest.mark.parametrize("how", FORMS)
@pytest.mark.parametrize(("trip", "page"), [(0, -1), (2, PAGES), (TRIPS - 1, 1 << 28)])
def test_a_bad_page_faults_in_any_trip(run, how, trip, page):
    pages = [4, 0, 2, 5, 1]
    pages[trip] = page
    with pytest.raises(kernelopt.KernelFault, match="of 'cache'"):
        multiply(run, how, pages)


@pytest.mark.parametrize("how", FORMS[:-1])
def test_a_bad_page_that_is_never_read_is_no_fault(run, how):
    multiply(run, how, [4, 0, 2, 99, -5], trips=3)
    multiply(run, how, [4, 0, 2, 99, -5], live=3)


def test_a_table_that_is_too_short_faults(run):
    with pytest.raises(kernelopt.KernelFault, match="of 'table'"):
        multiply(run, "", [4, 0, 2, 5])
    with pytest.raises(kernelopt.KernelFault, match="of 'scales'"):
        multiply(run, "", [4, 0, 2, 5, 1], scales=TRIPS - 1)


def test_trips_after_a_failed_assert_have_no_faults(run):
    with pytest.raises(kernelopt.KernelFault, match="the trip is live"):
        multiply(run, "assert", [4, 0, 99, 99], live=2)


def test_the_consumer_keeps_no_guard(run):
    loop = multiply(run, "", [4, 0, 2, 5, 1]).ir().split("scf.for")[-1].split("scf.yield")[0]
    assert loop.count("leaves dimension 0 of 'cache'") == 1
    assert loop.index("async_dot") < loop.index("leaves dimension 0 of 'cache'")
    # Both the page's number and the scale are on their way while the matmul runs.
    assert loop.count("kernel.load") == loop.split("ring_wait")[0].count("kernel.load") == 2


def test_an_index_that_only_an_assert_bounds_is_not_followed_early(run):
    @kernelopt.jit(unproved="error")
    def add_rows(x, ids, out):
        tl.require(x.shape[1] == 512 and out.shape[0] == 512, "whole rows")
        d, total = tl.arange(0, 512), tl.zeros((512,), tl.float32)
        for i in tl.range(ids.shape[0], num_stages=3):
            row = tl.load(tl.global_ptr(ids, (i,)))
            tl.device_assert(row >= 0 and row < x.shape[0], "the row exists")
            total += tl.load(tl.global_ptr(x, (row, d)))
        tl.store(tl.global_ptr(out, (d,)), total)

    def launch(*args):
        ran.append(add_rows[(1,)](*args))
        kernelopt.synchronize()

    x, out, ran = np.arange(2048, dtype=np.float32).reshape(4, 512), np.zeros(512, np.float32), []
    run(launch, x, np.int32([3, 1, 1, 0]), out)
    np.testing.assert_array_equal(out, x[[3, 1, 1, 0]].sum(0))
    copies = [each for each in ran[0].report["accesses"] if each["buffer"] == "x"]
    assert {(each["kind"], each["vector"]) for each in copies} == {("async_load", 4)}
    with pytest.raises(kernelopt.KernelFault, match="the row exists"):
        run(launch, x, np.int32([3, 1, 1 << 20, -9]), out)


def test_an_index_that_only_a_wait_bounds_is_not_followed_early(run):
    @kernelopt.jit(unproved="error")
    def add_ready_rows(x, ids, ready, out):
        tl.require(x.shape[1] == 512 and out.shape[0] == 512 and ready.shape[0] == 1, "whole rows")
        d, total = tl.arange(0, 512), tl.zeros((512,), tl.float32)
        for i in tl.range(ids.shape[0], num_stages=3):
            row = tl.load(tl.global_ptr(ids, (i,)))
            while row < 0 or row >= tl.minimum(tl.load(ready, volatile=True), x.shape[0]):
                pass
            total += tl.load(tl.global_ptr(x, (row, d)))
        tl.store(tl.global_ptr(out, (d,)), total)

    x, out = np.arange(2048, dtype=np.float32).reshape(4, 512), np.zeros(512, np.float32)
    run(add_ready_rows[(1,)], x, np.int32([3, 1, 1, 0]), np.int32([4]), out)
    np.testing.assert_array_equal(out, x[[3, 1, 1, 0]].sum(0))


@kernelopt.jit
def product_with_flag(a, flag, out, depth, WHEN: tl.constexpr):
    i, j = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    sums = tl.zeros((64, 64), tl.float32)
    if WHEN == "before":
        sums += tl.atomic_add(flag, 0)
    for start in range(0, depth, 64):
        tile = tl.load(a + i * depth + start + j)
        sums = tl.dot(tile, tile.T, sums)
        if WHEN == "inside":
            sums += tl.atomic_add(flag, 0)
        if WHEN == "unread":
            tl.atomic_add(flag, 0)
    if WHEN == "after":
        sums += tl.atomic_add(flag, 0)
    tl.store(out + i * 64 + j, sums)


@pytest.mark.parametrize("when", ["before", "inside", "unread", "after"])
def test_only_an_acquire_that_can_come_first_holds_loads_back(when):
    compiled = product_with_flag.compile(np.float16, np.float32, np.float32, 256, when)
    assert ("cp.async" in compiled.ptx) == (when in ("unread", "after"))


@kernelopt.jit
def decay(x, gates, out, steps):
    d, state = tl.arange(0, 128), tl.zeros((128,), tl.float32)
    for step in range(steps):
        state = state * tl.load(gates + step) + tl.load(x + step * 128 + d)
        tl.store(out + step * 128 + d, state)


@pytest.mark.parametrize("steps", [0, 2, 7])
def test_a_recurrence_loads_its_next_step_first(run, steps):
    x, gates = np.arange(7 * 128, dtype=np.float32).reshape(7, 128), np.float32([2, -1] * 4)[:7]
    out, expected, ran = np.zeros_like(x), np.zeros_like(x), []
    run(lambda *args: ran.append(decay[(1,)](*args, steps)), x, gates, out)
    for step in range(steps):
        expected[step] = expected[step - 1] * gates[step] + x[step]
    np.testing.assert_array_equal(out, expected)
    assert [part.count("kernel.load") for part in ran[0].ir().split("scf.for")] == [2, 2]


@kernelopt.jit
def chain(q, k, v, out, trips, WIDTH: tl.constexpr):
    at = tl.arange(0, 64)[:, None] * WIDTH + tl.arange(0, WIDTH)
    left, sums = tl.load(q + at), tl.zeros((64, WIDTH), tl.float32)
    for trip in range(trips):
        weights = tl.dot(left, tl.load(k + trip * 64 * WIDTH + at).T).to(tl.float16)
        sums = tl.dot(weights, tl.load(v + trip * 64 * WIDTH + at), sums)
    tl.store(out + at, sums)


@pytest.mark.parametrize(("width", "slots"), [(16, 3), (64, 2)])
def test_a_slot_gives_way_to_another_block_and_one_fence_serves_all(width, slots):
    compiled = chain.compile(*[np.float16] * 3, np.float32, 8, width, num_stages=3)
    copies = [each for each in compiled.report["accesses"] if "stages" in each]
    assert {(each["stages"], each.get("declined")) for each in copies} == {(3, None)}
    assert f"smem<{slots}xi64>" in compiled.ir()
    assert compiled.ir().rpartition("scf.for")[2].count("proxy_fence") == 1


@kernelopt.jit
def attend_to_pages(q, cache, table, out, trips):
    i, j, d = tl.arange(0, 16), tl.arange(0, 128), tl.arange(0, 128)
    left, peaks = tl.load(q + i[:, None] * 128 + d), tl.zeros((16,), tl.float32)
    for trip in range(trips):
        rows = tl.load(table + trip) * 128 + j
        peaks += tl.max(tl.dot(left, tl.load(cache + rows[:, None] * 128 + d).T), 1)
    tl.store(out + i, peaks)


@pytest.mark.parametrize("trips", [0, 1, 3])
def test_a_table_takes_a_stage_and_one_slot_is_left(run, trips):
    numbers, table = np.random.default_rng(0), np.int32([2, 0, 1])
    q, cache = (numbers.integers(-2, 3, (rows, 128)).astype(np.float16) for rows in (16, 384))
    out, ran = np.zeros(16, np.float32), []
    run(lambda *args: ran.append(attend_to_pages[(1,)](*args, trips)), q, cache, table, out)
    scores = (q.astype(np.float32) @ cache.T).reshape(16, 3, 128)
    np.testing.assert_array_equal(out, scores[:, table[:trips]].max(2).sum(1))
    assert trips == 1 or "smem<1xi64>" in ran[0].ir()
