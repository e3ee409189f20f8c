"""Routing, expanding and reducing, against their references."""

import itertools

import ml_dtypes
import numpy as np
import pytest

from kernelopt import KernelFault, LaunchError, ops
from kernelopt.ops.kernels import dispatch, routing
from kernelopt.ops.reference import moe as reference
from support.op_checks import (
    assert_proved,
    assert_refused,
    assert_repeatable,
    assert_same_bits,
    assert_traces,
    to_numpy,
    to_torch,
)

BF16, E4M3 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn


def choose(tokens, slots, experts, ranks=1, seed=0):
    """Choices at random, some twice. Those of the other ranks' experts become -1."""
    choices = np.random.default_rng(seed).integers(0, experts * ranks, (tokens, slots))
    return np.where(choices < experts, choices, -1)


def route(tokens, slots, experts=5, alignment=4, seed=0):
    """The arguments of an expansion that follow the tokens."""
    mapping = reference.get_fused_mapping(
        choose(tokens, slots, experts, 2, seed), experts, 0, alignment
    )
    return mapping.token_topk_to_pos, mapping.pos_to_expert


def draw(shape, dtype, seed=1):
    return (np.random.default_rng(seed).standard_normal(shape, np.float32) * 8).astype(dtype)


def draw_bits(shape, dtype):
    """Any bits at all, NaNs with payloads among them."""
    size = np.dtype(dtype).itemsize
    bits = np.random.default_rng(2).integers(
        0, 2 if dtype is bool else 256, (*shape, size), np.uint8
    )
    return bits.view(dtype)[..., 0]


def check(run, name, *args):
    actual, expected = run(getattr(ops, name), *args), getattr(reference, name)(*args)
    assert_same_bits(actual, expected)
    return actual, expected


# Routing


@pytest.mark.parametrize(
    ("tokens", "slots", "experts", "ranks", "alignment"),
    [
        (1001, 9, 9, 8, 64),
        (700, 8, 256, 1, 128),
        (301, 7, 288, 1, 3),
        (130, 6, 1024, 2, 16),
        (128, 8, 384, 1, 16),
        (31, 7, 256, 2, 128),
        (1, 1, 1, 1, 1),
        (0, 8, 32, 1, 128),
        (5, 0, 32, 1, 128),
    ],
)
def test_routing_is_stable(run, tokens, slots, experts, ranks, alignment):
    choices = choose(tokens, slots, experts, ranks)
    actual, expected = check(run, "get_fused_mapping", choices, experts, 0, alignment)
    assert actual.num_tokens_per_expert_list == expected.num_tokens_per_expert_list


def test_routing_any_view_to_one_expert(run):
    choices = np.full((9, 1200), 2, np.int32)[1:, 1::2].T
    check(run, "get_fused_mapping", choices, 3, 0, 7)


@pytest.mark.parametrize("tokens", [100, 700])
def test_a_capacity_is_padded_or_is_a_fault(run, tokens):
    choices = choose(tokens, 3, 9)
    needed = len(reference.get_fused_mapping(choices, 9, 0, 16).pos_to_expert)
    for capacity in (needed, needed + 2048):
        actual, _ = check(run, "get_fused_mapping", choices, 9, capacity, 16)
        assert actual.num_tokens_per_expert_list == []
    for capacity in (needed - 16, 0):
        with pytest.raises(KernelFault, match="num_expanded_tokens has room"):
            run(ops.get_fused_mapping, choices, 9, capacity, 16, True)


@pytest.mark.parametrize("expert", [9, -2, 2**32])
@pytest.mark.parametrize("tokens", [101, 1001])
def test_an_unknown_expert_is_a_fault(device, tokens, expert):
    choices = choose(tokens, 3, 9)
    choices[-9, 1] = expert
    # The call waits for the device, so it raises the fault itself.
    with pytest.raises(KernelFault, match="only experts and -1"):
        ops.get_fused_mapping(to_torch(choices, device) if device == "cuda" else choices, 9, 0, 16)


# Expanding


