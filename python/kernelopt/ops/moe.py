"""The data movement of a mixture of experts: route, expand, and reduce."""

from __future__ import annotations

import math
from typing import NamedTuple

from kernelopt.errors import LaunchError
from kernelopt.frontend import dtypes
from kernelopt.ops.kernels import dispatch, routing
from kernelopt.ops.operators import Out, launch, operator, perform, raise_pending_fault
from kernelopt.ops.plans import planned
from kernelopt.ops.tensors import (
    Tensor,
    check_apart,
    check_choice,
    check_integer,
    check_tensor,
    count_multiprocessors,
    empty,
    get_dtype,
    get_strides,
    has_hopper_features,
    reinterpret,
)
from kernelopt.sizes import cdiv, next_power_of_2

#: Rows and choices are numbered in 32 bits, with room for a tile past the last.
_MOST_ROWS = 2**31 - 2**24
_MOST_EXPERTS = 1024
#: The rows that a block writes, where one launch routes all the choices.
_ROUTED_SPAN = 1024
#: TMA writes rows of whole lines, if they are long enough to gain by it.
_LINE_BYTES, _SHORTEST_BULK_ROW = 128, 1024
_FLOATS = ("float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2")


class FusedMapping(NamedTuple):
    """Where each choice goes. All tensors hold int32, with -1 for padding and for no expert."""

    pos_to_expert: Tensor
    pos_to_token: Tensor
    pos_to_token_topk: Tensor
    token_topk_to_pos: Tensor
    expert_start: Tensor
    #: This and the counts include the padding.
    expert_end: Tensor
    num_tokens_per_expert: Tensor
    #: The counts again if the call waited for the device, and otherwise empty.
    num_tokens_per_expert_list: list[int]


