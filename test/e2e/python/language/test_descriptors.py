"""Tensor descriptors: clipping, tensor maps, and when masked accesses stand in."""

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl


def launch(run, kernel, grid, *args, **options):
    """Gives the report of the kernel that ran."""
    ran = []
    run(lambda *moved: ran.append(kernel[grid](*moved, **options)), *args)
    return ran[0].report


def get_declined(report):
    return " ".join(each.get("declined", "") for each in report["accesses"])


def clip(x, origin, box):
    """The box of `x` at `origin`, with zeros outside."""
    padded = np.pad(x, [(n, n) for n in box])
    return padded[tuple(slice(o + n, o + 2 * n) for o, n in zip(origin, box, strict=True))]


def count(shape, dtype):
    return (np.arange(np.prod(shape)) % 101 + 1).astype(dtype).reshape(shape)


@kernelopt.jit(unproved="error")
def read_box(x, out, ORIGIN: tl.constexpr, BOX: tl.constexpr):
    for d in tl.static_range(x.ndim - 1):
        tl.require(x.stride(d) % (16 // x.dtype.element_ty.itemsize) == 0, "rows are aligned")
    box = tl.make_tensor_descriptor(x, block_shape=BOX).load(ORIGIN)
    tl.require(out.shape[0] == box.numel, "out holds a box")
    tl.store(tl.global_ptr(out, (tl.arange(0, box.numel),)), box.reshape(box.numel))


BOXES = [
    ("int8", (20, 144), (-3, 32), (32, 128)),
    ("float16", (40, 72), (24, -16), (32, 128)),
    ("float16", (40, 72), (8, 48), (64, 32)),
    ("float32", (9, 12), (0, 8), (16, 8)),
    ("float32", (300, 12), (-8, 4), (512, 4)),
    ("float64", (5, 30), (1, 2), (4, 32)),
    ("int16", (1000,), (504,), (512,)),
    ("float32", (3, 5, 24), (1, -1, 8), (4, 8, 32)),
    ("int32", (2, 3, 2, 3, 8), (1, 0, -1, 2, 4), (2, 2, 2, 2, 8)),
]


@pytest.mark.parametrize(("dtype", "shape", "origin", "box"), BOXES)
def test_a_load_is_clipped(run, dtype, shape, origin, box):
    x, out = count(shape, dtype), np.ones(np.prod(box), dtype)
    report = launch(run, read_box, (1,), x, out, ORIGIN=origin, BOX=box)
    assert [each["map"] for each in report["bulk_loads"]] == ["host"]
    np.testing.assert_array_equal(out.reshape(box), clip(x, origin, box))


@kernelopt.jit
def copy(source, target, rows, columns, pitch, BOX: tl.constexpr):
    shape, strides = (rows, columns), (pitch, 1)
    origin = (tl.program_id(0) * BOX[0], tl.program_id(1) * BOX[1])
    box = tl.make_tensor_descriptor(source, shape, strides, BOX).load(origin)
    tl.make_tensor_descriptor(target, shape, strides, BOX).store(origin, box + 1)


def check_copy(run, rows, columns, pitch, box=(16, 64), dtype="float16"):
    source, target = count((24, pitch), dtype), np.zeros((24, pitch), dtype)
    report = launch(run, copy, (2, 2), source, target, rows, columns, pitch, BOX=box)
    expected = np.zeros_like(target)
    expected[:rows, :columns] = source[:rows, :columns] + 1
    np.testing.assert_array_equal(target, expected)
    return report


@pytest.mark.parametrize(("rows", "columns"), [(19, 80), (1, 16), (0, 80), (19, 0)])
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_a_store_is_clipped(run, rows, columns, dtype):
    report = check_copy(run, rows, columns, 96, dtype=dtype)
    assert len(report["bulk_loads"]) == len(report["bulk_stores"]) == 1


def test_tma_does_not_store_rows_that_end_inside_16_bytes(run):
    report = check_copy(run, 19, 75, 96)
    assert len(report["bulk_loads"]) == 1
    assert not report["bulk_stores"]
    assert "the last extent of 'target' is not proved a multiple of 16" in get_declined(report)


@pytest.mark.parametrize(
    ("pitch", "box", "reason"),
    [(77, (16, 64), "stride 0 of"), (96, (64, 64), None), (96, (16, 2), "rows of 16")],
)
def test_masked_accesses_stand_in(run, pitch, box, reason):
    report = check_copy(run, 19, min(64, 2 * box[1]), pitch, box)
    assert bool(report["bulk_loads"]) == (reason is None)
    assert (reason or "") in get_declined(report)


def test_a_buffer_that_is_read_and_written_is_left_to_the_threads(run):
    @kernelopt.jit
    def double(x):
        whole = tl.make_tensor_descriptor(x, (8, 32), (32, 1), (8, 32))
        whole.store((0, 0), 2 * whole.load((0, 0)))
        whole.store((1, 0), whole.load((0, 0)))

    x = count((8, 32), "float32")
    expected = 2 * x[[0, *range(7)]]
    assert "the kernel also writes 'x'" in get_declined(launch(run, double, (1,), x))
    np.testing.assert_array_equal(x, expected)


def test_the_later_of_two_stores_wins(run):
    @kernelopt.jit
    def overwrite(x, n):
        whole = tl.make_tensor_descriptor(x, (16, 32), (32, 1), (8, 32))
        for row in range(n):
            whole.store((row, 0), row)
        whole.store((4, 0), -1)
        whole.store((8, 0), -2)

    x = np.zeros((16, 32), np.int32)
    assert len(launch(run, overwrite, (1,), x, 3)["bulk_stores"]) == 3
    assert x[:, 5].tolist() == [0, 1, 2, 2, *[-1] * 4, *[-2] * 8]


@kernelopt.jit(unproved="error")
def copy_members(source, target, table):
    """Each row of `table` is a member's offset, rows and columns, in units of 4 but the rows."""
    tl.require(table.shape[1] == 3, "three fields")
    for member in range(tl.program_id(0), table.shape[0], tl.num_programs(0)):
        offset, rows, columns = [tl.load(tl.global_ptr(table, (member, i))) for i in range(3)]
        shape = (rows, 4 * columns)
        inbound = tl.make_tensor_descriptor(source + 4 * offset, shape, None, (8, 32))
        outbound = tl.make_tensor_descriptor(target + 4 * offset, shape, None, (8, 32))
        for row in range(0, rows + 1, 8):
            outbound.store((row, 0), -inbound.load((row, 0)))


def test_maps_that_memory_decides_are_built_on_the_device(run):
    table = np.array([[0, 20, 3], [60, 0, 2], [60, 5, 8], [100, 3, 0], [100, 33, 1]], np.int32)
    source, target = count((600,), "float32"), np.zeros(600, np.float32)
    report = launch(run, copy_members, (2,), source, target, table)
    assert [each["map"] for each in report["bulk_loads"] + report["bulk_stores"]] == ["device"] * 5
    np.testing.assert_array_equal(target, np.where(np.arange(600) < 532, -source, 0))


def expect_fault(match, run, kernel, *args, **options):
    with pytest.raises(kernelopt.KernelFault, match=match):
        launch(run, kernel, (1,), *args, **options)
        kernelopt.synchronize()


def test_a_descriptor_must_lie_inside_its_tensor(run):
    x = np.zeros((24, 96), np.float16)
    expect_fault("lies inside", run, copy, x, x.copy(), 25, 96, 96, BOX=(16, 64))
    table = np.array([[0, 9, 2], [0, 99, 8]], np.int32)
    expect_fault("lies inside", run, copy_members, *np.zeros((2, 600), np.float32).copy(), table)


def test_a_store_cannot_begin_before_its_tensor(run):
    @kernelopt.jit
    def clear(x, row):
        tl.make_tensor_descriptor(x, (8, 32), (32, 1), (8, 32)).store((row, 0), 0)

    expect_fault("begins at coordinates from 0", run, clear, np.ones((8, 32), np.int32), -3)


@pytest.mark.parametrize(("unordered", "barrier"), [(False, False), (True, False), (True, True)])
def test_only_unordered_stores_overtake_each_other(run, unordered, barrier):
    @kernelopt.jit
    def scatter(x, rows):
        boxes = tl.make_tensor_descriptor(x, (8, 64), (64, 1), (1, 64))
        for n in range(4):
            boxes.store((tl.load(rows + n), 0), n + 1, unordered=unordered)
            if barrier:
                tl.debug_barrier()

    x, rows = np.zeros((8, 64), np.int32), np.int32([5, 2, 5, 0])
    launch(run, scatter, (1,), x, rows)
    keeps_order = barrier or not unordered
    assert ("cp.async.bulk.wait_group 0" in scatter.compile(x, rows).ptx) == keeps_order
    assert np.delete(x, 5, 0)[:, 9].tolist() == [4, 0, 2, 0, 0, 0, 0]
    assert set(x[5]) <= ({3} if keeps_order else {1, 3})


def test_a_descriptor_can_be_an_argument(run):
    @kernelopt.jit
    def transpose(source, target):
        rows, columns = source.block_shape
        row, column = tl.program_id(0) * rows, tl.program_id(1) * columns
        tl.store_tensor_descriptor(target, (column, row), source.load([row, column]).T)

    def call(x, y):
        source = kernelopt.TensorDescriptor.from_tensor(x, [16, 32], padding="nan")
        target = kernelopt.TensorDescriptor(y, (48, 32), (32, 1), [32, 16])
        assert transpose[2, 2](source, target).report["bulk_stores"]

    x, y = count((20, 48), "float32"), np.zeros((48, 32), np.float32)
    run(call, x, y)
    np.testing.assert_array_equal(y[:, :20], x.T)
    assert np.isnan(y[:, 20:]).all()


SHARED = kernelopt.TensorDescriptor.from_tensor(np.zeros((8, 32), np.float32), [8, 32])


def test_a_descriptor_in_a_global_does_not_compile():
    @kernelopt.jit
    def clear():
        SHARED.store((0, 0), 0.0)

    with pytest.raises(kernelopt.CompileError, match=r"\[mutable-global\]"):
        clear.compile()


@pytest.mark.parametrize(
    ("arguments", "origin", "message"),
    [
        (((8, 8), (8, 1)), (0, 0), "needs a block_shape"),
        (((8, 8), (8, 1), (8,)), (0,), "has rank 2"),
        (((8,), (1,), (0,)), (0,), "must be positive"),
        ((None, None, (8,)), (0,), "cannot describe"),
        (((8,), (1,), (8,)), (0, 0), "1 scalar"),
        (((8,), (1,), (8,)), (1 << 40,), "int32"),
        (((8,), (1,), (8,), "nan"), (0,), "no NaN"),
    ],
)
def test_misuse_is_refused(arguments, origin, message):
    @kernelopt.jit
    def kernel(x):
        tl.load_tensor_descriptor(tl.make_tensor_descriptor(x + 1, *arguments), origin)

    with pytest.raises(kernelopt.CompileError, match=message):
        kernel.compile(tl.int32)


@pytest.mark.parametrize("place", ["host", "device"])
@pytest.mark.parametrize(
    ("shape", "pitch"),
    [((0, 64), 64), ((2**30 + 16, 0), 64), ((0, 2**30 + 64), 64), ((2**30 + 16, 0), 2**42)],
)
def test_an_empty_descriptor_touches_nothing(run, place, shape, pitch):
    @kernelopt.jit
    def exchange(source, target, out, rows, columns, pitch, PLACE: tl.constexpr):
        if PLACE == "device":
            rows += tl.program_id(0)
        shape, strides = (rows, columns), (pitch, 1)
        box = tl.make_tensor_descriptor(source, shape, strides, (8, 64)).load((0, 0))
        tl.store(out + tl.arange(0, 512), box.reshape(512))
        tl.make_tensor_descriptor(target, shape, strides, (8, 64)).store((0, 0), 7.0)

    source, target, out = np.ones((3, 512), np.float32)
    report = launch(run, exchange, (1,), source, target, out, *shape, pitch, PLACE=place)
    assert [each["map"] for each in report["bulk_loads"] + report["bulk_stores"]] == [place] * 2
    assert (target == 1).all()
    assert not out.any()


def test_a_descriptor_past_tma_coordinates_is_refused():
    @kernelopt.jit
    def fill(x, rows):
        tl.make_tensor_descriptor(x, (rows, 0), (64, 1), (8, 64)).store((0, 0), 7.0)

    with pytest.raises(kernelopt.KernelFault, match=r"at most 2\^31 - 2\^20"):
        fill[(1,)](np.zeros(512, np.float32), 2**32 + 8)


@kernelopt.jit(unproved="error")
def update_box(x, values, KIND: tl.constexpr):
    box = tl.make_tensor_descriptor(values, block_shape=(8, 32)).load((tl.program_id(0) * 8, 0))
    getattr(tl.make_tensor_descriptor(x, block_shape=(8, 32)), f"atomic_{KIND}")((-2, 8), box)


@pytest.mark.parametrize(
    ("kind", "function", "dtype"),
    [
        ("add", np.add, "float32"),
        ("add", np.add, "float16"),
        ("max", np.maximum, "float16"),
        ("min", np.minimum, "float16"),
        ("max", np.maximum, "uint32"),
        ("min", np.minimum, "int64"),
        ("xor", np.bitwise_xor, "int32"),
    ],
)
def test_an_atomic_update_is_clipped(run, kind, function, dtype):
    rng = np.random.default_rng(0)
    x, values = (rng.integers(-50, 50, shape).astype(dtype) for shape in ((7, 24), (24, 32)))
    expected = x.copy()
    for box in values.reshape(3, 8, 32):
        expected[:6, 8:] = function(expected[:6, 8:], box[2:, :16])
    launch(run, update_box, (3,), x, values, kind)
    np.testing.assert_array_equal(x, expected)


@kernelopt.jit
def alternate(x, y, out, steps, rows):
    source = tl.make_tensor_descriptor(x, (4, 32), (32, 1), (8, 32))
    target = tl.make_tensor_descriptor(out, (8, 32), (32, 1), (8, 32))
    for step in range(steps):
        target.store((0, 0), source.load((0, 0)))
        if step == 0:
            source = tl.make_tensor_descriptor(y, (rows, 16), (16, 1), (8, 32), "nan")
        target = tl.make_tensor_descriptor(out + (step + 1) * 256, (8, 32), (32, 1), (8, 32))
    target.atomic_add((1, 0), 1.0)


def test_a_descriptor_passes_through_branches_and_loops(run):
    x, y, out = count((4, 32), "float32"), -count((6, 16), "float32"), np.zeros((4, 8, 32), "f4")
    launch(run, alternate, (1,), x, y, out, 3, 6)
    expected = np.zeros_like(out)
    expected[0, :4], expected[1:3], expected[1:3, :6, :16], expected[3, 1:] = x, np.nan, y, 1
    np.testing.assert_array_equal(out, expected)
    with pytest.raises(kernelopt.KernelFault, match="out-of-bounds"):
        launch(run, alternate, (1,), x, y, out, 3, 7)


def test_descriptors_that_are_alike_in_both_arms(run):
    @kernelopt.jit
    def choose(x, flag):
        if flag:
            target = tl.make_tensor_descriptor(x, (8, 32), (32, 1), (8, 32))
        else:
            target = tl.make_tensor_descriptor(x, (8, 32), (32, 1), (8, 32))
        target.store((0, 0), 3.0)

    x = np.zeros((8, 32), np.float32)
    launch(run, choose, (1,), x, 0)
    assert (x == 3).all()


def test_rows_are_gathered_and_scattered(run):
    @kernelopt.jit(unproved="error")
    def move(x, out):
        i = tl.arange(0, 8)
        rows = tl.make_tensor_descriptor(x, block_shape=(1, 16)).gather(2 * i, 4)
        tl.make_tensor_descriptor(out, block_shape=(1, 16)).scatter(rows, 7 - i, 0)

    x, out = count((12, 16), "int32"), np.full((8, 16), -1, np.int32)
    launch(run, move, (1,), x, out)
    np.testing.assert_array_equal(out[::-1], clip(x, (0, 4), (16, 16))[::2])
