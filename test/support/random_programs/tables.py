"""Tables of indices, of which one is sometimes outside the extent that they index."""

import numpy as np

from .model import dtypes
from .model.dtypes import DType
from .program import Draft


def add_table(draft: Draft, length: int, extent: int, types: list[DType]) -> tuple[str, DType]:
    """The table has one entry more than `length`. A bad one there must not be a fault."""
    dtype = draft.pick([each for each in types if each.holds(extent)] or [dtypes.int32])
    entries = draft.numbers.integers(0, extent, length + 1).astype(dtype.storage)
    # Some of these land inside again if they are cut to 32 bits, or are scaled in them.
    bad = [x for x in (-1, extent, extent, 2**30, 2**32 + 1, *dtype.limits) if dtype.holds(x) and x]
    entries[-1] = draft.pick(bad)
    if draft.chance(0.25):
        entries[draft.pick([0, length - 1, draft.random.randrange(length)])] = draft.pick(bad)
    return draft.add_tensor(draft.name("table"), np.asarray(entries)), dtype
