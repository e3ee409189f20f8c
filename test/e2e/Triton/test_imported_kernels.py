"""Kernels that Triton's front end has lowered give NumPy's results, from raw and optimised IR."""

import functools
import inspect
import itertools
import re

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelopt
from support.assembly import assert_assembles
from support.triton_front_end import Descriptor, launch, triton

tl = pytest.importorskip("triton.language")
libdevice = pytest.importorskip("triton.language.extra.libdevice")

RELEASE = tuple(map(int, triton.__version__.split(".")[:2]))


@pytest.fixture(params=[False, True], ids=["raw", "optimised"])
def run(request):
    return functools.partial(launch, optimised=request.param)


def draw(*shape, dtype=np.float32):
    """Small integers, whose sums and products are exact."""
    return np.random.default_rng(sum(shape)).integers(-4, 5, shape).astype(dtype)


@triton.jit
def positions(rows: tl.constexpr, columns: tl.constexpr):
    return tl.arange(0, rows)[:, None] * columns + tl.arange(0, columns)[None, :]


@triton.jit
def sign(x):
    if x < 0:
        return -1
    if x == 0:
        return 0
    return 1


@triton.jit
def return_early(a, b, out, n):
    block = tl.program_id(0)
    source = a
    if block > 1:
        if block >= n:
            return
        source = b
    tl.store(out + block, tl.load(source + block) * sign(block - 1))


def test_early_returns(run):
    a, b, out = np.int32([1, 2]), np.int32([0, 0, 3, 4]), np.zeros(4, np.int32)
    run(return_early, a, b, out, 4, grid=(6,))
    assert list(out) == [-1, 0, 3, 4]


@triton.jit
def count(out, n):
    total, steps = 0, 0
    for i in range(n, 0, -3):
        total += i
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    tl.store(out, total)
    tl.store(out + 1, steps)


def test_loops(run):
    out = np.zeros(2, np.int32)
    run(count, out, 27)
    assert list(out) == [sum(range(27, 0, -3)), 111]


@triton.jit
def gather_rows(x, index, out):
    i = tl.arange(0, 4)
    tl.load(x + 1000)
    tl.store(out + i, tl.load(x + tl.load(index + i)))


def test_a_fault_names_the_python_line_and_the_argument(run):
    x, out = draw(8), np.zeros(4, np.float32)
    run(gather_rows, x, np.int32([7, 0, 1, 2]), out)
    assert_array_equal(out, x[[7, 0, 1, 2]])
    line = gather_rows.fn.__code__.co_firstlineno + 4
    with pytest.raises(kernelopt.KernelFault, match=rf"test_imported_kernels.py:{line}:.*'x'"):
        run(gather_rows, x, np.int32([0, 8, 1, 2]), out)


@triton.jit
def recast(words, flags, out, n):
    i = tl.arange(0, 8)
    bytes = words.to(tl.pointer_type(tl.uint8))
    total = tl.zeros((8,), tl.int32)
    for _ in range(n):
        total += tl.load(bytes.to(tl.pointer_type(tl.int16)) + i)
        bytes += 2
    tl.store(out + i, total)
    tl.store(flags + i, ~tl.load(flags + i))


def test_casts_of_pointers(run):
    halves, flags, out = draw(10, dtype=np.int16), draw(8) > 0, np.zeros(8, np.int32)
    expected = ~flags
    run(recast, halves.view(np.int32), flags, out, 3)
    assert_array_equal(out, halves[:8] + halves[1:9] + halves[2:])
    assert_array_equal(flags, expected)
    with pytest.raises(kernelopt.KernelFault, match="out-of-bounds"):
        run(recast, halves.view(np.int32), flags, out, 4)


@triton.jit
def by_address(a, b, out, numbers):
    i = tl.arange(0, 4)
    address = tl.where(i % 2 == 0, a.to(tl.int64), b.to(tl.int64)) + i * 4
    tl.store(out + i, tl.load(address.to(tl.pointer_type(tl.float32))))
    tl.store(numbers, (a + 3).to(tl.int64) - a.to(tl.int64))
    tl.store(numbers + 1, b.to(tl.int64))