@pytest.mark.parametrize(
    ("tokens", "slots", "hidden", "dtype"),
    [
        (21, 8, 576, BF16),
        (9, 2, 2560, BF16),
        (3, 35, 5120, "f4"),
        (5, 3, 4096, bool),
        (2, 2, 70001, "i1"),
        (33, 17, 101, "f4"),
        (70, 1, 1, "i8"),
        (7, 3, 48, bool),
        (7, 3, 5, "c8"),
        (0, 2, 64, BF16),
        (4, 2, 0, BF16),
    ],
)
def test_expanding_copies_bits_and_clears_padding(run, tokens, slots, hidden, dtype):
    check(run, "expand_to_fused", draw_bits((tokens, hidden), dtype), *route(tokens, slots))


@pytest.mark.parametrize("hidden", [64, 2048])
@pytest.mark.parametrize("tokens", [0, 3])
def test_expanding_clears_a_long_tail(run, tokens, hidden):
    positions, experts = route(tokens, 2)
    experts = np.concatenate([experts, np.full(200, -1, np.int32)])
    check(run, "expand_to_fused", draw((tokens, hidden), BF16), positions, experts)


@pytest.mark.parametrize(
    ("hidden", "channels", "dtype", "by_column"),
    [
        (7168, 128, "f4", False),
        (7168, 128, "i4", True),
        (576, 32, "f4", True),
        (100, 32, "i4", True),
        (33, 32, "f4", False),
    ],
)
def test_expanding_scales(run, hidden, channels, dtype, by_column):
    positions, experts = route(6, 3, alignment=5)
    experts = np.append(experts, np.int32(-1))
    width = -(-hidden // (channels * (4 if dtype == "i4" else 1)))
    x = draw_bits((6, hidden), E4M3), draw_bits((6, width), dtype)
    (_, scales), _ = check(
        run, "expand_to_fused_with_sf", x, channels, positions, experts, by_column
    )
    assert len(experts) % 4
    pitch = (len(experts) + 3) // 4 * 4
    assert scales.strides == ((4, 4 * pitch) if by_column else (4 * width, 4))


@pytest.mark.parametrize("seed", range(8))
def test_lone_padding_is_cleared_where_blocks_share_a_token(run, seed):
    random = np.random.default_rng(seed)
    hidden = [0, 7, 100, 333, 576, 1100, 2500, 1152][seed]
    tokens, slots = 40_000 // max(hidden, 150), int(random.integers(1, 14))
    experts = np.zeros(tokens * slots * 41 // 40, np.int32)
    rows = random.permutation(len(experts)).astype(np.int32)
    experts[rows[tokens * slots :]] = -1
    x = draw_bits((tokens, hidden), E4M3), draw_bits((tokens, -(-hidden // 32)), "f4")
    positions = rows[: tokens * slots].reshape(tokens, slots)
    check(run, "expand_to_fused_with_sf", x, 32, positions, experts)


def test_unaligned_and_strided_views(run):
    positions, experts = route(10, 4)
    positions, experts = np.asfortranarray(positions), np.repeat(experts, 2)[::2]
    views = [draw((len(experts), hidden), BF16)[:, 1:] for hidden in (81, 2049)]
    for x in (*views, draw((80, len(experts)), BF16).T):
        check(run, "expand_to_fused", x[:10], positions, experts)
        check(run, "reduce_fused", x, draw((4, 10), "f4").T, positions)


def test_a_position_that_is_no_row_is_a_fault(run):
    positions, experts = route(21, 8)
    wrong = len(experts), 2**31 - 1, np.argmin(experts)
    for position, hidden in itertools.product(wrong, (8, 576, 2048)):
        positions[20, 7] = position
        with pytest.raises(KernelFault, match="a row that has an expert"):
            run(ops.expand_to_fused, draw((21, hidden), BF16), positions, experts)
    positions[20, 7] = len(experts)
    with pytest.raises(KernelFault, match="a row of x"):
        run(ops.reduce_fused, draw((len(experts), 576), BF16), None, positions)


# Reducing


@pytest.mark.parametrize(
    ("tokens", "slots", "hidden", "dtype"),
    [
        (21, 8, 576, BF16),
        (5, 9, 2560, "f4"),
        (33, 17, 101, "f2"),
        (0, 2, 64, BF16),
        (3, 0, 64, BF16),
    ],
)
def test_reducing_fuses_and_keeps_the_order(run, tokens, slots, hidden, dtype):
    positions, experts = route(tokens, slots)
    x = draw((len(experts), hidden), dtype)
    check(run, "reduce_fused", x, draw(positions.shape, "f4", 2), positions)


@pytest.mark.parametrize("dtype", [BF16, E4M3])
def test_reducing_scaled_rows_to_fp8_saturates(run, dtype):
    positions, experts = route(21, 6)
    x = draw((len(experts), 256), dtype), draw(len(experts), "f4", 3)
    actual, _ = check(run, "reduce_fused", x, None, positions, "e4m3", np.float32([3]))
    assert (actual.min(), actual.max()) == (-448, 448)


def test_a_skipped_choice_changes_nothing(run):
    x, positions = np.float32([[-1e-30], [np.nan]]), np.int32([[0, -1], [-1, -1]])
    actual, _ = check(run, "reduce_fused", x, np.float32([[1e-30, np.inf], [np.nan, 1]]), positions)
    assert np.signbit(actual).tolist() == [[True], [False]]


def test_reducing_into_a_view_writes_nothing_around_it(run):
    positions, experts = route(21, 8)
    x, frame = draw((len(experts), 100), BF16), np.full((23, 128), 7, BF16)
    expected = frame.copy()
    expected[1:22, 3:103] = reference.reduce_fused(x, None, positions)
    run(
        lambda x, at, frame: ops.reduce_fused(x, None, at, out=frame[1:22, 3:103]),
        x,
        positions,
        frame,
    )
    assert_same_bits(frame, expected)


def test_reducing_in_place_is_refused(run):
    positions, experts = route(21, 8)
    memory = draw((21 + len(experts), 64), BF16)
    run(lambda m, at: ops.reduce_fused(m[21:], None, at, out=m[:21]), memory, positions)
    with pytest.raises(LaunchError, match="'out' overlaps 'x'"):
        run(lambda m, at: ops.reduce_fused(m[21:], None, at, out=m[1:22]), memory, positions)


def test_the_reference_rounds_once():
    # The product is a hair below half of c's last place. Rounded first, it would make a tie.
    a, b, c = np.float32([[1 + 2**-23], [(1 - 2**-23) * 2**-24], [1 + 2**-23]])
    assert reference._fma(a, b, c) == c != (a.astype("f8") * b + c).astype("f4")


# All of them

CHOICES = choose(21, 8, 5)
POSITIONS, EXPERTS = route(21, 8)
TOKENS, ROWS = draw((21, 288), BF16), draw((len(EXPERTS), 576), BF16)
QUANTIZED = draw((21, 576), E4M3), draw_bits((21, 2), "i4")
WEIGHTS = draw((21, 8), "f4")
CALLS = {
    "get_fused_mapping": (CHOICES, 5, 208, 4),
    "expand_to_fused": (TOKENS, POSITIONS, EXPERTS),
    "expand_to_fused_with_sf": (QUANTIZED, 128, POSITIONS, EXPERTS, True),
    "reduce_fused": ((ROWS, draw(len(ROWS), "f4")), WEIGHTS, POSITIONS),
}


def bind(name):
    return lambda: getattr(ops, name)(*CALLS[name])


@pytest.mark.parametrize("name", CALLS)
def test_every_access_is_proved(tools, name):
    assert_proved(bind(name), tools)


def test_long_rows_leave_by_tma_and_are_proved_too(tools):
    def call():
        x = draw((21, 7168), E4M3), draw((21, 56), "f4")
        return ops.expand_to_fused_with_sf(x, 128, POSITIONS, EXPERTS)

    (kernel,) = ops.compile_kernels(call)
    assert len(kernel.report["bulk_stores"]) == 2
    assert "cp.async.bulk.wait_group 0" not in kernel.ptx
    assert_proved(call, tools)
    assert_refused(call, dispatch.load_rows, " & (column < x.shape[1])", "")
    assert_refused(call, dispatch.store_rows, " & (column < out.shape[1])", "")


@pytest.mark.parametrize(
    ("name", "function", "old", "new"),
    [
        ("get_fused_mapping", routing.load_choices, ", exists, -1)", ")"),
        ("get_fused_mapping", routing.route_tile, " & (own < rows)", ""),
        ("get_fused_mapping", routing.route_tile, " & (row < rows)", ""),
        ("expand_to_fused", dispatch.store_rows, " & (column < out.shape[1])", ""),
        ("expand_to_fused", dispatch.store_rows, "(row < out.shape[0]) & ", ""),
        ("expand_to_fused_with_sf", dispatch.store_rows, " & (column < out.shape[1])", ""),
        (
            "expand_to_fused_with_sf",
            dispatch.load_entries,
            "row < vector.shape[0]",
            "row <= vector.shape[0]",
        ),
        ("reduce_fused", dispatch.load_rows, "(row >= 0) & ", ""),
        ("reduce_fused", dispatch.load_rows, " & (column < x.shape[1])", ""),
        ("reduce_fused", dispatch.load_slot, "(token < table.shape[0]) & ", ""),
    ],
)
def test_a_kernel_without_its_mask_is_refused(name, function, old, new):
    assert_refused(bind(name), function, old, new)


def route_many():
    return ops.get_fused_mapping(choose(701, 3, 5), 5, 4000, 4)


def test_routing_in_two_launches_is_proved_too(tools):
    assert len(ops.compile_kernels(route_many)) == 2
    assert_proved(route_many, tools)


@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        (routing.count, ", row < each.shape[0]", ""),
        (routing.sum_counts, ", block < tl.num_programs(0))", ")"),
        (routing.place, " & (row < rows)", ""),
        (routing.place, " & (expert < BINS)", ""),
        (routing.place, " & (e < experts)", ""),
    ],
)
def test_routing_without_a_mask_is_refused(function, old, new):
    assert_refused(route_many, function, old, new)


def test_a_select_is_no_mask():
    old = "tl.load(tl.global_ptr(topk_idx, (token, slot)), exists, -1)"
    new = "tl.where(exists, tl.load(tl.global_ptr(topk_idx, (token, slot))), -1)"
    assert_refused(bind("get_fused_mapping"), routing.load_choices, old, new, "speculative-load")


@pytest.mark.parametrize(
    ("name", "position", "value", "culprit"),
    [
        ("get_fused_mapping", 0, CHOICES.astype("f4"), "topk_idx"),
        ("get_fused_mapping", 0, np.broadcast_to(np.int32(0), (2**28, 8)), "topk_idx"),
        ("get_fused_mapping", 1, 1025, "num_experts"),
        ("get_fused_mapping", 2, -1, "num_expanded_tokens"),
        ("get_fused_mapping", 3, 0, "alignment"),
        ("get_fused_mapping", 3, 2**30, "alignment"),
        ("expand_to_fused", 0, TOKENS[::-1], "x"),
        ("expand_to_fused", 0, TOKENS.astype("c16"), "x"),
        ("expand_to_fused", 1, POSITIONS[1:], "token_topk_to_pos"),
        ("expand_to_fused", 1, POSITIONS[:, ::-1], "token_topk_to_pos"),
        ("expand_to_fused", 0, np.broadcast_to(np.int8(0), (21, 2**31)), "x"),
        ("expand_to_fused", 2, EXPERTS.astype("i8"), "pos_to_expert"),
        ("expand_to_fused_with_sf", 0, QUANTIZED[0], "x"),
        ("expand_to_fused_with_sf", 1, 64, "num_per_channels"),
        ("expand_to_fused_with_sf", 1, 32, "x_sf"),
        ("expand_to_fused_with_sf", 4, False, "use_tma_aligned_col_major_sf"),
        ("reduce_fused", 0, (ROWS, WEIGHTS), "x_sf"),
        ("reduce_fused", 1, WEIGHTS[:, 1:], "topk_weights"),
    ],
)
def test_errors_name_the_argument(name, position, value, culprit):
    arguments = list(CALLS[name])
    arguments[position] = value
    with pytest.raises((LaunchError, TypeError), match=f"argument '{culprit}'"):
        getattr(ops, name)(*arguments)


def layer(choices, tokens, quantized, weights, experts=5, capacity=208):
    mapping = ops.get_fused_mapping(choices, experts, capacity, 4)
    routes = mapping.token_topk_to_pos, mapping.pos_to_expert
    rows = ops.expand_to_fused(tokens, *routes)
    scaled = ops.expand_to_fused_with_sf(quantized, 128, *routes, True)
    return mapping[:7], scaled, ops.reduce_fused(rows * 2, weights, routes[0])


def test_torch_compile_takes_a_whole_layer(torch, device):
    assert_traces(device, layer, CHOICES, TOKENS, QUANTIZED, WEIGHTS)


# Only on a GPU


def test_two_streams_and_graphs_give_the_serial_results(gpu):
    def make(tokens, seed):
        quantized = draw((tokens, 576), E4M3, seed), draw_bits((tokens, 2), "i4")
        weights = draw((tokens, 8), "f4", seed)
        choices = choose(tokens, 8, 256, seed=seed)
        return choices, draw((tokens, 576), BF16, seed), quantized, weights, 256, 8 * tokens + 768

    assert_repeatable(layer, make(4001, 1), make(1500, 2))


def choose_as_upstream(slots, experts, ranks):
    """Each rank sends 4001 tokens, and those with no expert here are dropped."""
    choices = choose(4001 * ranks, slots, experts, ranks)
    return choices[(choices >= 0).any(1)]


#: Choices, experts on this rank, ranks, and the hidden size.
UPSTREAM = [
    (2, 9, 8, 576),
    (6, 32, 8, 2048),
    (8, 4, 64, 2560),
    (9, 9, 8, 3072),
    (1, 288, 1, 4096),
    (7, 384, 1, 6144),
    (8, 32, 8, 7168),
]


@pytest.mark.parametrize(("slots", "experts", "ranks", "hidden"), UPSTREAM)
def test_upstream_shapes(gpu, run, slots, experts, ranks, hidden):
    choices = choose_as_upstream(slots, experts, ranks)
    for alignment in (128, 64, 16):
        mapping, _ = check(run, "get_fused_mapping", choices, experts, 0, alignment)
    positions, owners, to_token = to_torch((mapping[3], mapping[0], mapping[1]), "cuda")

    def assert_expanded(actual, source):
        bits = getattr(gpu, f"int{8 * source.element_size()}")
        assert gpu.equal(actual.view(bits), source.view(bits)[to_token] * (to_token >= 0)[:, None])

    x = gpu.randn(len(choices), hidden, device="cuda").bfloat16()
    assert_expanded(ops.expand_to_fused(x, positions, owners), x)
    data = x.to(gpu.float8_e4m3fn)
    for channels, packed in [(32, False), (128, False), (32, True), (128, True)]:
        scales = gpu.rand(len(x), -(-hidden // (channels * (4 if packed else 1))), device="cuda")
        scales = scales.view(gpu.int32) if packed else scales
        out = ops.expand_to_fused_with_sf((data, scales), channels, positions, owners, packed)
        assert_expanded(out[0], data)
        assert_expanded(out[1], scales)

    weights = gpu.rand(positions.shape, device="cuda")
    for dtype in (gpu.bfloat16, gpu.float32):
        assert_reduces(
            gpu.randn(len(owners), hidden, device="cuda", dtype=dtype), weights, positions
        )


def assert_reduces(x, weights, positions):
    """The exact reference is slow, so it checks only a few tokens, the last among them."""
    sums = ops.reduce_fused(x, weights, positions)
    rough = sum(
        x[at].float() * (w * (at >= 0))[:, None]
        for at, w in zip(positions.T, weights.T, strict=True)
    )
    assert sums.float().allclose(rough, 2**-7, 1e-5)
    sample = slice((len(positions) - 1) % 1000, None, 1000)
    some = to_numpy(positions[sample].contiguous())
    rows = to_numpy(x[positions[sample].flatten()])
    renumbered = np.where(some >= 0, np.arange(some.size).reshape(some.shape), -1)
    expected = reference.reduce_fused(rows, to_numpy(weights[sample].contiguous()), renumbered)
    assert_same_bits(sums[sample].contiguous(), expected)


def test_tensors_past_two_billion_elements(gpu):
    choices = to_torch(choose(40_000, 8, 256), "cuda")
    mapping = ops.get_fused_mapping(choices, 256, 0, 16)
    x = gpu.randn(len(choices), 7168, device="cuda", dtype=gpu.bfloat16)
    rows = ops.expand_to_fused(x, mapping.token_topk_to_pos, mapping.pos_to_expert)
    assert rows.numel() > 2**31
    for positions in mapping.token_topk_to_pos.T:
        assert gpu.equal(rows[positions], x)
    assert not rows[mapping.pos_to_expert < 0].any()
    assert_reduces(rows.normal_(), gpu.rand(choices.shape, device="cuda"), mapping[3])