@planned
def get_fused_mapping(
    topk_idx: Tensor,
    num_experts: int,
    num_expanded_tokens: int,
    alignment: int,
    force_no_sync: bool = False,
) -> FusedMapping:
    """Gives each of the tokens' choices a row, expert by expert and then in the choices' order.

    Each expert's rows are padded to a multiple of `alignment`. There are `num_expanded_tokens`
    rows in all, and too few is a fault. With 0 there are as many as needed, and the call waits
    for the device to learn how many, unless `force_no_sync` forbids that.
    """
    check_tensor("topk_idx", topk_idx, (None, None), ("int64", "int32"))
    check_integer("num_experts", num_experts, 1, _MOST_EXPERTS)
    check_integer("num_expanded_tokens", num_expanded_tokens, 0, _MOST_ROWS)
    choices = _count_choices("topk_idx", topk_idx)
    check_integer("alignment", alignment, 1, (_MOST_ROWS - choices) // num_experts + 1)

    waits = num_expanded_tokens == 0 and not force_no_sync
    most_needed = (choices + (alignment - 1) * num_experts) // alignment * alignment
    rows = most_needed if waits else num_expanded_tokens
    to_expert, to_token, to_choice = [empty(topk_idx, (rows,), "int32") for _ in range(3)]
    starts, ends, counts = [empty(topk_idx, (num_experts,), "int32") for _ in range(3)]
    positions = empty(topk_idx, topk_idx.shape, "int32")
    _route(topk_idx, to_expert, to_token, to_choice, positions, starts, ends, counts, alignment)

    listed = []
    if waits:
        listed = counts.tolist()
        raise_pending_fault(counts)
        used = sum(listed)
        to_expert, to_token, to_choice = to_expert[:used], to_token[:used], to_choice[:used]
    return FusedMapping(to_expert, to_token, to_choice, positions, starts, ends, counts, listed)


def _count_choices(name: str, table: Tensor) -> int:
    choices: int = table.shape[0] * table.shape[1]
    if choices > _MOST_ROWS:
        raise LaunchError(f"argument '{name}' has {choices} choices; the most is {_MOST_ROWS}")
    return choices


def _check_extents(name: str, tensor: Tensor) -> None:
    if any(extent > _MOST_ROWS for extent in tensor.shape):
        raise LaunchError(f"argument '{name}' has an extent above {_MOST_ROWS}")


@operator
def _route(
    topk_idx: Tensor,
    to_expert: Out,
    to_token: Out,
    to_choice: Out,
    positions: Out,
    starts: Out,
    ends: Out,
    counts: Out,
    alignment: int,
) -> None:
    bins = max(32, next_power_of_2(len(counts)))
    choices, most_blocks = math.prod(topk_idx.shape), count_multiprocessors(topk_idx)
    maps, ranges = (to_expert, to_token, to_choice), (starts, ends, counts)
    # tl.rank takes tile * bins / 8 bytes of shared memory.
    tile = next(each for each in (256, 1024, 2048, choices) if choices <= each)
    if tile <= 2048 and tile * bins <= 2**19:
        blocks = max(1, cdiv(len(to_expert), _ROUTED_SPAN))
        shape = {"BINS": bins, "TILE": tile, "SPAN": _ROUTED_SPAN, "num_warps": 8}
        launch(routing.route_tile, blocks, topk_idx, maps, positions, ranges, alignment, **shape)
        return
    tile = min(512 if choices <= 512 * most_blocks else 1024, 2**18 // bins)
    tiles = max(1, cdiv(choices, tile))
    tiles_in_slice = cdiv(tiles, most_blocks)
    blocks, span = cdiv(tiles, tiles_in_slice), tiles_in_slice * tile
    # Even a block that has no choices marks some of the padding.
    blocks = max(blocks, min(cdiv(len(to_expert), 2048), 32, most_blocks))
    by_block = empty(counts, (blocks, bins))
    shape = {"BINS": bins, "TILE": tile, "num_warps": 8}
    launch(routing.count, blocks, topk_idx, maps, by_block, len(counts), span, **shape)
    arguments = (topk_idx, maps, positions, ranges, by_block, span, alignment)
    launch(routing.place, blocks, *arguments, ROWS=min(64, 2**14 // bins), **shape)


@planned
def expand_to_fused(x: Tensor, token_topk_to_pos: Tensor, pos_to_expert: Tensor) -> Tensor:
    """Copies each token of `x` to the rows that it was routed to, and clears the padding rows."""
    _check_expansion(x, token_topk_to_pos, pos_to_expert)
    out = empty(x, (pos_to_expert.shape[0], x.shape[1]))
    _expand(x, None, token_topk_to_pos, pos_to_expert, out, None)
    return out


@planned
def expand_to_fused_with_sf(
    x: tuple[Tensor, Tensor],
    num_per_channels: int,
    token_topk_to_pos: Tensor,
    pos_to_expert: Tensor,
    use_tma_aligned_col_major_sf: bool = False,
) -> tuple[Tensor, Tensor]:
    """As `expand_to_fused`, for a pair of quantized tokens and their scales.

    A scale covers `num_per_channels` columns. Scales are float32, or UE8M0 packed four to an
    int32. On request the result's are column-major, each column aligned to 16 bytes; packed
    ones must be.
    """
    data, scales = _unpack(x)
    _check_expansion(data, token_topk_to_pos, pos_to_expert)
    check_choice("num_per_channels", num_per_channels, (32, 128))
    check_tensor("x_sf", scales, None, ("float32", "int32"), like=data)
    is_packed = get_dtype(scales) == "int32"
    if is_packed and not use_tma_aligned_col_major_sf:
        raise LaunchError("argument 'use_tma_aligned_col_major_sf' must be True for packed scales")
    covered = num_per_channels * (4 if is_packed else 1)
    rows, width = pos_to_expert.shape[0], (data.shape[1] + covered - 1) // covered
    check_tensor("x_sf", scales, (data.shape[0], width))

    out = empty(data, (rows, data.shape[1]))
    if use_tma_aligned_col_major_sf:
        out_sf = empty(scales, (width, (rows + 3) // 4 * 4)).T[:rows]
    else:
        out_sf = empty(scales, (rows, width))
    _expand(data, scales, token_topk_to_pos, pos_to_expert, out, out_sf)
    return out, out_sf


def _unpack(x: object) -> tuple[Tensor, Tensor]:
    if not isinstance(x, (tuple, list)) or len(x) != 2:
        raise TypeError("argument 'x' must be a pair of a tensor and its scales")
    return x[0], x[1]


def _check_expansion(x: Tensor, positions: Tensor, experts: Tensor) -> None:
    check_tensor("x", x, (None, None))
    if x.dtype.itemsize not in (1, 2, 4, 8) or get_dtype(x) == "object":
        raise LaunchError(f"argument 'x' holds {get_dtype(x)}, which is no number of 1 to 8 bytes")
    check_tensor("token_topk_to_pos", positions, (x.shape[0], None), "int32", like=x)
    check_tensor("pos_to_expert", experts, (None,), "int32", like=x)
    _check_extents("x", x)
    _check_extents("pos_to_expert", experts)
    _count_choices("token_topk_to_pos", positions)


def _group_slots(positions: Tensor) -> dict[str, int]:
    slots = positions.shape[1]
    return {"SLOTS": slots, "GROUP": cdiv(slots, cdiv(slots, 12)) if slots else 1}


@operator
def _expand(
    x: Tensor, x_sf: Tensor | None, positions: Tensor, experts: Tensor, out: Out, out_sf: Out | None
) -> None:
    if 0 in positions.shape:
        # With no choices, no row can be anything but padding.
        for result in (out, out_sf):
            if result is not None:
                reinterpret(result, f"int{8 * result.dtype.itemsize}")[...] = 0
        return
    if get_dtype(x) not in dtypes.BY_NAME:
        x, out = (reinterpret(each, f"int{8 * x.dtype.itemsize}") for each in (x, out))
    # A token that does not exist may still have padding to clear.
    tokens = max(len(x), cdiv(len(out), positions.shape[1]))
    row_bytes = x.shape[1] * x.itemsize
    is_long = row_bytes >= _SHORTEST_BULK_ROW and row_bytes % _LINE_BYTES == 0
    expand = (
        _expand_in_bulk if is_long and len(out) and has_hopper_features(x) else _expand_in_pieces
    )
    if out_sf is None or not len(out) or out_sf.shape[1] < 8 or get_strides(out_sf)[1] == 1:
        expand(tokens, x, x_sf, positions, experts, out, out_sf)
        return
    # By columns, each scale would be a write of its own. A second launch costs less than many.
    by_rows = empty(out_sf, out_sf.shape)
    expand(tokens, x, x_sf, positions, experts, out, by_rows)
    _copy(by_rows, out_sf)


def _copy(x: Tensor, out: Tensor) -> None:
    columns = min(64, next_power_of_2(x.shape[1]))
    rows, chunks = 2048 // columns, cdiv(x.shape[1], columns)
    launch(dispatch.copy, cdiv(len(x), rows) * chunks, x, out, rows, columns, chunks)


def _expand_in_pieces(
    tokens: int, x: Tensor, x_sf: Tensor, positions: Tensor, *rest: Tensor
) -> None:
    width, tile = 16 // x.itemsize, 128
    pieces = max(1, cdiv(x.shape[1], width))
    if pieces > 16 * tile:
        pieces = cdiv(pieces, tile) * tile
    shape = {"PIECES": pieces, "WIDTH": width, "TILE": tile, **_group_slots(positions)}
    shape["SCALES"] = 0 if x_sf is None else x_sf.shape[1]
    blocks = cdiv(tokens * pieces, tile)
    # Left to itself, ptxas saves registers by moving loads behind the first stores.
    options = {"num_warps": tile // 32, "maxnreg": 64}
    launch(dispatch.expand, blocks, x, x_sf, positions, *rest, **shape, **options)


def _expand_in_bulk(
    tokens: int, x: Tensor, x_sf: Tensor, positions: Tensor, experts: Tensor, out: Out, out_sf: Out
) -> None:
    out = out.reshape(len(out), -1, _LINE_BYTES // x.itemsize)
    lines = min(next_power_of_2(out.shape[1]), 128)
    chunks = cdiv(out.shape[1], lines)
    scales = 1 if x_sf is None else next_power_of_2(cdiv(x_sf.shape[1], chunks))
    shape = {"CHUNKS": chunks, "LINES": lines, "SCALES": scales, **_group_slots(positions)}
    arguments = (x, x_sf, positions, experts, out, out_sf)
    launch(dispatch.expand_in_bulk, tokens * chunks, *arguments, **shape, num_warps=1)


@planned
def reduce_fused(
    x: Tensor | tuple[Tensor, Tensor],
    topk_weights: Tensor | None,
    token_topk_to_pos: Tensor,
    fp8_format: str = "",
    sf: Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Sums the rows of each token, times their weights, in float32 and in the choices' order.

    `x` may be a pair of the rows and a scale for each. With `fp8_format="e4m3"` the sums are
    multiplied by `sf`, if it is given, and saturate to that type; otherwise they have the type
    of `x`.
    """
    data, scales = _unpack(x) if isinstance(x, (tuple, list)) else (x, None)
    check_tensor("x", data, (None, None), _FLOATS)
    check_tensor("token_topk_to_pos", token_topk_to_pos, (None, None), "int32", like=data)
    _check_extents("x", data)
    _check_extents("token_topk_to_pos", token_topk_to_pos)
    if scales is not None:
        check_tensor("x_sf", scales, (data.shape[0],), "float32", like=data)
    if topk_weights is not None:
        check_tensor("topk_weights", topk_weights, token_topk_to_pos.shape, "float32", like=data)
    check_choice("fp8_format", fp8_format, ("", "e4m3"))
    if sf is not None:
        if not fp8_format:
            raise LaunchError("argument 'sf' needs fp8_format='e4m3'")
        check_tensor("sf", sf, (1,), "float32", like=data)

    shape = (token_topk_to_pos.shape[0], data.shape[1])
    dtype = "float8_e4m3fn" if fp8_format else get_dtype(data)
    if out is None:
        out = empty(data, shape, dtype)
    else:
        check_tensor("out", out, shape, dtype, like=data)
    _reduce(data, scales, topk_weights, token_topk_to_pos, sf, out)
    return out


@operator
def _reduce(
    x: Tensor,
    x_sf: Tensor | None,
    weights: Tensor | None,
    positions: Tensor,
    sf: Tensor | None,
    out: Out,
) -> None:
    perform(check_apart, "out", out, "x", x)
    # 16 bytes for each thread, and several tokens where one would not fill the block.
    elements = 2048 // x.itemsize
    columns = min(elements, next_power_of_2(max(1, x.shape[1])))
    tokens, chunks = min(64, elements // columns), max(1, cdiv(x.shape[1], columns))
    shape = {"TOKENS": tokens, "COLUMNS": columns, **_group_slots(positions)}
    arguments = (x, x_sf, weights, positions, sf, out, chunks)
    launch(dispatch.reduce, cdiv(len(out), tokens) * chunks, *arguments, **shape)
