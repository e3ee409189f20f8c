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


def find_difference(launch: Launch, results: Sequence[Any], expected: Sequence[Any]) -> str:
    """Describes the first buffer that differs, or is empty. Integers must be equal."""
    dtypes = [each.to_real() for each in launch.arguments.dtypes]
    widths = [each.itemsize for each in dtypes if each.is_floating_point]
    # TF32 has the precision of a half.
    narrowest = min([*widths, 2 if "inputPrecision = tf32" in launch.ir else 8])
    buffers = zip(dtypes, launch.arguments.buffers, results, expected, strict=True)
    for number, (dtype, *three) in enumerate(buffers):
        if torch.equal(three[1], three[2]):
            continue
        size = dtype.itemsize
        before, ours, theirs = (each[: len(each) // size * size].view(-1, size) for each in three)
        written = ((ours != before) | (theirs != before)).any(1)
        ours, theirs = (each.view(dtype)[:, 0] for each in (ours, theirs))
        if dtype.is_floating_point:
            ours, theirs = ours.double(), theirs.double()
            tolerance = _TOLERANCES[min(size, max(narrowest, 2))]
            margin = tolerance * _find_scale(theirs[written])
            wrong = ~torch.isclose(ours, theirs, tolerance, margin, equal_nan=True)
        else:
            wrong = ours != theirs
        if count := int(wrong.sum()):
            first = int(wrong.byte().argmax())
            return (
                f"a buffer of {dtype} differs\nin {count} of {int(written.sum())} written elements "
                f"of buffer {number}: at {first}, {ours[first].item()} for {theirs[first].item()}"
            )
    return ""


def _find_scale(values: Any) -> float:
    """A typical magnitude, which neither zeros nor a few huge sentinels move."""
    magnitudes = values[values.isfinite() & (values != 0)].abs()
    return float(magnitudes.median()) if len(magnitudes) else 0.0
