"""Grouped MXFP8 against its reference, bit for bit."""

import dataclasses
import itertools

import numpy as np
import pytest

import kernelopt
from kernelopt import ops
from kernelopt.ops.kernels import members, mxfp8, mxfp8_descriptors
from kernelopt.ops.mxfp8 import NARROW, PATHS, WIDE
from kernelopt.ops.operators import record_launches
from kernelopt.ops.reference import block_scales
from kernelopt.ops.reference import mxfp8 as reference
from support.assembly import assert_assembles
from support.harness import ARCHITECTURES
from support.op_checks import (
    assert_proved,
    assert_refused,
    assert_repeatable,
    assert_same_bits,
    assert_traces,
    to_torch,
)

#: A logical shape, the number of members, and their first and last dimensions.
GROUPS = {
    "same": ((192, 144), 2, None, None),
    "same_unpadded": ((256, 128), 2, None, None),
    "first": ((416, 96), 4, [128, 0, 256, 0], None),
    "last": ((160, 384), 4, None, [0, 256, 0, 128]),
    "both": ((1, 5 * 128**2), 5, [256, 0, 128, 128, 0], [128, 0, 384, 0, 256]),
}
DIRECTIONS = {"rows": (True, False), "columns": (False, True), "both": (True, True)}


def describe(group):
    shape, count, *dims = GROUPS[group] if isinstance(group, str) else group
    return shape, (count, *(None if each is None else np.array(each, np.int64) for each in dims))


def make_quantizer(direction, narrow=NARROW[0], **options):
    rowwise, columnwise = DIRECTIONS[direction]
    return ops.MXFP8Quantizer(narrow, rowwise=rowwise, columnwise=columnwise, **options)