def test_addresses(run):
    a, b, out, numbers = draw(4), draw(5), np.zeros(4, np.float32), np.zeros(2, np.int64)
    run(by_address, a, b, out, numbers)
    assert list(out) == [a[0], b[1], a[2], b[3]]
    assert list(numbers) == [12, b.ctypes.data]


@triton.jit
def through_table(table):
    tl.store(tl.load(table).to(tl.pointer_type(tl.int32)), 1)


def test_a_table_of_pointers_is_refused(run):
    with pytest.raises(kernelopt.CompileError, match=r"table of pointers.*\[unsupported\]"):
        run(through_table, np.zeros(1, np.int64))


@triton.jit
def update(x, highest, counts, lock):
    i = tl.arange(0, 16)
    values = tl.load(x + i)
    tl.atomic_max(highest + i % 2, values, sem="relaxed")
    tl.atomic_add(counts + (values > 0).to(tl.int32), 1, scope="cta")
    tl.store(lock + 1, tl.atomic_cas(lock, 0, 7) + tl.atomic_xchg(lock, 9, sem="release"))


def test_atomics(run):
    x, highest = draw(16), np.full(2, -9, np.float32)
    counts, lock = np.zeros(2, np.int32), np.zeros(2, np.int32)
    run(update, x, highest, counts, lock)
    assert_array_equal(highest, x.reshape(8, 2).max(0))
    assert list(counts) == [sum(x <= 0), sum(x > 0)]
    assert list(lock) == [9, 7]


@triton.jit
def compose(a, b, c, d):
    if a == 0:
        return a, d
    return a * c, b * c + d


@triton.jit
def collect(x, sums, best, scanned, ordered):
    at = positions(4, 16)
    values = tl.load(x + at)
    tl.store(sums + tl.arange(0, 16), tl.sum(values, 0) + tl.max(values))
    tl.store(best + tl.arange(0, 4), tl.argmax(values, 1))
    _, states = tl.associative_scan((values % 2, values), 1, compose)
    tl.store(scanned + at, states + tl.cumsum(values, 0, reverse=True))
    tl.store(ordered + at, tl.flip(tl.sort(values), 0))


def test_reductions_and_scans(run):
    x = np.abs(draw(4, 16, dtype=np.int32)) * 2 + 1
    sums, best = np.zeros(16, np.int32), np.zeros(4, np.int32)
    scanned, ordered = np.zeros_like(x), np.zeros_like(x)
    run(collect, x, sums, best, scanned, ordered)
    assert_array_equal(sums, x.sum(0) + x.max())
    assert_array_equal(best, x.argmax(1))
    assert_array_equal(scanned, x.cumsum(1) + x[::-1].cumsum(0)[::-1])
    assert_array_equal(ordered, np.sort(x)[::-1])


@triton.jit
def rearrange(x, index, swapped, picked, counts):
    at = positions(4, 8)
    left, right = tl.split((x + at).reshape(4, 4, 2))
    tl.store(swapped + at, tl.join(tl.load(right), tl.load(left)).reshape(4, 8))
    rows = tl.load(index + at)
    tl.store(picked + at, tl.gather(tl.load(x + at), rows, 0))
    first = tl.load(index + tl.arange(0, 1)).item()
    bins = tl.histogram(rows.reshape(32) - 1, 2, mask=tl.arange(0, 32) < 20)
    tl.store(counts + tl.arange(0, 4), tl.cat(bins, bins + first, can_reorder=True))


def test_shapes(run):
    x, index = draw(4, 8), draw(4, 8, dtype=np.int32) % 4
    swapped, picked, counts = np.zeros_like(x), np.zeros_like(x), np.zeros(4, np.int32)
    run(rearrange, x, index, swapped, picked, counts)
    assert_array_equal(swapped, x.reshape(4, 4, 2)[..., ::-1].reshape(4, 8))
    assert_array_equal(picked, np.take_along_axis(x, index, 0))
    bins = np.bincount(index.ravel()[:20], minlength=4)[1:3]
    assert_array_equal(counts, [*bins, *(bins + index[0, 0])])


