"""Subscripts of tiles, as NumPy has them: slices, positions and new axes."""

from __future__ import annotations

from kernelopt.frontend import tiles
from kernelopt.frontend.arithmetic import where
from kernelopt.frontend.casts import convert_to_index, get_bits, reinterpret
from kernelopt.frontend.checks import device_assert
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import as_tuple, expect_int, make_constant, method, tensor
from kernelopt.language.reductions import reduce_by


def pick_at_run_time(value: tensor, axis: int, position: tensor) -> tensor:
    """The elements at one position along an axis, which keeps an extent of 1."""
    index, extent = convert_to_index(position, "a subscript"), value.dims[axis]
    if index.dims or value.dtype.is_ptr():
        raise SourceError(
            f"{value} cannot take the subscript {position}",
            "tl.gather picks numbers by a tile of indices, and tl.load reads memory",
            tag="unsupported",
        )
    device_assert((index >= 0) & (index < extent), f"the subscript is from 0 to {extent - 1}")
    bits = get_bits(value)
    is_wanted = tiles.make_positions(value.dims, axis) == index
    kept = where(is_wanted, bits, make_constant(0, bits.dtype))
    # Proofs know a maximum to be one of its inputs.
    return reinterpret(reduce_by("umax", kept, axis, keep_dims=True), value.dtype)


def _select(value: tensor, axis: int, entry: object) -> tensor:
    """Applies one subscript, and keeps its axis."""
    positions = range(value.dims[axis])
    if isinstance(entry, tensor):
        if entry.dims or type(entry.constant) is not int:
            return pick_at_run_time(value, axis, entry)
        entry = entry.constant
    if not isinstance(entry, slice):
        if expect_int(entry, "a subscript") not in range(-len(positions), len(positions)):
            raise SourceError(f"axis {axis} of {value} has no position {entry}")
        position = positions[expect_int(entry, "a subscript")]
        return tiles.extract(value, axis, range(position, position + 1))
    start, stop, step = (
        None if bound is None else expect_int(bound, "a slice's bound")
        for bound in (entry.start, entry.stop, entry.step)
    )
    if step == 0 or not positions[start:stop:step]:
        raise SourceError(f"this slice takes nothing from axis {axis} of {value}")
    return tiles.extract(value, axis, positions[start:stop:step])


def _is_whole(entry: object) -> bool:
    return isinstance(entry, slice) and all(
        x is None for x in (entry.start, entry.stop, entry.step)
    )


@method
def _subscript(value: tensor, key: object) -> tensor:
    entries, rank = list(as_tuple(key)), len(value.dims)
    named = sum(entry is not None and entry is not ... for entry in entries)
    gap = next((at for at, entry in enumerate(entries) if entry is ...), len(entries))
    entries[gap : gap + 1] = [slice(None)] * (rank - named)
    axis, dims = 0, []
    for entry in entries:
        if entry is None:
            dims.append(1)
        elif axis < rank:
            value = _select(value, axis, entry)
            dims += [value.dims[axis]] * isinstance(entry, slice)
            axis += 1
        elif not _is_whole(entry):  # As in Triton, a spare ':' does nothing.
            raise SourceError(
                f"{value} has rank {rank}, and takes no more subscripts",
                "use tl.load to read memory" if value.dtype.is_ptr() else "leave one out",
            )
    return tiles.reshape(value, tuple(dims))