def draw(shape, wide, seed=0):
    """Squares of every magnitude that `wide` has, and some that are zeros, infinite or NaN."""
    random = np.random.RandomState(seed)
    size = shape[0] * shape[1]
    low, high = (-26, 14) if wide == "float16" else (-140, 126)
    exponents = random.randint(low, high, size // 4096 + 1).repeat(4096)[:size]
    values = np.ldexp(random.normal(size=size), exponents + random.randint(-3, 1, size))
    for special in (0.0, -0.0, np.inf, -np.inf, np.nan):
        values[random.randint(0, size, 4)] = special
    values[64:128], values[128:192] = -0.0, np.nan
    return values.reshape(shape).astype(wide)


def draw_quantized(group, direction, narrow, seed=0):
    shape, layout = describe(group)
    made = reference.group_quantize(
        np.zeros(shape, "f4"), make_quantizer(direction, narrow), *layout
    )
    random = np.random.RandomState(seed)
    for array in vars(made).values():
        if getattr(array, "dtype", None) == np.uint8:
            array[:] = random.permutation(array.size) % 256
    return made


def make_output(like, byte):
    arrays = {k: v for k, v in vars(like).items() if getattr(v, "dtype", None) == np.uint8}
    return dataclasses.replace(like, **{k: np.full_like(v, byte) for k, v in arrays.items()})


def check_quantize(run, x, quantizer, layout, path):
    expected = reference.group_quantize(x, quantizer, *layout)
    has_spare = layout[1] is not None and layout[2] is None
    output = make_output(expected, 0 if has_spare else 0xAB)
    got = run(ops.group_quantize, x, quantizer, *layout, output=output, path=path)
    assert_same_bits(got, expected)


def check_dequantize(run, quantized, wide, path):
    got = run(ops.group_dequantize, quantized, wide, path=path)
    expected = reference.group_dequantize(quantized, wide)
    for each in (got, expected):
        # A NaN's sign and payload are left open.
        each.rowwise_data[np.isnan(each.rowwise_data.astype("f4"))] = np.nan
    assert_same_bits(got, expected)


def list_cases(directions):
    """Each shape mode, direction and path meet; the types take turns."""
    types = itertools.cycle([*itertools.product(WIDE, NARROW), ("bfloat16", NARROW[0])])
    return [(*case, *next(types)) for case in itertools.product(PATHS, GROUPS, directions)]


@pytest.mark.parametrize(("path", "group", "direction", "wide", "narrow"), list_cases(DIRECTIONS))
def test_quantize(run, path, group, direction, wide, narrow):
    shape, layout = describe(group)
    check_quantize(run, draw(shape, wide), make_quantizer(direction, narrow), layout, path)


@pytest.mark.parametrize(
    ("columns", "wide"), [(512, "float16"), (2048, "bfloat16"), (768, "float32")]
)
def test_the_wide_tiles_of_large_groups(run, monkeypatch, columns, wide):
    monkeypatch.setattr(ops.mxfp8, "_LARGE_GROUP", 0)
    group = ((384, columns), 2, [128, 128], None)
    shape, layout = describe(group)
    check_quantize(run, draw(shape, wide), make_quantizer("both"), layout, "views")
    for direction in ("rows", "columns"):
        check_dequantize(run, draw_quantized(group, direction, NARROW[0]), wide, "views")


@pytest.mark.parametrize(
    ("path", "group", "direction", "wide", "narrow"), list_cases(["rows", "columns"])
)
def test_dequantize(run, path, group, direction, wide, narrow):
    check_dequantize(run, draw_quantized(group, direction, narrow), wide, path)


@pytest.mark.parametrize("narrow", NARROW)
@pytest.mark.parametrize("wide", WIDE)
def test_every_code_under_every_scale(run, wide, narrow):
    codes = np.tile(np.arange(256, dtype=np.uint8), 256)
    scales = np.arange(256, dtype=np.uint8).repeat(8)
    group = ops.GroupedTensor(1, (256, 256), codes, scale_inv=scales, fp8_dtype=narrow)
    check_dequantize(run, group, wide, "views")


@pytest.mark.parametrize("narrow", NARROW)
def test_maxima_at_and_beside_every_boundary_of_the_scale(run, narrow):
    with np.errstate(over="ignore"):
        edges = np.ldexp(block_scales.get_largest(narrow), np.arange(-140, 116))
    x = np.zeros((256, 128), np.float32)
    x[:, 5::32] = (edges.view("i4")[:, None] + np.arange(-1, 3)).astype("i4").view("f4")
    check_quantize(run, x, make_quantizer("rows", narrow), (1, None, None), "views")


def test_the_reference_on_known_values():
    x = np.zeros((5, 32), np.float32)
    x[:, 0], x[:, 1] = [448, 449, 0, np.inf, 2.0**-127], [-1, 1, -0.0, 1, np.nan]
    codes, scales = block_scales.quantize(x, (1, 32), NARROW[0])
    assert scales.ravel().tolist() == [127, 128, 0, 254, 0]
    assert codes[:, :2].tolist() == [[0x7E, 0xB8], [0x76, 0x30], [0, 0x80], [0x7E, 0], [0x38, 0x7F]]


@pytest.mark.parametrize("path", PATHS)
def test_256_members(run, path):
    dims = np.zeros((2, 256), np.int64)
    dims[:, [3, 4, 100, 129, 255]] = [[128, 256, 128, 128, 128], [128, 128, 256, 128, 128]]
    dims[0, 5:100] = 128
    group = ((1, int(dims[0] @ dims[1])), 256, *dims)
    shape, layout = describe(group)
    check_quantize(run, draw(shape, "bfloat16"), make_quantizer("both"), layout, path)
    check_dequantize(run, draw_quantized(group, "columns", NARROW[0]), "bfloat16", path)


@pytest.mark.parametrize("direction", ["rows", "both"])
def test_one_scale_for_a_square(run, direction):
    shape, layout = describe("last")
    quantizer = make_quantizer(direction, with_2d_quantization=True)
    check_quantize(run, draw(shape, "bfloat16"), quantizer, layout, "views")


@pytest.mark.parametrize("path", PATHS)
def test_odd_extents_and_an_unaligned_start(run, path):
    x = draw((1, 33 * 45 + 1), "float16")[:, 1:].reshape(33, 45)
    check_quantize(run, x, make_quantizer("both"), (1, None, None), path)
    group = ((33, 128), 2, None, [128, 0])
    check_dequantize(run, draw_quantized(group, "columns", NARROW[1]), "float32", path)


def test_an_empty_group_launches_nothing():
    x, quantizer = np.empty((0, 128), "f4"), make_quantizer("rows")
    assert ops.compile_kernels(ops.group_quantize, x, quantizer, 2) == []
    assert (
        ops.group_dequantize(ops.group_quantize(x, quantizer, 2), "float32").rowwise_data.size == 0
    )


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("flag", [0.0, 1.0])
def test_spare_rows_and_a_noop_leave_the_output_alone(run, path, flag):
    x, quantizer, first = draw((256, 128), "float32"), make_quantizer("both"), np.array([128, 0])
    expected = reference.group_quantize(x, quantizer, 2, first)
    output = make_output(expected, 0xAB)
    noop_flag = np.array([flag], "f4")
    run(ops.group_quantize, x, quantizer, 2, first, noop_flag=noop_flag, output=output, path=path)
    for name in ("rowwise_data", "scale_inv", "columnwise_data", "columnwise_scale_inv"):
        array = getattr(expected, name)
        array[0 if flag else array.size // 2 :] = 0xAB
        assert_same_bits(getattr(output, name), array)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("shape", "first", "last", "offsets"),
    [
        ((256, 128), [64, 192], None, [0, 64, 256]),
        ((256, 128), [384, -128], None, [0, 384, 256]),
        ((256, 128), [128, 256], None, [0, 128, 384]),
        ((256, 128), [128, 128], None, [0, 0, 256]),
        ((128, 256), None, [128, 0], [0, 128, 128]),
        ((128, 256), None, [128, 128], [128, 256, 384]),
        ((1, 32768), [128, 128], [128, 128], [0, -(2**50), 256]),
        ((1, 32768), [128, 2**32 + 128], [128, 128], [0, 128, 256]),
        ((1, 32768), [128, 128], [128, 256], [0, 128, 256]),
    ],
)
def test_wrong_dimensions_and_offsets_are_faults(run, path, shape, first, last, offsets):
    shape, layout = describe((shape, 2, first, last))
    x, offsets = np.ones(shape, "f4"), 128 * np.array(offsets)
    for direction in ("rows", "columns"):
        with pytest.raises(kernelopt.KernelFault):
            run(ops.group_quantize, x, make_quantizer(direction), *layout, offsets, path=path)
        quantized = reference.group_quantize(
            np.ones((256, 128), "f4"), make_quantizer(direction), 2
        )
        quantized.logical_shape, quantized.tensor_offsets = shape, offsets
        _, quantized.first_dims, quantized.last_dims = layout
        with pytest.raises(kernelopt.KernelFault):
            run(ops.group_dequantize, quantized, "float32", path=path)


X, DIMS = np.ones((96, 256), "f4"), np.array([128, 128])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((X.T, make_quantizer("rows"), 1), "'tensor' must be contiguous"),
        ((X, ops.MXFP8Quantizer("float16"), 1), "'quantizer.fp8_dtype' is 'float16'"),
        ((X, ops.MXFP8Quantizer(rowwise=False, columnwise=False), 1), "rowwise, columnwise or"),
        ((X, make_quantizer("rows"), 5), "must divide among 5 members"),
        ((X, make_quantizer("columns"), 2), "blocks would span two members"),
        ((X, make_quantizer("rows"), 3, DIMS), r"'first_dims' has shape \[2\]"),
        ((X, make_quantizer("rows"), 2, DIMS, DIMS), "it is one row"),
        ((X.reshape(256, 96), make_quantizer("rows"), 2, None, DIMS), "a multiple of 128"),
    ],
)
def test_errors_name_the_argument(args, message):
    with pytest.raises(kernelopt.LaunchError, match=message):
        ops.group_quantize(*args)