@triton.jit
def divide_pair(a, b, c, d):
    if c == 0:
        return b, a, d, c
    return a // c, b, c, d


@triton.jit
def map_pairs(x, y):
    i = tl.arange(0, 16)
    a, b = tl.map_elementwise(divide_pair, tl.load(x + i), tl.load(y + i), pack=2)
    tl.store(x + i, a)
    tl.store(y + i, tl.map_elementwise(sign, b))


def test_a_mapped_function_may_branch(run):
    x, y = np.arange(16, dtype=np.int32), np.arange(16, dtype=np.int32) % 3
    pairs = zip(x.reshape(8, 2), y.reshape(8, 2), strict=True)
    expected = np.int32([divide_pair.fn(*a, *b) for a, b in pairs])
    run(map_pairs, x, y)
    assert_array_equal(x, expected[:, :2].ravel())
    assert_array_equal(y, np.sign(expected[:, 2:].ravel()))


@triton.jit
def compute(x, out, halves, bytes, words):
    i = tl.arange(0, 8)
    v = tl.load(x + i)
    tl.store(out + i, libdevice.tanh(v) + tl.exp(v) / tl.sqrt_rn(tl.abs(v)))
    tl.store(out + 8 + i, tl.clamp(v, -1, 1) + libdevice.isinf(v * 1e38).to(tl.float32))
    tl.store(halves + i, v.to(tl.float16, fp_downcast_rounding="rtz"))
    tl.store(bytes + i, v.to(tl.bfloat16).to(tl.float8e4nv))
    tl.store(words + i, tl.umulhi(tl.load(words + i), 0x80000001))


def test_arithmetic(run):
    x = np.float32([0.3, -0.7, 1.9999, -1.9999, 4, 5.5, -8, 0.01])
    out, halves = np.zeros(16, np.float32), np.zeros(8, np.float16)
    bytes, words = np.zeros(8, ml_dtypes.float8_e4m3fn), np.arange(8, dtype=np.uint32) << 29
    expected = words.astype(np.uint64) * 0x80000001 >> 32
    run(compute, x, out, halves, bytes, words)
    assert_allclose(out[:8], np.tanh(x) + np.exp(x) / np.sqrt(np.abs(x)), rtol=1e-5, atol=1e-6)
    assert_array_equal(out[8:], x.clip(-1, 1) + (np.abs(x) > 3.5))
    assert_array_equal(halves, (x.view(np.int32) & ~0x1FFF).view(np.float32))
    assert_array_equal(bytes, x.astype(ml_dtypes.bfloat16).astype(bytes.dtype))
    assert_array_equal(words, expected)


@triton.jit
def multiply_batch(a, b, c, precision: tl.constexpr):
    at = tl.arange(0, 2)[:, None, None] * 1024 + positions(32, 32)[None]
    sums = tl.load(c + at)
    sums = tl.dot(tl.load(a + at), tl.load(b + at), sums, precision, out_dtype=sums.dtype)
    tl.store(c + at, sums)


@pytest.mark.parametrize(
    ("operand", "accumulator", "precision"),
    [
        (np.float32, np.float32, "tf32x3"),
        (np.float16, np.float16, None),
        (np.int8, np.int32, None),
        (ml_dtypes.float8_e5m2, np.float32, None),
    ],
)
def test_batched_matmuls(operand, accumulator, precision):
    a, c = draw(2, 32, 32), draw(2, 32, 32, dtype=accumulator)
    b = a[::-1, ::-1].copy()
    expected = a @ b + c
    launch(multiply_batch, a.astype(operand), b.astype(operand), c, precision=precision)
    assert_array_equal(c, expected)


