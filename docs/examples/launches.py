"""A launch of each example on generated data, with the results that NumPy expects."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).resolve().parent
DEFAULT_TOOLS = FOLDER.parents[1] / "build" / "bin"

Array = np.ndarray[Any, Any]


class MismatchError(Exception):
    """A launch failed, or left other values than were expected."""


@dataclass
class Launch:
    file: str
    kernel: str
    grid: tuple[int, ...]
    arguments: list[Array | int]
    #: What each written argument must hold afterwards, by its position.
    expected: dict[int, Array]

    def check(self, tools: Path, device: str, wrapper: Sequence[str] = ()) -> None:
        """Launches with kernel-run, which `wrapper` may precede, and compares the results."""
        with tempfile.TemporaryDirectory() as scratch:
            paths = [Path(scratch, f"{n}.npy") for n in range(len(self.arguments))]
            command = [*wrapper, str(tools / "kernel-run"), str(FOLDER / self.file)]
            command += [f"--kernel={self.kernel}", f"--device={device}"]
            command += [f"--grid={','.join(map(str, self.grid))}"]
            command += [*(f"--out={n}={paths[n]}" for n in self.expected), "--"]
            for path, argument in zip(paths, self.arguments, strict=True):
                if isinstance(argument, np.ndarray):
                    np.save(path, argument)
                command.append(str(path if isinstance(argument, np.ndarray) else argument))

            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise MismatchError(done.stdout + done.stderr)
            for n, expected in self.expected.items():
                if not np.array_equal(np.load(paths[n]), expected):
                    raise MismatchError(f"argument {n} of {self.kernel} is wrong")


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def poisoned(like: Array) -> Array:
    """An output before its launch: an element that is not written will not match."""
    return np.full(like.shape, 0x7B7B, like.dtype)


def masked_copy(length: int = 10_001) -> Launch:
    source = np.random.default_rng(0).standard_normal(length, np.float32)
    # The destination is longer, to show that the last vector stops where it should.
    destination = poisoned(np.empty(length + 5, np.float32))
    expected = np.concatenate([source, destination[length:]])
    grid = (ceil_div(length, 1024),)
    return Launch("masked-copy.mlir", "masked_copy", grid, [source, destination], {1: expected})


def pad_ids(count: int = 300, length: int = 384) -> Launch:
    ids = np.random.default_rng(0).integers(0, 256, count, np.int32)
    padded = np.pad(ids, (0, length - count), constant_values=-1)
    grid = (ceil_div(length, 128),)
    return Launch("select-fixed.mlir", "pad_ids", grid, [ids, poisoned(padded)], {1: padded})


def radix_histogram(rows: int = 4, length: int = 50_001, shift: int = 24) -> Launch:
    keys = np.random.default_rng(0).integers(-(2**31), 2**31, (rows, length), np.int32)
    counts = np.array([np.bincount(row >> shift & 255, minlength=256) for row in keys], np.int32)
    starts = counts.cumsum(axis=1, dtype=np.int32) - counts
    arguments: list[Array | int] = [keys, shift, poisoned(counts), poisoned(starts)]
    expected = {2: counts, 3: starts}
    return Launch("radix-histogram.mlir", "radix_histogram", (rows,), arguments, expected)


def transpose(rows: int = 131, columns: int = 77) -> Launch:
    matrix = np.random.default_rng(0).standard_normal((rows, columns), np.float32)
    kernel = "transpose_aligned" if rows % 4 == columns % 4 == 0 else "transpose"
    grid = (ceil_div(rows, 128), ceil_div(columns, 128))
    return Launch("transpose.mlir", kernel, grid, [matrix, poisoned(matrix.T)], {1: matrix.T})


def route(choices: Array, expert_count: int, alignment: int) -> tuple[Array, Array]:
    """The row of each choice, and the expert of each row, with each group of rows padded."""
    positions = np.full(choices.shape, -1, np.int32)
    experts: list[int] = []
    for expert in range(expert_count):
        count = int(np.count_nonzero(choices == expert))
        positions[choices == expert] = len(experts) + np.arange(count)
        experts += [expert] * count + [-1] * (-count % alignment)
    return positions, np.array(experts, np.int32)


def moe_expand(tokens: int = 37, top: int = 3, hidden: int = 1096) -> Launch:
    random = np.random.default_rng(0)
    x = random.integers(0, 2**16, (tokens, hidden), np.uint16)  # The bits of bf16.
    positions, experts = route(random.integers(-1, 6, (tokens, top)), expert_count=6, alignment=16)
    out = np.zeros((len(experts), hidden), np.uint16)
    out[positions[positions >= 0]] = x[np.nonzero(positions >= 0)[0]]
    grid = (max(tokens, ceil_div(len(experts), 8)), ceil_div(hidden, 4096))
    arguments: list[Array | int] = [x, positions, experts, poisoned(out)]
    return Launch("moe-expand.mlir", "moe_expand", grid, arguments, {3: out})


def one_of_each() -> list[Launch]:
    """Every kernel that compiles, at sizes that are not multiples of its tile."""
    return [
        masked_copy(),
        pad_ids(),
        radix_histogram(),
        transpose(),
        transpose(132, 76),
        moe_expand(),
    ]
