"""Every cast rounds once, to nearest even, and saturates where the dialect says so."""

import math

import numpy as np
import pytest

from support.elements import (
    DTYPES,
    EIGHT_BIT_FLOATS,
    FLOATS,
    INTEGERS,
    apply,
    assert_same,
    decode,
    encode,
    get_magnitudes,
)

SPECIAL = [0.0, np.inf, np.nan, 1e-300, 1e-42, 1e-7, 0.5, 1.5, 2.5, 1e5, 3.4e38, 1e300]


@pytest.fixture(params=["sm_90a", "sm_80"])
def target(request, tools):
    """sm_80 has no instructions for 8-bit floats. Later GPUs run its PTX too."""
    return [f"--arch={request.param}"]


def get_bits(element):
    return np.dtype(DTYPES[element]).itemsize * 8


def with_negatives(numbers):
    return np.concatenate([numbers, np.negative(numbers)])


@pytest.mark.parametrize("narrow", EIGHT_BIT_FLOATS)
def test_all_256_codes_widen_exactly(tools, target, narrow):
    codes, wides = np.arange(256, dtype=np.uint8), ["f16", "bf16", "f32", "f64"]
    outputs = [(wide, f"arith.extf %a : {{{narrow}}} to {{{wide}}}") for wide in wides]
    for wide, got in zip(wides, apply(tools, [(narrow, codes)], outputs, target), strict=True):
        assert_same(got, encode(decode(codes, narrow), wide), wide, wide)


@pytest.mark.parametrize("wide", ["f16", "bf16", "f32", "f64"])
def test_narrowing_to_8_bits_at_and_beside_every_tie(tools, target, wide):
    tables = [get_magnitudes(narrow) for narrow in EIGHT_BIT_FLOATS]
    ties = np.concatenate([(table[:-1] + table[1:]) / 2 for table in tables])
    bits = encode(with_negatives(ties), wide).view(f"u{get_bits(wide) // 8}")
    near = np.concatenate([bits - 1, bits, bits + 1]).view(DTYPES[wide])
    source = np.concatenate([near, encode(with_negatives([*SPECIAL, 464, 480, 61440]), wide)])
    outputs = [
        (narrow, f"arith.truncf %a : {{{wide}}} to {{{narrow}}}") for narrow in EIGHT_BIT_FLOATS
    ]
    results = apply(tools, [(wide, source)], outputs, target)
    for narrow, got in zip(EIGHT_BIT_FLOATS, results, strict=True):
        assert_same(got, encode(decode(source, wide), narrow), narrow, narrow)


@pytest.mark.parametrize("source", ["f16", "bf16", "f32", "f64"])
def test_between_wider_floats(tools, target, source):
    # Just past a tie, by less than a narrower intermediate type could hold.
    ties = [1 + 2.0**-bits + nudge for bits in (8, 11, 24) for nudge in (0, 2.0**-23, 2.0**-40)]
    array = encode(with_negatives([*SPECIAL, *ties, 65519.9, 65520]), source)
    targets = [t for t in ("f16", "bf16", "f32", "f64") if get_bits(t) != get_bits(source)]
    names = {t: "extf" if get_bits(t) > get_bits(source) else "truncf" for t in targets}
    outputs = [(t, f"arith.{names[t]} %a : {{{source}}} to {{{t}}}") for t in targets]
    for t, got in zip(targets, apply(tools, [(source, array)], outputs, target), strict=True):
        assert_same(got, encode(decode(array, source), t), t, t)


@pytest.mark.parametrize("source", FLOATS)
def test_floats_saturate_to_integers_and_nan_gives_zero(tools, source):
    edges = [2.0**bits + nudge for bits in (7, 8, 15, 16, 31, 32, 63, 64) for nudge in (-1, 0)]
    array = encode(with_negatives([*SPECIAL, *edges, 0.99]), source)
    casts = [(name, target) for name in ("fptosi", "fptoui") for target in INTEGERS]
    outputs = [(t, f"arith.{name} %a : {{{source}}} to {{{t}}}") for name, t in casts]
    for (name, target), got in zip(casts, apply(tools, [(source, array)], outputs), strict=True):
        result = got if name == "fptosi" else got.view(f"u{got.itemsize}")
        least, most = np.iinfo(result.dtype).min, np.iinfo(result.dtype).max
        numbers = decode(array, source).tolist()
        wanted = [0 if math.isnan(x) else int(min(max(x, least), most)) for x in numbers]
        assert result.tolist() == wanted, (name, target)


@pytest.mark.parametrize("source", INTEGERS)
def test_integers_to_every_type(tools, source):
    numbers = [0, 1, 17, 19, 127, 257, 259, 2049, 65520, 2**24 + 1, 2**24 + 2**16 + 1, 2**31, 2**52]
    array = with_negatives(np.array(numbers, np.int64)).astype(DTYPES[source])
    unsigned = array.view(f"u{array.itemsize}")
    casts = [(name, t, x) for t in FLOATS for name, x in (("sitofp", array), ("uitofp", unsigned))]
    for t in INTEGERS:
        if get_bits(t) > get_bits(source):
            casts += [("extsi", t, array), ("extui", t, unsigned)]
        elif get_bits(t) < get_bits(source):
            casts.append(("trunci", t, array))
    casts.append(("trunci", "i1", array & 1))
    outputs = [(t, f"arith.{name} %a : {{{source}}} to {{{t}}}") for name, t, _ in casts]
    for (name, t, x), got in zip(casts, apply(tools, [(source, array)], outputs), strict=True):
        assert_same(got, encode(x, t), t, (name, t))


def test_booleans_widen_with_and_without_their_sign(tools):
    casts = [("extui", "i32"), ("extsi", "i8"), ("uitofp", "f32"), ("sitofp", "f16")]
    outputs = [(t, f"arith.{name} %a : {{i1}} to {{{t}}}") for name, t in casts]
    results = apply(tools, [("i1", np.array([False, True]))], outputs)
    assert [got.tolist() for got in results] == [[0, 1], [0, -1], [0, 1], [0, -1]]


@pytest.mark.parametrize("element", FLOATS)
def test_a_bit_cast_keeps_every_bit(tools, element):
    integer = f"i{get_bits(element)}"
    bits = np.frombuffer(b"\xff" * 8 + np.random.RandomState(0).bytes(504), DTYPES[integer])
    outputs = [
        (element, f"arith.bitcast %a : {{{integer}}} to {{{element}}}"),
        (integer, f"arith.bitcast %r0 : {{{element}}} to {{{integer}}}"),
    ]
    for got in apply(tools, [(integer, bits)], outputs):
        assert got.tobytes() == bits.tobytes()


def test_folded_casts_saturate_as_the_device_does(tools):
    outputs = [
        ("f32", "arith.constant dense<1.0e10> : {f32}"),
        ("i32", "arith.fptosi %r0 : {f32} to {i32}"),
        ("f8E4M3FN", "arith.truncf %r0 : {f32} to {f8E4M3FN}"),
        ("f32", "arith.constant dense<0x7F800000> : {f32}"),
        ("f8E5M2", "arith.truncf %r3 : {f32} to {f8E5M2}"),
        ("i32", "arith.constant dense<1000> : {i32}"),
        ("f8E4M3FN", "arith.sitofp %r5 : {i32} to {f8E4M3FN}"),
    ]
    got = [array[0] for array in apply(tools, [("i32", np.zeros(2, np.int32))], outputs)]
    assert [got[1], got[2], got[4], got[6]] == [2**31 - 1, 0x7E, 0x7B, 0x7E]