@triton.jit
def multiply_blocks(a, b, c, m, n, k):
    left = tl.make_block_ptr(a, (m, k), (k, 1), (0, 0), (64, 32), (1, 0))
    right = tl.make_block_ptr(b, (k, n), (n, 1), (0, 0), (32, 64), (1, 0))
    sums = tl.zeros((64, 64), tl.float32)
    for _ in range(0, k, 32):
        sums += tl.dot(tl.load(left, boundary_check=(0, 1)), tl.load(right, boundary_check=(0, 1)))
        left, right = left.advance((0, 32)), right.advance((32, 0))
    out = tl.make_block_ptr(c, (m, n), (n, 1), (0, 0), (64, 64), (1, 0))
    tl.store(out, sums, boundary_check=(0, 1))


@pytest.mark.skipif(RELEASE > (3, 6), reason="block pointers are gone")
def test_block_pointers(run):
    a, b = draw(50, 80, dtype=np.float16), draw(80, 48, dtype=np.float16)
    c = np.zeros((50, 48), np.float32)
    run(multiply_blocks, a, b, c, 50, 48, 80)
    assert_array_equal(c, a.astype(np.float32) @ b)


@triton.jit
def copy_boxes(source, out, rows):
    target = tl.make_tensor_descriptor(out + 16, (rows, 16), (16, 1), (8, 16))
    for row in range(0, rows, 8):
        target.store((row, 0), source.load((row, 0)))


@pytest.mark.parametrize("padding", ["zero", "nan"])
def test_descriptors_use_tma(run, padding):
    x, out = draw(10, 12), np.ones((13, 16), np.float32)
    report = run(copy_boxes, Descriptor(x, (8, 16), padding), out, 12).report
    expected = np.full((12, 16), 0 if padding == "zero" else np.nan)
    expected[:10, :12] = x
    assert_array_equal(out, [np.ones(16), *expected])
    assert report["bulk_loads"]


@triton.jit
def choose_descriptor(a, b, out, which):
    source = tl.make_tensor_descriptor(a, (4, 8), (8, 1), (8, 8))
    if which:
        source = tl.make_tensor_descriptor(b, (6, 8), (8, 1), (8, 8))
    out.atomic_max((0, 0), source.load((0, 0)))


@pytest.mark.parametrize("which", [0, 2])
def test_a_descriptor_passes_through_a_branch(run, which):
    a, b, out = draw(4, 8, dtype=np.uint32), draw(6, 8, dtype=np.uint32), np.ones((7, 8), np.uint32)
    run(choose_descriptor, a, b, Descriptor(out, (8, 8)), which)
    source = b if which else a
    assert_array_equal(out[: len(source)], np.maximum(source, 1))
    assert (out[len(source) :] == 1).all()


@triton.jit
def move_rows(source, target, index):
    rows = tl.load(index + tl.arange(0, 8))
    target.scatter(source.gather(rows, 0), tl.arange(0, 8), 0)


def test_descriptors_gather_and_scatter_rows():
    x, out, index = draw(5, 8), np.ones((7, 8), np.float32), np.int32([4, 9, 0, -1, 2, 2, 1, 3])
    launch(move_rows, Descriptor(x, (1, 8)), Descriptor(out, (1, 8)), index)
    assert_array_equal(out, [x[row] if 0 <= row < 5 else np.zeros(8) for row in index[:7]])


@triton.jit
def complain(x):
    values = tl.load(x + tl.arange(0, 2))
    tl.device_print("value", values)
    tl.device_assert(values < 5, "values are small")


def test_prints_and_asserts(run, capfd):
    with pytest.raises(kernelopt.KernelFault, match="values are small"):
        run(complain, np.uint32([3, 1 << 31]), debug=True)
    assert "2147483648" in capfd.readouterr().out


@triton.jit
def hand_over(flag, out):
    if tl.program_id(0) == 0:
        tl.store(out, 5)
        tl.atomic_store(flag, 1, sem="release")
    else:
        tl.atomic_poll(flag, 1)
        tl.store(out + 1, tl.load(out) + tl.atomic_load(flag))


