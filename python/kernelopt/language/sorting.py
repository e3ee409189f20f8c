"""Sorting along the last axis, by bitonic networks.

Every step pairs element `i` with `i ^ distance`. That is a reduction over an extent
of 2, which the compiler turns into register moves, shuffles or shared memory. A row whose
length is no power of two is first filled up with keys that sort last.
"""

from __future__ import annotations

from kernelopt.frontend import tiles
from kernelopt.frontend.arithmetic import choose_by_kind, maximum, minimum, where
from kernelopt.frontend.casts import get_bits, reinterpret
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import Value, expect_int, make_constant, method, tensor, to_tensor
from kernelopt.language.reductions import EXTREMES, reduce_by
from kernelopt.language.shapes import swap_partners
from kernelopt.sizes import is_power_of_2, next_power_of_2


def _flip_negative(bits: tensor) -> tensor:
    """Maps a float's bits to an integer that orders as it does, and back."""
    sign = bits >> (bits.dtype.int_bitwidth - 1)
    return bits ^ (sign & bits.dtype.get_int_max_value())


def _to_keys(x: tensor, dim: int | None) -> tensor:
    value = to_tensor(x)
    rank = len(value.dims)
    if tiles.expect_axis(-1 if dim is None else dim, rank) != rank - 1:
        raise SourceError("only the last axis can be sorted", "use tl.permute", tag="unsupported")
    return value if value.dtype.is_int() else _flip_negative(get_bits(value))


def _from_keys(keys: tensor, like: tensor) -> tensor:
    return keys if like.dtype.is_int() else reinterpret(_flip_negative(keys), like.dtype)


def _merge(keys: tensor, run: int, descending: bool) -> tensor:
    """Sorts each bitonic run. Runs shorter than a row alternate in direction."""
    axis = len(keys.dims) - 1
    position = tiles.make_positions(keys.dims, axis)
    descends: Value = descending if run == keys.dims[-1] else (position & run) != 0
    distance = run // 2
    while distance:
        partner = swap_partners(keys, axis, distance)
        takes_larger = ((position & distance) != 0) ^ descends
        keys = where(takes_larger, maximum(keys, partner), minimum(keys, partner))
        distance //= 2
    return keys


def _sort_runs(keys: tensor, length: int, descending: bool) -> tensor:
    for step in range(1, length.bit_length()):
        keys = _merge(keys, 1 << step, descending)
    return keys


def _fill_rows(keys: tensor, descending: bool) -> tensor:
    *rows, length = keys.dims
    if is_power_of_2(length):
        return keys
    last = keys.dtype.get_int_min_value() if descending else keys.dtype.get_int_max_value()
    filler = make_constant(last, keys.dtype, (*rows, next_power_of_2(length) - length))
    return tiles.concatenate(keys, filler, len(rows))


def _take_first(keys: tensor, count: int) -> tensor:
    return tiles.extract(keys, len(keys.dims) - 1, range(count))


@method
def sort(x: tensor, dim: int | None = None, descending: bool = False) -> tensor:
    """Sorts each row. A NaN lies beyond the infinity of its sign."""
    keys = _fill_rows(_to_keys(x, dim), descending)
    keys = _sort_runs(keys, keys.dims[-1], bool(descending))
    return _from_keys(_take_first(keys, x.dims[-1]), x)


def bitonic_merge(x: tensor, dim: int | None = None, descending: bool = False) -> tensor:
    """Sorts rows that each rise and then fall, or fall and then rise."""
    keys = _to_keys(x, dim)
    if not is_power_of_2(keys.dims[-1]):
        return sort(x, dim, descending)  # Filled up, a row need no longer be bitonic.
    return _from_keys(_merge(keys, keys.dims[-1], bool(descending)), x)


def topk(x: tensor, k: int, dim: int | None = None) -> tensor:
    """The `k` largest elements of each row, largest first."""
    keys = _to_keys(x, dim)
    (k,) = tiles.expect_shape(expect_int(k, "k"))
    if k > keys.dims[-1]:
        raise SourceError(f"cannot take {k} elements from each row of {x}")
    run, rows = next_power_of_2(k), keys.dims[:-1]
    keys = _sort_runs(_fill_rows(keys, descending=True), run, descending=True)
    kind = choose_by_kind(keys.dtype, EXTREMES["max"])
    while (length := keys.dims[-1]) > run:
        # The larger of a rising and a falling run is bitonic, and holds their top k.
        pairs = tiles.reshape(keys, (*rows, length // (2 * run), 2, run))
        halved = tiles.reshape(reduce_by(kind, pairs, -2), (*rows, length // 2))
        keys = _merge(halved, run, descending=True)
    return _from_keys(_take_first(keys, k), x)
