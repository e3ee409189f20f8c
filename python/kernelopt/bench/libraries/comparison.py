"""What it means for two launches to have written the same."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from kernelopt.bench.libraries.recording import Launch

#: By the bytes of the narrowest float that a kernel works in: a few units in its last place, and
#: more for the wide types, whose long sums may be taken in another order.
_TOLERANCES = {1: 0.13, 2: 2e-2, 4: 1e-4, 8: 1e-9}
#: How many times as far from Triton's results ours may be as Triton's are from each other.
_SPREADS = 3


def find_differences(
    launch: Launch, results: Sequence[Any], expected: Sequence[Any]
) -> dict[int, str]:
    """Describes each buffer that differs, by its number. Integers must be equal."""
    dtypes = [each.to_real() for each in launch.arguments.dtypes]
    widths = [each.itemsize for each in dtypes if each.is_floating_point]
    # TF32 has the precision of a half.
    narrowest = min([*widths, 2 if "inputPrecision = tf32" in launch.ir else 8])
    buffers = zip(dtypes, launch.arguments.buffers, results, expected, strict=True)
    differences = {}
    for number, (dtype, *three) in enumerate(buffers):
        if torch.equal(three[1], three[2]):
            continue
        before, ours, theirs = (_split(each, dtype) for each in three)
        written = ((ours != before) | (theirs != before)).any(1)
        ours, theirs = (each.view(dtype)[:, 0] for each in (ours, theirs))
        if dtype.is_floating_point:
            ours, theirs = ours.double(), theirs.double()
            tolerance = _TOLERANCES[min(dtype.itemsize, max(narrowest, 2))]
            margin = tolerance * _find_scale(theirs[written])
            wrong = ~torch.isclose(ours, theirs, tolerance, margin, equal_nan=True)
        else:
            wrong = ours != theirs
        if count := int(wrong.sum()):
            first = int(wrong.byte().argmax())
            differences[number] = (
                f"a buffer of {dtype} differs\nin {count} of {int(written.sum())} written elements "
                f"of buffer {number}: at {first}, {ours[first].item()} for {theirs[first].item()}"
            )
    return differences


def is_within_spread(dtype: Any, ours: Any, theirs: Any, others: Sequence[Any]) -> bool:
    """Whether one buffer of ours is about as near to Triton's as `others` of Triton's are.

    That must hold of the worst element, and of all together.
    """

    def measure(buffer: Any) -> Any:
        real = dtype.to_real()
        a, b = (_split(each, real).view(real).double() for each in (buffer, theirs))
        errors = (a - b).abs().nan_to_num(torch.inf, torch.inf)
        errors[(a == b) | (a.isnan() & b.isnan())] = 0
        return torch.stack([errors.max(), errors.norm()])

    spread = torch.stack([measure(each) for each in others]).amax(0)
    return bool((measure(ours) <= _SPREADS * spread).all() and spread.isfinite().all())


def _split(buffer: Any, dtype: Any) -> Any:
    """A row of bytes for each element."""
    size = dtype.itemsize
    return buffer[: len(buffer) // size * size].view(-1, size)


def _find_scale(values: Any) -> float:
    """A typical magnitude, which neither zeros nor a few huge sentinels move."""
    magnitudes = values[values.isfinite() & (values != 0)].abs()
    return float(magnitudes.median()) if len(magnitudes) else 0.0