@pytest.mark.skipif(RELEASE < (3, 9), reason="these atomics are newer")
def test_atomic_loads_and_stores(run):
    out = np.zeros(2, np.int32)
    run(hand_over, np.zeros(1, np.int32), out, grid=(2,))
    assert list(out) == [5, 6]


@triton.jit
def add_without_wrapping(a, b):
    tl.device_assert(a + b >= a, "the sum does not wrap")
    return a + b


@triton.jit
def use_extras(x, out, half, N: tl.constexpr):
    i = tl.arange(0, N)
    a = tl.load(x + i)
    tl.extra.cuda.gdc_wait()
    bytes_ = tl.inline_asm_elementwise(
        "shl.b32 $0, $1, 1;", "=r,r", [a.to(tl.int8)], tl.int8, True, 4
    )
    tl.store(out + i, bytes_ + libdevice.mul24(a, a) + tl.extra.cuda.smid())
    tl.store(out + N + i, tl.associative_scan(a, 0, add_without_wrapping))
    tl.atomic_cas(half + i, tl.zeros((N,), tl.float16), a.to(tl.float16))


def test_inline_ptx_libdevice_and_asserts_in_a_combiner(run):
    x, out, half = np.arange(64, dtype=np.int32) // 2, np.zeros((2, 64), "i4"), np.zeros(64, "f2")
    run(use_extras, x, out, half, N=64, debug=True)
    assert_array_equal(out, [2 * x + x * x, x.cumsum()])
    assert_array_equal(half, x)
    with pytest.raises(kernelopt.KernelFault, match="the sum does not wrap"):
        run(use_extras, -x, out, half, N=64, debug=True)


@triton.jit
def multiply_scaled(pairs, scales, x, out):
    a, b = tl.load(pairs + positions(32, 16)), tl.load(x + positions(32, 32))
    sums = tl.dot_scaled(
        a, tl.load(scales + positions(32, 1)), "e2m1", b.to(tl.float16), None, "fp16"
    )
    tl.store(out + positions(32, 32), tl.dot(b, b, sums, input_precision="bf16x6"))


def test_scaled_and_split_operands(run):
    x, out = draw(32, 32), np.zeros((32, 32), np.float32)
    scales = (126 + np.arange(32) % 3).astype(np.uint8)
    run(multiply_scaled, np.full((32, 16), 0xF1, np.uint8), scales, x, out)
    assert_array_equal(out, np.outer(2.0 ** (scales - 127.0), np.tile([0.5, -6], 16)) @ x + x @ x)


def test_both_front_ends_have_all_of_libdevice(ptxas):
    from kernelopt.language.extra import libdevice as ours

    source = inspect.getsource(triton.language.extra.cuda.libdevice)
    assert set(re.findall(r"def (\w+)", source)) - set(vars(ours)) == set()
    names = {"fp32": "f32", "fp64": "f64"}
    calls, count = [], itertools.count()
    for types, symbol, result in re.findall(
        r'\(\s*((?:core\.dtype\("\w+"\),?\s*)+)\):\s*\("(\w+)", core\.dtype\("(\w+)"', source
    ):
        *operands, result = (
            names.get(x) or f"i{x[-2:]}" for x in [*re.findall(r'"(\w+)"', types), result]
        )
        value = f"%{next(count)}"
        calls.append(
            f"{value} = tt.extern_elementwise {', '.join(f'%{x}' for x in operands)} "
            f'{{libname = "", libpath = "", pure = true, symbol = "{symbol}"}} '
            f": ({', '.join(operands)}) -> {result}\n"
            f'tt.print "" {{hex = true, isSigned = array<i32: 0>}} : {value} : {result}\n'
        )
    assert len(calls) > 280
    parameters = "%i32: i32, %i64: i64, %f32: f32, %f64: f64"
    kernel = kernelopt.MLIRKernel(
        f"tt.func public @all({parameters}) {{\n{''.join(calls)}tt.return\n}}"
    )
    kernel[1](2, 3, 0.5, 0.25)
    assert_assembles(ptxas, kernel.compiled.ptx, "sm_90a", optimises=False)