def test_dequantize_takes_one_direction_and_padded_scales():
    both = reference.group_quantize(X, make_quantizer("both"), 1)
    with pytest.raises(kernelopt.LaunchError, match="exactly one of"):
        ops.group_dequantize(both, "float32")
    unpadded = dataclasses.replace(both, columnwise_data=None, scale_inv=both.scale_inv[: 96 * 8])
    with pytest.raises(kernelopt.LaunchError, match=r"'input\.scale_inv' has shape \[768\]"):
        ops.group_dequantize(unpadded, "float32")


def round_trip(x, *layout, path="views"):
    quantized = ops.group_quantize(x, make_quantizer("columns"), *layout, path=path)
    return ops.group_dequantize(quantized, "bfloat16", path=path).rowwise_data


@pytest.mark.parametrize("path", PATHS)
def test_kernels_are_proved(tools, path):
    shape, layout = describe("both")
    assert_proved(lambda: round_trip(np.empty(shape, "f4"), *layout, path=path), tools)


@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        (mxfp8.quantize, "tl.load(source, inside)", "tl.load(source)"),
        (mxfp8.quantize, "codes, inside,", "codes,"),
        (mxfp8.quantize, "exponents, live,", "exponents,"),
        (mxfp8.dequantize, "tl.load(source, inside)", "tl.load(source)"),
        (mxfp8.dequantize, "AXIS), inside,", "AXIS),"),
        # Where all members have one shape these are proved even unmasked, but not one further.
        (mxfp8_descriptors.quantize_described, "s, exponents, live,", "s + 1, exponents,"),
        (mxfp8_descriptors.dequantize_described, "(pointers, live)", "(pointers + 1)"),
        (members.sum_sizes, "tl.cumsum(sizes), live)", "tl.cumsum(sizes))"),
    ],
)
def test_each_mask_is_needed(function, old, new):
    path = "descriptors" if function.__name__.endswith("described") else "views"
    shape, layout = describe("first" if path == "views" else "same")
    assert_refused(
        lambda: round_trip(np.empty(shape, "f4"), *layout, path=path), function, old, new
    )


