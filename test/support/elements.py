"""The dialect's element types in NumPy, and a kernel that applies many ops to whole tiles.

NumPy has no `bf16` or 8-bit floats, so arrays of those hold their bits.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from support.harness import Tools

Array = NDArray[Any]

INTEGERS = ("i8", "i16", "i32", "i64")
EIGHT_BIT_FLOATS = ("f8E4M3FN", "f8E5M2")
FLOATS = ("f16", "bf16", "f32", "f64", *EIGHT_BIT_FLOATS)
ELEMENTS = ("i1", *INTEGERS, *FLOATS)
DTYPES: dict[str, Any] = {
    "i1": np.bool_,
    **{name: np.dtype(f"int{name[1:]}").type for name in INTEGERS},
    "f16": np.float16,
    "bf16": np.uint16,
    "f32": np.float32,
    "f64": np.float64,
    **dict.fromkeys(EIGHT_BIT_FLOATS, np.uint8),
}


def decode(array: Array, element: str) -> Array:
    """The numbers that an array of floats holds, as `float64`."""
    if element == "bf16":
        array = (array.astype(np.uint32) << 16).view(np.float32)
    elif element == "f8E5M2":
        array = (array.astype(np.uint16) << 8).view(np.float16)
    elif element == "f8E4M3FN":
        exponent, fraction = (array >> 3 & 15).astype(int), (array & 7) / 8
        size = np.where(exponent, 1 + fraction, fraction) * 2.0 ** (np.maximum(exponent, 1) - 7)
        array = np.where(array & 127 == 127, np.nan, np.where(array & 128, -size, size))
    with np.errstate(invalid="ignore"):
        return array.astype(np.float64)


@functools.cache
def get_magnitudes(element: str) -> Array:
    """The finite values from zero up of a type of 8 or 16 bits, indexed by their bits."""
    size = np.dtype(DTYPES[element]).itemsize
    values = decode(
        np.arange(128 * 256 ** (size - 1), dtype=f"u{size}").view(DTYPES[element]), element
    )
    return np.asarray(values[np.isfinite(values)])


def encode(numbers: Any, element: str) -> Array:
    """Rounds once, to nearest even. The 8-bit floats saturate."""
    numbers, dtype = np.asarray(numbers), DTYPES[element]
    if element not in ("bf16", *EIGHT_BIT_FLOATS):
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(numbers.astype(dtype))
    table = get_magnitudes(element)
    if element == "bf16":
        table = np.append(table, 2.0**128)
    size, halfway = np.abs(numbers.astype(np.float64)), (table[:-1] + table[1:]) / 2
    below, above = (np.searchsorted(halfway, size, side) for side in ("left", "right"))
    sign = 1 << 8 * np.dtype(dtype).itemsize - 1
    bits = np.where(below % 2, above, below) + sign * np.signbit(numbers)
    return np.asarray(np.where(np.isnan(numbers), sign - 1, bits).astype(dtype))


def assert_same(got: Array, wanted: Array, element: str, what: object = "") -> None:
    """Compares bits, except that any NaN stands for any other."""
    if element in FLOATS:
        got, wanted = decode(got, element), decode(wanted, element)
        np.testing.assert_array_equal(
            np.signbit(got[got == 0]), np.signbit(wanted[got == 0]), str(what)
        )
    np.testing.assert_array_equal(got, wanted, str(what))


def spell_map(size: int, inputs: Sequence[str], outputs: Sequence[tuple[str, str]]) -> str:
    """A kernel that loads `%a`, `%b` and so on, and stores the result of each op.

    An output is an element type and the text of an op, in which `{f32}` stands for a tile of `f32`.
    """
    tiles = {element: f"tensor<{size}x{element}>" for element in ELEMENTS}
    values = [("abc"[n], element, "") for n, element in enumerate(inputs)]
    values += [(f"r{n}", element, op) for n, (element, op) in enumerate(outputs)]
    arguments, lines = [], [f"%lane = kernel.iota : {tiles['i32']}"]
    for name, element, op in values:
        buffer = f"memref<{size}x{element}>"
        pointers = f"tensor<{size}x!kernel.ptr<{element}, global>>"
        arguments.append(f"%{name}_buffer: {buffer} {{kernel.align = 16}}")
        lines.append(
            f"%{name}_at = kernel.global_ptr %{name}_buffer[%lane] : {buffer}[{tiles['i32']}]"
        )
        if op:
            lines.append(f"%{name} = {op.format_map(tiles)}")
            lines.append(f"kernel.store %{name}_at, %{name} : {pointers}")
        else:
            lines.append(f"%{name} = kernel.load %{name}_at : {pointers}")
    warps = min(max(size // 64, 1), 32)
    head = f"kernel.func @map({', '.join(arguments)}) attributes {{num_warps = {warps}}} {{"
    return "\n  ".join([head, *lines, "kernel.return"]) + "\n}\n"


def apply(
    tools: Tools,
    inputs: Sequence[tuple[str, Array]],
    outputs: Sequence[tuple[str, str]],
    flags: Sequence[str] = (),
) -> list[Array]:
    """Runs the kernel of `spell_map` on arrays of any one length."""
    length = len(inputs[0][1])
    size = 1 << (length - 1).bit_length()
    source = spell_map(size, [element for element, _ in inputs], outputs)
    arrays = [np.resize(array, size) for _, array in inputs]
    arrays += [np.zeros(size, DTYPES[element]) for element, _ in outputs]
    return [array[:length] for array in tools.run(source, *arrays, flags=flags)[len(inputs) :]]
