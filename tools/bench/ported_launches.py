"""How each ported kernel is launched, and how its source is loaded for either compiler."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

#: Rows and columns. Odd sizes also leave the rows unaligned.
SIZES = {"aligned": (8192, 4096), "odd": (8191, 4001)}
_KERNELS = Path(__file__).with_name("ported_kernels.py")


class Array(NamedTuple):
    """Normal floats; or integers in `bounds`; or zeros, if it is an output."""

    shape: tuple[int, ...]
    dtype: str
    bounds: tuple[int, int] | None = None
    is_output: bool = False


class Launch(NamedTuple):
    grid: tuple[int, ...]
    arguments: tuple[Array | int | float, ...]
    num_warps: int = 4


def load_kernels(compiler: str, folder: Path, file: Path = _KERNELS) -> ModuleType:
    """A module with its imports changed to `compiler`, from a copy in `folder`."""
    source = file.read_text().replace("kernelopt", compiler)
    path = folder / f"{file.stem}_for_{compiler}.py"
    path.write_text(
        source.replace(
            "from triton import TensorDescriptor,",
            "from triton.tools.tensor_descriptor import TensorDescriptor\nfrom triton import",
        )
    )
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _cdiv(count: int, size: int) -> int:
    return -(-count // size)


def _round_up(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _output(dtype: str, *shape: int) -> Array:
    return Array(shape, dtype, is_output=True)


def describe_launches(rows: int, columns: int) -> dict[str, Launch]:
    """A launch of each kernel over about `rows` by `columns` elements."""
    n, width = rows * columns, _round_up(columns)
    halves, singles = Array((rows, columns), "float16"), Array((rows, columns), "float32")
    half_out, single_out = _output("float16", rows, columns), _output("float32", rows, columns)
    vector, ids = Array((columns,), "float16"), Array((rows,), "int32", (0, rows))
    chunks = _cdiv(columns, 1024)

    heads, half = _cdiv(columns, 128), 64 if columns % 16 == 0 else 63
    angles = Array((rows, half), "float32")
    rotated = (rows, heads, 2 * half)
    rope = (Array(rotated, "float16"), angles, angles, ids, _output("float16", *rotated))
    labels = Array((rows,), "int64", (-columns // 8, columns))
    quantized = (_output("uint8", rows, columns), _output("float32", _cdiv(n, 128)))
    bands, shares = _cdiv(rows, 128), _cdiv(rows, 16)
    gradients = (half_out, _output("float32", shares, columns))

    return {
        "add": Launch((_cdiv(n, 1024),), (singles, singles, single_out, n, 1024)),
        "swiglu": Launch(
            (chunks, rows), (Array((rows, 2 * columns), "float16"), half_out, columns, 1024)
        ),
        "dropout": Launch((_cdiv(n, 1024),), (singles, single_out, n, 0.25, 1234, 1024)),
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
        "rope": Launch((rows,), (*rope, heads, half, _round_up(heads), 64)),
        "gather_rows": Launch((rows, chunks), (halves, ids, half_out, columns, 1024)),
        "scatter_add": Launch((rows, chunks), (singles, ids, single_out, columns, 1024)),
        "transpose": Launch(
            (_cdiv(columns, 64), _cdiv(rows, 64)),
            (halves, _output("float16", columns, rows), rows, columns, 64),
        ),
        "quantize": Launch((_cdiv(n, 128 * 16),), (halves, *quantized, n, 128, 16)),
        "cumulative_sum": Launch((rows,), (singles, single_out, columns, 1024)),
        "argmax": Launch((rows,), (singles, _output("int32", rows), columns, width), 8),
        "column_sums": Launch(
            (_cdiv(columns, 128), bands),
            (halves, _output("float32", bands, columns), rows, columns, 8, 128),
        ),
    }
