"""Moving tokens to their experts' rows, and summing the experts' results back.

Each token has SLOTS choices, which a block goes through GROUP at a time. Rows are ragged against
the tiles, and positions come from memory: without the masks for both, none of this compiles.
"""

import math

import kernelopt
import kernelopt.language as tl

#: Cache modifiers and eviction policies. Rows are written whole and never read here, but scales
#: fill their sectors bit by bit.
PLAIN, FOR_ROWS, FOR_SCALES = ("", ""), (".cs", ""), ("", "evict_last")


@kernelopt.jit
def load_slot(table, token, slot, SLOTS: tl.constexpr, other):
    return tl.load(
        tl.global_ptr(table, (token, slot)), (token < table.shape[0]) & (slot < SLOTS), other
    )


@kernelopt.jit
def load_entries(vector, row, other):
    """Without its sign, a negative row is past the end, and an address is cheaper."""
    row = row.to(tl.uint32)
    return tl.load(tl.global_ptr(vector, (row,)), row < vector.shape[0], other)


@kernelopt.jit
def load_rows(x, row, column):
    """Zeros for a row that `x` does not have, such as -1."""
    inside = (row >= 0) & (row < x.shape[0]) & (column < x.shape[1])
    return tl.load(tl.global_ptr(x, (row, column)), inside)


@kernelopt.jit
def store_rows(out, row, column, values, CACHE: tl.constexpr = PLAIN):
    """Skips a row that `out` does not have. None is named twice, so the order is free."""
    row = row.to(tl.uint32)
    inside = (row < out.shape[0]) & (column < out.shape[1])
    target = tl.global_ptr(out, (row, column))
    tl.store(
        target, values, inside, cache_modifier=CACHE[0], eviction_policy=CACHE[1], unordered=True
    )


@kernelopt.jit
def scatter(out, column, values, CACHE, positions, token, SLOTS, GROUP):
    """Stores each token in its rows."""
    for first in range(0, SLOTS, GROUP):
        for row in [load_slot(positions, token, first + k, SLOTS, -1) for k in range(GROUP)]:
            store_rows(out, row, column, values, CACHE)


