"""The kernels that keep the marks of a GPU's memory. They are not themselves checked.

PyTorch's ops will not do, since a library can replace them by Triton's kernels. Marking would then
allocate and launch, which is what sets it off.
"""

import kernelopt
import kernelopt.language as tl

#: The bytes that a block takes.
BLOCK = 4096


@kernelopt.jit
def repeat(pattern, place):
    """The byte at `place`, where the eight of `pattern` come again and again."""
    return (pattern >> place % 8 * 8).to(tl.uint8)


@kernelopt.jit(races="ignore", do_not_specialize=["pattern"])
def fill(data, count: tl.int64, pattern: tl.int64):
    lane = tl.arange(0, BLOCK)
    place = tl.program_id(0).to(tl.int64) * BLOCK + lane
    tl.store(data + place, repeat(pattern, lane), place < count)


@kernelopt.jit(races="ignore")
def mark_changes(data, marks, is_left, count: tl.int64, poison: tl.int64, UNIT: tl.constexpr):
    """Marks each unit that has lost its poison. Sets `is_left` if any byte stays unwritten."""
    lane = tl.arange(0, BLOCK)
    place = tl.program_id(0).to(tl.int64) * BLOCK + lane
    is_open = tl.load(marks + place, place < count, 255) == 0
    if tl.max(is_open.to(tl.int32)) != 0:
        differs = is_open & (tl.load(data + place, place < count) != repeat(poison, lane))
        units = tl.reshape(differs.to(tl.int32), (BLOCK // UNIT, UNIT))
        spread = tl.broadcast_to(tl.max(units, 1, keep_dims=True), (BLOCK // UNIT, UNIT))
        is_written = tl.reshape(spread, (BLOCK,)) != 0
        tl.store(marks + place, 255, is_written & (place < count))
        if tl.max((is_open & ~is_written).to(tl.int32)) != 0:
            tl.store(is_left, 1)
