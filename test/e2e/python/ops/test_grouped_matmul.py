"""`ops.grouped_matmul` against its reference, on data whose sums are exact."""

import numpy as np
import pytest

import kernelopt
from kernelopt import cdiv, ops
from kernelopt.ops import tensors
from kernelopt.ops.operators import record_launches
from kernelopt.ops.reference import grouped_matmuls as reference
from support.assembly import assert_assembles
from support.op_checks import (
    assert_proved,
    assert_repeatable,
    assert_same_bits,
    assert_traces,
    run_to_fault,
)

FLOAT8 = "float8_e4m3fn"


def make_arguments(counts, n, k, dtype="bfloat16", alignment=128, spare=0, by_columns=True):
    """Expert e has `counts[e]` rows, and `spare` rows of padding follow the last."""
    rng = np.random.default_rng(n + k)
    parts = [[e] * count + [-1] * (-count % alignment) for e, count in enumerate(counts)]
    experts = np.int32([*np.concatenate(parts), *[-1] * spare])
    a = (rng.integers(-3, 4, (len(experts), k)) * (experts[:, None] >= 0)).astype(dtype)
    b = rng.integers(-3, 4, (len(counts), *((n, k) if by_columns else (k, n)))).astype(dtype)
    b = b.swapaxes(1, 2) if by_columns else b
    if dtype == FLOAT8:
        shapes = (len(a), cdiv(k, 128)), (len(b), cdiv(k, 128), cdiv(n, 128))
        a_sf, b_sf = (np.float32(rng.integers(1, 8, shape) / 4) for shape in shapes)
        a, b = (a, a_sf), (b, b_sf)
    return a, b, experts


def check(run, arguments, result="bfloat16", **options):
    expected = reference.grouped_matmul(*arguments, result)
    assert_same_bits(run(ops.grouped_matmul, *arguments, **options), expected)


@pytest.mark.parametrize("dtype", ["bfloat16", FLOAT8])
def test_the_largest_tiles_with_an_idle_expert_and_spare_rows(run, dtype):
    arguments = make_arguments([130, 0, 5], 360, 144, dtype, spare=70)
    check(run, arguments)


@pytest.mark.parametrize(("dtype", "alignment"), [("float16", 48), (FLOAT8, 16), (FLOAT8, 64)])
def test_smaller_alignments(run, dtype, alignment):
    arguments = make_arguments([3, 70], 40, 160, dtype, alignment)
    check(run, arguments, "float32", alignment=alignment, out_dtype="float32")


def test_rows_need_not_be_aligned_and_b_may_lie_by_rows(run):
    check(run, make_arguments([9, 20], 35, 70, alignment=32, by_columns=False), alignment=32)


def test_it_takes_what_expand_gives(run):
    (x, x_sf), b, _ = make_arguments([16, 16], 40, 160, FLOAT8, 16)
    choices = np.random.default_rng(0).integers(-1, 2, (len(x), 1))
    mapping = run(ops.get_fused_mapping, choices, 2, 0, 64)
    routes = mapping.token_topk_to_pos, mapping.pos_to_expert
    a = run(ops.expand_to_fused_with_sf, (x, x_sf), 128, *routes, True)
    check(run, (a, b, mapping.pos_to_expert), alignment=64)


@pytest.mark.parametrize(("counts", "n", "k"), [([0], 8, 8), ([4], 0, 8), ([4], 8, 0)])
def test_empty_operands(run, counts, n, k):
    check(run, make_arguments(counts, n, k))


@pytest.mark.parametrize(
    ("row", "expert", "message"),
    [(64, 2, "an expert of 'b'"), (3, -2, "an expert of 'b'"), (40, 1, "begin at the alignment")],
)
def test_a_wrong_expert_is_a_fault(device, row, expert, message):
    a, b, experts = make_arguments([3, 1], 40, 160, FLOAT8, 64)
    experts[row] = expert
    options = {"alignment": 64, "out_dtype": "float32"}
    assert message in str(run_to_fault(device, ops.grouped_matmul, a, b, experts, **options))


A, B, EXPERTS = PLAIN = make_arguments([3, 1], 32, 64)
A8, B8, _ = SCALED = make_arguments([3, 1], 32, 64, FLOAT8)


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ((A, B[0], EXPERTS), {}, r"'b' has shape \[64, 32\]; it must have shape \[any, 64, any\]"),
        ((A, B[:0], EXPERTS), {}, "'b' has no experts"),
        ((A.astype("f4"), B, EXPERTS), {}, "'a' holds float32"),
        ((A, B, EXPERTS[1:]), {}, r"'pos_to_expert' has shape \[255\]"),
        ((A8[0], B8[0], EXPERTS), {}, "'a' holds 8-bit floats; it must be a pair"),
        ((A8, B, EXPERTS), {}, "must both have scales"),
        ((A8[:1], B8, EXPERTS), {}, "'a' must be a tensor, or a pair"),
        (((A8[0], A8[1].view("i4")), B8, EXPERTS), {}, "'a_sf' holds int32"),
        ((A8, (B8[0], B8[1][:1]), EXPERTS), {}, r"'b_sf' has shape \[1, 1, 1\]"),
        (PLAIN, {"alignment": 24}, "'alignment' is 24; it must be a multiple of 16"),
        (PLAIN, {"out_dtype": "int32"}, "'out_dtype' is 'int32'"),
    ],
)
def test_errors_name_the_argument(args, options, message):
    with pytest.raises((kernelopt.LaunchError, TypeError), match=message):
        ops.grouped_matmul(*args, **options)


def test_it_is_proved(tools):
    assert_proved(lambda: (ops.grouped_matmul(*PLAIN), ops.grouped_matmul(*SCALED)), tools)


def test_the_largest_scaled_tile_does_not_spill(ptxas, monkeypatch):
    monkeypatch.setattr(tensors, "SIMULATED_MULTIPROCESSORS", 132)
    a = np.empty((4096, 2048), FLOAT8), np.empty((16, 4096), "f4").T
    b = np.empty((1, 4096, 2048), FLOAT8).swapaxes(1, 2), np.empty((1, 16, 32), "f4")
    with record_launches() as launches:
        ops.grouped_matmul(a, b, np.empty(4096, "i4"))
    assert launches[0].args[6][:2] == (128, 256)
    assert_assembles(ptxas, launches[0].compile("sm_90a").ptx, "sm_90a")


def test_torch_compile_takes_it_whole(device, torch):
    assert_traces(device, ops.grouped_matmul, *SCALED)


@pytest.mark.parametrize("dtype", ["bfloat16", FLOAT8])
def test_streams_and_graphs_run_at_once(gpu, dtype):
    first, second = (make_arguments(x, 512, 384, dtype) for x in ([300, 7], [1, 0, 500]))
    assert_repeatable(ops.grouped_matmul, first, second)