@kernelopt.jit
def deal_scales(x_sf, out_sf, positions, token, piece, PIECES, SCALES, SLOTS):
    """Stores each token's scales in its rows. Its pieces take turns, so few lanes are idle."""
    for first in range(0, SLOTS * SCALES, 2 * PIECES):
        turns = [first + piece, first + PIECES + piece][: 1 + (SLOTS * SCALES > PIECES)]
        rows = [load_slot(positions, token, turn // SCALES, SLOTS, -1) for turn in turns]
        scales = [load_rows(x_sf, token, turn % SCALES) for turn in turns]
        for n in tl.static_range(len(turns)):
            store_rows(out_sf, rows[n], turns[n] % SCALES, scales[n], FOR_SCALES)


@kernelopt.jit
def load_owners(experts, first_row, ROWS: tl.constexpr, STEP: tl.constexpr):
    """Something here is negative if one of so many rows is padding."""
    owners = tl.zeros((STEP,), tl.int32)
    for first in range(0, ROWS, STEP):
        row = first + tl.arange(0, STEP)
        owners |= load_entries(experts, tl.where(row < ROWS, first_row + row, -1), 0)
    return owners


@kernelopt.jit
def find_padding(experts, token, slot, SLOTS: tl.constexpr):
    """Token t clears any padding among the t-th SLOTS rows. Gives such a row, or else -1."""
    row = token * SLOTS + slot
    return tl.where(load_entries(experts, row, 0) < 0, row, -1)


@kernelopt.jit
def audit_choices(positions, experts, token, slot, STEP: tl.constexpr, SLOTS: tl.constexpr):
    """Negative where choice `slot`, or each STEP-th after it, names a row that has no expert."""
    owners = tl.zeros_like(slot)
    for first in range(0, SLOTS, STEP):
        row = load_slot(positions, token, first + slot, SLOTS, -1)
        owners |= load_entries(experts, row, tl.where(row < 0, 0, -1))
    return owners


@kernelopt.jit(unproved="error")
def expand(
    x,
    x_sf,
    positions,
    experts,
    out,
    out_sf,
    PIECES: tl.constexpr,
    WIDTH: tl.constexpr,
    SCALES: tl.constexpr,
    TILE: tl.constexpr,
    SLOTS: tl.constexpr,
    GROUP: tl.constexpr,
):
    """A token is PIECES pieces of WIDTH, and a block takes TILE of them, whoever's they are.

    A load would queue behind the stores, so all loads come first, and checks last.
    """
    tl.require(positions.shape[1] == SLOTS and x.shape[1] <= PIECES * WIDTH, "the tile fits")
    # So many blocks take a whole number of tokens.
    BLOCKS: tl.constexpr = PIECES // math.gcd(PIECES, TILE)
    start = tl.program_id(0) % BLOCKS * TILE
    base = tl.program_id(0) // BLOCKS * (BLOCKS * TILE // PIECES)
    number = start + tl.arange(0, TILE)[:, None]
    token, piece = base + number // PIECES, number % PIECES
    column = piece * WIDTH + tl.arange(0, WIDTH)

    values = load_rows(x, token, column)
    # The most tokens that a block touches have so many rows of their own.
    ROWS: tl.constexpr = ((TILE + PIECES - 2) // PIECES + 1) * SLOTS
    owners = load_owners(
        experts, (base + start // PIECES) * SLOTS, ROWS, 32 if ROWS <= 32 else TILE
    )
    verdicts = audit_choices(positions, experts, token, piece, PIECES, SLOTS)
    if x_sf is not None:
        tl.require(x_sf.shape[1] == SCALES and SCALES <= PIECES, "each scale has a piece")
        deal_scales(x_sf, out_sf, positions, token, piece, PIECES, SCALES, SLOTS)
    scatter(out, column, values, FOR_ROWS, positions, token, SLOTS, GROUP)

    if tl.min(owners) < 0:
        for slot in range(SLOTS):
            row = find_padding(experts, token, slot, SLOTS)
            store_rows(out, row, column, 0, FOR_ROWS)
            if x_sf is not None:
                store_rows(out_sf, row, piece, 0, FOR_SCALES)
    tl.device_assert(verdicts >= 0, "each position is a row that has an expert")


@kernelopt.jit
def store_box(rows, row, line, values):
    if row >= 0 and row < rows.shape[0]:
        rows.store((row, line, 0), values, eviction_policy="evict_first", unordered=True)


@kernelopt.jit(unproved="error")
def expand_in_bulk(
    x,
    x_sf,
    positions,
    experts,
    out,
    out_sf,
    CHUNKS: tl.constexpr,
    LINES: tl.constexpr,
    SCALES: tl.constexpr,
    SLOTS: tl.constexpr,
    GROUP: tl.constexpr,
):
    """For long rows, which `out` has as lines of 128 bytes. A block takes LINES of one token.

    They wait in shared memory while TMA writes them. Far more is then under way than
    registers would hold, and memory turns less often between reading and writing.
    """
    LINE: tl.constexpr = 128 // x.dtype.element_ty.itemsize
    tl.require(positions.shape[1] == SLOTS and out.shape[0] < 2**31 - 2**20, "the tile fits")
    token, chunk = tl.program_id(0) // CHUNKS, tl.program_id(0) % CHUNKS
    rows = tl.make_tensor_descriptor(out, block_shape=(1, LINES, LINE))
    column = chunk * SCALES + tl.arange(0, SCALES)

    values = load_rows(x, token, chunk * (LINES * LINE) + tl.arange(0, LINES * LINE))
    values = values.reshape(rows.block_shape)
    owners = load_owners(experts, token * SLOTS, SLOTS, 32)
    verdicts = audit_choices(positions, experts, token, tl.arange(0, 32), 32, SLOTS)
    scales = None if x_sf is None else load_rows(x_sf, token, column)
    for slot in range(SLOTS):
        store_box(rows, load_slot(positions, token, slot, SLOTS, -1), chunk * LINES, values)
    if x_sf is not None:
        scatter(out_sf, column, scales, FOR_SCALES, positions, token, SLOTS, GROUP)

    if tl.min(owners) < 0:
        zeros = tl.zeros_like(values)
        for slot in range(SLOTS):
            row = find_padding(experts, token, slot, SLOTS)
            store_box(rows, row, chunk * LINES, zeros)
            if x_sf is not None:
                store_rows(out_sf, row, column, 0, FOR_SCALES)
    tl.device_assert(verdicts >= 0, "each position is a row that has an expert")


@kernelopt.jit(unproved="error")
def copy(x, out, ROWS: tl.constexpr, COLUMNS: tl.constexpr, CHUNKS: tl.constexpr):
    """Between any strides."""
    row = tl.program_id(0) // CHUNKS * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.program_id(0) % CHUNKS * COLUMNS + tl.arange(0, COLUMNS)
    store_rows(out, row, column, load_rows(x, row, column))


@kernelopt.jit(unproved="error")
def reduce(
    x,
    x_sf,
    weights,
    positions,
    sf,
    out,
    chunks,
    TOKENS: tl.constexpr,
    COLUMNS: tl.constexpr,
    SLOTS: tl.constexpr,
    GROUP: tl.constexpr,
):
    """A block takes one chunk of the columns of a few tokens."""
    tl.require(chunks > 0 and positions.shape[1] == SLOTS, "the grid and the choices fit the tile")
    if weights is not None:
        tl.require(weights.shape[1] == SLOTS, "each choice has a weight")
    token = tl.program_id(0) // chunks * TOKENS + tl.arange(0, TOKENS)[:, None]
    column = tl.program_id(0) % chunks * COLUMNS + tl.arange(0, COLUMNS)[None, :]

    total = tl.zeros((TOKENS, COLUMNS), tl.float32)
    highest = tl.full((TOKENS, 1), -1, tl.int32)
    for first in range(0, SLOTS, GROUP):
        chosen = [load_slot(positions, token, first + k, SLOTS, -1) for k in range(GROUP)]
        scales = [
            1.0 if weights is None else load_slot(weights, token, first + k, SLOTS, 0.0)
            for k in range(GROUP)
        ]
        if x_sf is not None:
            scales = [scales[k] * load_entries(x_sf, chosen[k], 0.0) for k in range(GROUP)]
        values = [load_rows(x, row, column) for row in chosen]
        for k in tl.static_range(GROUP):
            # Adding 0 * -0 leaves any total as it is, even the sign of a zero.
            scale = tl.where(chosen[k] >= 0, scales[k], -0.0)
            total = tl.fma(values[k].to(tl.float32), scale, total)
            highest = tl.maximum(highest, chosen[k])

    if sf is not None:
        tl.require(sf.shape[0] == 1, "sf is one number")
        total *= tl.load(tl.global_ptr(sf, (0,)))
    store_rows(out, token, column, total)
    tl.device_assert(highest < x.shape[0], "each position is a row of x")
