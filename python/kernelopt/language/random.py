"""Counter-based random numbers, with the same bits as Triton's.

The generator is Philox (Salmon et al., "Parallel random numbers: as easy as 1, 2,
3", SC 2011), with four counters and two keys.
"""

from __future__ import annotations

from math import tau

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import maximum
from kernelopt.frontend.casts import convert, reinterpret
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import Value, expect_int, tensor, to_tensor
from kernelopt.language import math

_ROUNDS = 10

#: By the width of a counter: the two multipliers, and what each round adds to the keys.
_MULTIPLIERS = {
    32: (0xD2511F53, 0xCD9E8D57),
    64: (0xD2E7470EE14C6C93, 0xCA5A826395121157),
}
_KEY_STEPS = {
    32: (0x9E3779B9, 0xBB67AE85),
    64: (0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B),
}
#: Just below 2^(1 - width), so that no product rounds up to 1.
_UNIT_SCALES = {32: (1 - 2.0**-24) * 2.0**-31, 64: (1 - 2.0**-23) * 2.0**-63}


def _get_width(value: tensor, what: str) -> int:
    if not value.dtype.is_int() or value.dtype.int_bitwidth < 32:
        raise SourceError(f"{what} must be 32- or 64-bit integers, not {value}")
    return value.dtype.int_bitwidth


def philox_impl(
    c0: tensor,
    c1: tensor,
    c2: tensor,
    c3: tensor,
    k0: tensor,
    k1: tensor,
    n_rounds: int = _ROUNDS,
) -> tuple[tensor, ...]:
    """Encrypts four unsigned counters with two keys."""
    width = _get_width(c0, "the counters")
    m0, m1 = _MULTIPLIERS[width]
    step0, step1 = _KEY_STEPS[width]
    for _ in range(expect_int(n_rounds, "n_rounds")):
        c0, c1, c2, c3 = (
            math.umulhi(c2, m1) ^ c1 ^ k0,
            c2 * m1,
            math.umulhi(c0, m0) ^ c3 ^ k1,
            c0 * m0,
        )
        k0, k1 = k0 + step0, k1 + step1
    return tuple(tiles.broadcast(c0, c1, c2, c3))


def philox(
    seed: Value, c0: Value, c1: Value, c2: Value, c3: Value, n_rounds: int = _ROUNDS
) -> tuple[tensor, ...]:
    """Four random words from a seed of up to 64 bits and four counters."""
    if not to_tensor(seed).dtype.is_int():
        raise SourceError(f"the seed must be an integer, not {seed!r}")
    key = convert(seed, dtypes.uint64)
    width = _get_width(to_tensor(c0), "the counters")
    word = dtypes.UNSIGNED[width]
    low, high = convert(key, word), convert(key >> 32 if width == 32 else 0, word)
    w0, w1, w2, w3 = (convert(counter, word) for counter in (c0, c1, c2, c3))
    return philox_impl(w0, w1, w2, w3, low, high, n_rounds)


def randint4x(seed: Value, offset: Value, n_rounds: int = _ROUNDS) -> tuple[tensor, ...]:
    """Four random uint32 values for each offset."""
    counter = to_tensor(offset)
    high = counter >> 32 if counter.dtype.primitive_bitwidth > 32 else 0
    return philox(seed, convert(counter, dtypes.uint32), high, 0, 0, n_rounds)


def randint(seed: Value, offset: Value, n_rounds: int = _ROUNDS) -> tensor:
    """A random uint32 for each offset."""
    return randint4x(seed, offset, n_rounds)[0]


def uint_to_uniform_float(x: tensor) -> tensor:
    """Maps random bits to a float32 in [0, 1)."""
    width = _get_width(to_tensor(x), "random bits")
    signed = reinterpret(x, dtypes.SIGNED[width])
    return (signed ^ (signed >> (width - 1))) * _UNIT_SCALES[width]


def rand(seed: Value, offset: Value, n_rounds: int = _ROUNDS) -> tensor:
    """A float32 that is uniform in [0, 1) for each offset."""
    return uint_to_uniform_float(randint(seed, offset, n_rounds))


def rand4x(seed: Value, offsets: Value, n_rounds: int = _ROUNDS) -> tuple[tensor, ...]:
    return tuple(map(uint_to_uniform_float, randint4x(seed, offsets, n_rounds)))


def pair_uniform_to_normal(u1: tensor, u2: tensor) -> tuple[tensor, tensor]:
    """Two normal values from two uniform ones, by the Box-Muller transform."""
    radius = math.sqrt(math.log(maximum(u1, 1e-7)) * -2.0)
    angle = u2 * tau
    return radius * math.cos(angle), radius * math.sin(angle)


def randn(seed: Value, offset: Value, n_rounds: int = _ROUNDS) -> tensor:
    """A standard normal float32 for each offset."""
    return pair_uniform_to_normal(*rand4x(seed, offset, n_rounds)[:2])[0]


def randn4x(seed: Value, offset: Value, n_rounds: int = _ROUNDS) -> tuple[tensor, ...]:
    u1, u2, u3, u4 = rand4x(seed, offset, n_rounds)
    return (*pair_uniform_to_normal(u1, u2), *pair_uniform_to_normal(u3, u4))
