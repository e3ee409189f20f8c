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
    return tl.load(tl.global_ptr(vector, (row,)), (row >= 0) & (row < vector.shape[0]), other)


@kernelopt.jit
def load_rows(x, row, column):
    """Zeros for a row that `x` does not have, such as -1."""
    inside = (row >= 0) & (row < x.shape[0]) & (column < x.shape[1])
    return tl.load(tl.global_ptr(x, (row, column)), inside)


@kernelopt.jit
def store_rows(out, row, column, values, CACHE: tl.constexpr = PLAIN):
    """Skips a row that `out` does not have. None is named twice, so the order is free."""
    inside = (row >= 0) & (row < out.shape[0]) & (column < out.shape[1])
    target = tl.global_ptr(out, (row, column))
    tl.store(
        target, values, inside, cache_modifier=CACHE[0], eviction_policy=CACHE[1], unordered=True
    )


@kernelopt.jit
def scatter(parts, positions, experts, token, SLOTS: tl.constexpr, GROUP: tl.constexpr):
    """Stores each token in its rows. Token t also clears any padding among the t-th SLOTS rows.

    Each of `parts` is a result, its columns, their values and how to cache them.
    """
    for first in range(0, SLOTS, GROUP):
        chosen = [load_slot(positions, token, first + k, SLOTS, -1) for k in range(GROUP)]
        own = [token * SLOTS + first + k for k in range(GROUP)]
        owners = [load_entries(experts, row, 0) for row in own]
        for part in parts:
            for row in chosen:
                store_rows(part[0], row, *part[1:])
            for k in tl.static_range(GROUP):
                store_rows(part[0], tl.where(owners[k] < 0, own[k], -1), part[1], 0, part[3])


@kernelopt.jit
def check_choices(positions, experts, token, slot, STEP: tl.constexpr, SLOTS: tl.constexpr):
    """Checks choice `slot`, and each STEP-th after it. It comes last, so that no copy waits."""
    is_valid = slot >= 0
    for first in range(0, SLOTS, STEP):
        row = load_slot(positions, token, first + slot, SLOTS, -1)
        is_valid &= (row < 0) | (load_entries(experts, row, -1) >= 0)
    tl.device_assert(is_valid, "each position is a row that has an expert")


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
    TILE: tl.constexpr,
    SLOTS: tl.constexpr,
    GROUP: tl.constexpr,
):
    """A token is PIECES pieces of WIDTH, and a block takes TILE of them, whoever's they are."""
    tl.require(positions.shape[1] == SLOTS and x.shape[1] <= PIECES * WIDTH, "the tile fits")
    # So many blocks take a whole number of tokens.
    BLOCKS: tl.constexpr = PIECES // math.gcd(PIECES, TILE)
    number = tl.program_id(0) % BLOCKS * TILE + tl.arange(0, TILE)[:, None]
    token = tl.program_id(0) // BLOCKS * (BLOCKS * TILE // PIECES) + number // PIECES
    piece = number % PIECES

    column = piece * WIDTH + tl.arange(0, WIDTH)
    parts = [(out, column, load_rows(x, token, column), FOR_ROWS)]
    if x_sf is not None:
        tl.require(x_sf.shape[1] <= PIECES, "each scale has a piece")
        parts += [(out_sf, piece, load_rows(x_sf, token, piece), FOR_SCALES)]
    scatter(parts, positions, experts, token, SLOTS, GROUP)
    check_choices(positions, experts, token, piece, PIECES, SLOTS)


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

    They wait in shared memory while the copy engine writes them. Far more is then under way than
    registers would hold, and memory turns less often between reading and writing.
    """
    LINE: tl.constexpr = 128 // x.dtype.element_ty.itemsize
    tl.require(positions.shape[1] == SLOTS and out.shape[0] < 2**31 - 2**20, "the tile fits")
    token, chunk = tl.program_id(0) // CHUNKS, tl.program_id(0) % CHUNKS
    rows = tl.make_tensor_descriptor(out, block_shape=(1, LINES, LINE))
    values = load_rows(x, token, chunk * (LINES * LINE) + tl.arange(0, LINES * LINE))
    values = values.reshape(rows.block_shape)
    if x_sf is not None:
        column = chunk * SCALES + tl.arange(0, SCALES)
        scales = (out_sf, column, load_rows(x_sf, token, column), FOR_SCALES)
        scatter([scales], positions, experts, token, SLOTS, GROUP)

    for slot in range(SLOTS):
        store_box(rows, load_slot(positions, token, slot, SLOTS, -1), chunk * LINES, values)
    slots = tl.arange(0, 32)
    for first in range(0, SLOTS, 32):
        own = tl.where(first + slots < SLOTS, token * SLOTS + first + slots, -1)
        if tl.min(load_entries(experts, own, 0)) < 0:
            for row in range(token * SLOTS + first, token * SLOTS + min(first + 32, SLOTS)):
                store_box(rows, row if load_entries(experts, row, 0) < 0 else -1, chunk * LINES, 0)
    check_choices(positions, experts, token, slots, 32, SLOTS)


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
