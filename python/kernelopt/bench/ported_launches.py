"""How each ported kernel is launched."""

from typing import NamedTuple

from kernelopt import cdiv, next_power_of_2

#: Rows and columns. Odd sizes also leave the rows unaligned.
SIZES = {"aligned": (8192, 4096), "odd": (8191, 4001)}


class Array(NamedTuple):
    """An input of normal floats or of integers in `bounds`, or else an output."""

    shape: tuple[int, ...]
    dtype: str
    bounds: tuple[int, int] | None = None
    is_output: bool = False
    #: Whether the kernel adds to this output, which must then begin as zeros.
    is_added_to: bool = False


class Launch(NamedTuple):
    grid: tuple[int, ...]
    arguments: tuple[Array | int | float, ...]
    num_warps: int = 4


def _output(dtype: str, *shape: int) -> Array:
    return Array(shape, dtype, is_output=True)


def describe_launches(rows: int, columns: int) -> dict[str, Launch]:
    """A launch of each kernel over about `rows` by `columns` elements."""
    n, width = rows * columns, next_power_of_2(columns)
    halves, singles = Array((rows, columns), "float16"), Array((rows, columns), "float32")
    half_out, single_out = _output("float16", rows, columns), _output("float32", rows, columns)
    vector, ids = Array((columns,), "float16"), Array((rows,), "int32", (0, rows))
    sums = single_out._replace(is_added_to=True)
    chunks = cdiv(columns, 1024)

    heads, half = cdiv(columns, 128), 64 if columns % 16 == 0 else 63
    angles = Array((rows, half), "float32")
    rotated = (rows, heads, 2 * half)
    rope = (Array(rotated, "float16"), angles, angles, ids, _output("float16", *rotated))
    labels = Array((rows,), "int64", (-columns // 8, columns))
    quantized = (_output("uint8", rows, columns), _output("float32", cdiv(n, 128)))
    bands, shares = cdiv(rows, 128), cdiv(rows, 16)
    gradients = (half_out, _output("float32", shares, columns))

    return {
        "add": Launch((cdiv(n, 1024),), (singles, singles, single_out, n, 1024)),
        "swiglu": Launch(
            (chunks, rows), (Array((rows, 2 * columns), "float16"), half_out, columns, 1024)
        ),
        "dropout": Launch((cdiv(n, 1024),), (singles, single_out, n, 0.25, 1234, 1024)),
        "rms_norm": Launch((rows,), (halves, vector, half_out, columns, columns, 1e-5, width), 8),
        "rms_norm_backward": Launch(
            (shares,), (halves, vector, halves, *gradients, columns, rows, columns, 16, width), 8
        ),
        "layer_norm": Launch(
            (rows,), (halves, vector, vector, half_out, columns, columns, 1e-5, 1024)
        ),
        "softmax": Launch((rows,), (singles, single_out, columns, columns, width), 8),
        "cross_entropy": Launch(
            (rows,), (halves, labels, _output("float32", rows), columns, columns, 2048)
        ),
        "rope": Launch((rows,), (*rope, heads, half, next_power_of_2(heads), 64)),
        "gather_rows": Launch((rows, chunks), (halves, ids, half_out, columns, 1024)),
        "scatter_add": Launch((rows, chunks), (singles, ids, sums, columns, 1024)),
        "transpose": Launch(
            (cdiv(columns, 64), cdiv(rows, 64)),
            (halves, _output("float16", columns, rows), rows, columns, 64),
        ),
        "quantize": Launch((cdiv(n, 128 * 16),), (halves, *quantized, n, 128, 16)),
        "cumulative_sum": Launch((rows,), (singles, single_out, columns, 1024)),
        "argmax": Launch((rows,), (singles, _output("int32", rows), columns, width), 8),
        "column_sums": Launch(
            (cdiv(columns, 128), bands),
            (halves, _output("float32", bands, columns), rows, columns, 8, 128),
        ),
    }
