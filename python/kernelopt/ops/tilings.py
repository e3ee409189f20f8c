"""Choosing how a matmul is cut into tiles and splits, by an estimate of each choice's time.

The estimate is in microseconds on an H100, and only its order matters. It uses nothing but the
problem and the card, so one call always gets one choice, and thus the same bits.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from kernelopt.ops.tensors import Tensor, count_multiprocessors, get_shared_bytes, multiplies_float8
from kernelopt.sizes import cdiv

#: Shared memory for an epilogue's tiles, and for barriers and alignment.
EPILOGUE_BYTES, _SPARE_BYTES = 32 << 10, 3 << 10
_MOST_STAGES, _MOST_SPLITS = 8, 64

#: Bytes in a microsecond, from the device's memory and through its L2 cache.
_MEMORY_RATE, _CACHE_RATE = 2.9e6, 4e6
#: What a further launch adds, in microseconds.
_LAUNCH = 2.0


class Tile(NamedTuple):
    rows: int
    columns: int
    #: One step along K takes this much of each row.
    inner_bytes: int
    warps: int
    #: Blocks on each multiprocessor.
    resident: int = 1


#: The microseconds of one step, where the operands are in L2.
TILES = {
    Tile(128, 256, 128, 8): 0.66,
    Tile(128, 192, 128, 8): 0.54,
    Tile(128, 128, 128, 8): 0.41,
    Tile(64, 128, 128, 4): 0.30,
    Tile(64, 64, 256, 4): 0.42,
    Tile(16, 64, 256, 4): 0.30,
    Tile(16, 32, 512, 4): 0.36,
}


class Problem(NamedTuple):
    batches: int
    m: int
    n: int
    k: int
    dtype: str
    itemsize: int
    tf32: bool
    transposed_b: bool
    #: Whether the operand's address or strides rule out wide loads.
    ragged_a: bool
    ragged_b: bool
    #: The fewest rows and columns of a tile that the epilogue can take.
    least: tuple[int, int]


class Card(NamedTuple):
    multiprocessors: int
    shared_bytes: int
    multiplies_float8: bool


class Tiling(NamedTuple):
    tile: Tile
    stages: int
    #: K is cut into so many splits, of so many steps each.
    splits: int
    steps: int
    blocks: int
    #: Whether ragged operands are first copied into aligned rows.
    pads: bool


def describe_card(tensor: Tensor) -> Card:
    return Card(count_multiprocessors(tensor), get_shared_bytes(tensor), multiplies_float8(tensor))


def count_stages(tile: Tile, dtype: str, card: Card, tf32: bool = False) -> int:
    stage = (tile.rows + tile.columns) * tile.inner_bytes
    accumulator = tile.rows * tile.columns * 4
    # The main loop's scratch is free again by the time of the epilogue.
    scratch = min(EPILOGUE_BYTES, 3 * accumulator)
    if dtype == "float32" and not tf32:
        scratch = max(scratch, accumulator)
    elif dtype.startswith("float8") and (tile.rows < 64 or not card.multiplies_float8):
        scratch = max(scratch, 2 * stage)  # The operands, as float16.
    room = card.shared_bytes // tile.resident - _SPARE_BYTES - scratch
    return max(1, min(room // stage, _MOST_STAGES))


def count_blocks(tiles: int, places: int) -> int:
    """The fewest blocks that need no extra wave: they share more of their operands."""
    return cdiv(tiles, cdiv(tiles, places))


def _count_tiles(problem: Problem, tile: Tile) -> int:
    return problem.batches * cdiv(problem.m, tile.rows) * cdiv(problem.n, tile.columns)


def make_tiling(problem: Problem, card: Card, tile: Tile, splits: int, pads: bool) -> Tiling:
    """With at most that many splits, none of which is empty."""
    in_all = cdiv(problem.k * problem.itemsize, tile.inner_bytes)
    steps = cdiv(in_all, splits)
    splits = cdiv(in_all, steps)
    places = card.multiprocessors * tile.resident
    blocks = count_blocks(_count_tiles(problem, tile) * splits, places)
    stages = count_stages(tile, problem.dtype, card, problem.tf32)
    return Tiling(tile, stages, splits, steps, blocks, pads)


def _list_tilings(problem: Problem, card: Card) -> Iterator[Tiling]:
    for tile in TILES:
        if tile.rows < problem.least[0] or tile.columns < problem.least[1]:
            continue
        if tile.rows < 64 and problem.itemsize != 2:
            continue
        # The splits that fill one, two or three waves.
        tiles = _count_tiles(problem, tile)
        for splits in sorted({waves * card.multiprocessors // tiles for waves in range(4)}):
            pads = problem.ragged_a or problem.ragged_b
            yield make_tiling(problem, card, tile, min(max(splits, 1), _MOST_SPLITS), pads)


def estimate(problem: Problem, card: Card, tiling: Tiling) -> float:
    batches, m, n, k = problem[:4]
    tile, splits = tiling.tile, tiling.splits
    waves = cdiv(_count_tiles(problem, tile) * splits, tiling.blocks)
    step = TILES[tile]
    if problem.dtype == "float32" and not problem.tf32:
        step = tile.rows * tile.columns * tile.inner_bytes / 4 / 1e5
    epilogue = tile.rows * tile.columns / 2e4
    reading = batches * (m + n) * k * problem.itemsize / _MEMORY_RATE
    time = max(waves * (tiling.steps * step + epilogue), reading + epilogue)
    if splits > 1:
        time += _LAUNCH + splits * (0.05 + 8 * batches * m * n / _CACHE_RATE)
    return time


@functools.lru_cache(4096)
def choose_tiling(problem: Problem, card: Card) -> Tiling:
    """The one that finishes soonest, of those that can load ahead."""
    return min(
        _list_tilings(problem, card), key=lambda x: (x.stages < 3, estimate(problem, card, x))
    )


def choose_grouped_tile(m: int, n: int, alignment: int, dtype: str, card: Card) -> Tile:
    """One whose rows all have one expert. A step of 8-bit floats is one scale deep."""
    rows = math.gcd(alignment, 128)
    tiles = [Tile(min(rows, 64), 128, 128, 4, resident) for resident in (2, 1)]
    if rows == 128:
        tiles += Tile(128, 256, 128, 8), Tile(128, 128, 128, 8)

    def rank(tile: Tile) -> tuple[bool, float]:
        count = cdiv(m, tile.rows) * cdiv(n, tile.columns)
        step = TILES.get(tile._replace(resident=1), 1.0)
        return count_stages(tile, dtype, card) < 3, cdiv(count, card.multiprocessors) * step

    return min(tiles, key=rank)