@pytest.mark.parametrize("group", ["last", "both"])
def test_each_member_is_described_on_the_device_and_in_the_workspace(group):
    shape, layout = describe(group)
    x = np.empty(shape, "bfloat16")
    for kernel in ops.compile_kernels(round_trip, x, *layout, path="descriptors")[1:]:
        loads, stores = kernel.report["bulk_loads"], kernel.report["bulk_stores"]
        assert loads and stores and {each["map"] for each in loads + stores} == {"device"}
        assert kernel.description["workspaces"]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_kernels_assemble_cleanly(ptxas, architecture):
    shape, layout = describe("both")
    with record_launches() as launches:
        for path in PATHS:
            round_trip(np.empty(shape, "bfloat16"), *layout, path=path)
    for each in launches[1:]:
        assert_assembles(ptxas, each.compile(architecture).ptx, architecture)


def test_torch_compile_takes_it_whole(device, torch):
    shape, layout = describe("last")
    x = np.random.RandomState(0).normal(size=shape).astype("f4")
    assert_traces(device, round_trip, x, *layout)


@pytest.mark.parametrize("path", PATHS)
def test_two_streams_and_graphs(gpu, path):
    def make_arguments(seed):
        last = 128 * np.random.RandomState(seed).randint(0, 5, 16)
        return draw((256, int(last.sum())), "bfloat16", seed), 16, None, last

    assert_repeatable(lambda *x: round_trip(*x, path=path), make_arguments(0), make_arguments(1))


def test_a_failed_allocation_of_the_workspace_is_only_an_error(gpu):
    shape, layout = describe("last")
    arguments = to_torch((draw(shape, "bfloat16"), *layout), "cuda")
    expected = round_trip(*arguments, path="descriptors")
    with record_launches() as launches:
        round_trip(*arguments, path="descriptors")
    for each in launches[1:]:
        # So many blocks need more room for their descriptors than any GPU has.
        with pytest.raises(kernelopt.LaunchError, match="allocate"):
            each.kernel[2**31 - 1](*each.args, **each.kwargs)
    assert_same_bits(round_trip(*arguments, path="descriptors"), expected)


def test_past_two_to_the_31_elements(gpu):
    dims = gpu.tensor([[32768, 128, 256], [65536, 256, 128]], device="cuda")
    x = gpu.zeros((1, 2**31 + 2**16), dtype=gpu.bfloat16, device="cuda")
    x[0, -(2**17) :] = gpu.randint(-8, 9, (2**17,), device="cuda")
    for path in PATHS:
        assert gpu.equal(round_trip(x, 3, *dims, path=path), x[0])
    quantized = ops.group_quantize(x, make_quantizer("rows"), 3, *dims)
    assert gpu.equal(ops.group_dequantize(quantized, x.dtype).rowwise_data, x[0])
