"""Times the examples that only move memory, beside a device-to-device copy.

Each figure is the median over replays of a CUDA graph, and counts the bytes that must be read and
written. Every input is several times the size of the L2 cache, and a graph alternates between two
sets of tensors. Outputs are poisoned before the replays, and compared bit for bit afterwards.
"""

import argparse
import functools
import itertools
import json
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch

import kernelopt
from kernelopt.bench.timing import time_replays

ROOT = Path(__file__).resolve().parents[2]
LAUNCHES_IN_GRAPH = 10
REPLAYS = 15


@dataclass
class Problem:
    name: str
    #: The kernel's arguments. The last is its output.
    tensors: list[torch.Tensor]
    expected: torch.Tensor
    #: The grid for a size of tile.
    grid: Callable[[int], tuple[int, ...]]


@dataclass
class Example:
    file: str
    kernel: str
    #: The extent that is varied, as the file has it, and the others that --sweep tries.
    tile: int
    other_tiles: tuple[int, ...]
    make_problem: Callable[[], Problem]


@dataclass
class Row:
    name: str
    variant: str
    microseconds: float
    terabytes_per_second: float
    correct: bool


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def make_copy(length: int) -> Problem:
    source = torch.randn(length)
    tensors = [source, torch.empty_like(source)]
    return Problem(str(length), tensors, source, lambda tile: (ceil_div(length, tile),))


def make_transpose(rows: int, columns: int) -> Problem:
    matrix = torch.randn(rows, columns)
    return Problem(
        f"{rows}x{columns}",
        [matrix, torch.empty(columns, rows)],
        matrix.T,
        lambda tile: (ceil_div(rows, tile), ceil_div(columns, tile)),
    )


def make_expand(tokens: int, hidden: int, experts: int, top: int = 8) -> Problem:
    """Each token picks `top` experts at random, and each expert's rows are padded to 128."""
    choices = torch.rand(tokens, experts).topk(top).indices.cpu().numpy()
    positions = np.empty(choices.shape, np.int32)
    row_experts: list[int] = []
    for expert in range(experts):
        count = int(np.count_nonzero(choices == expert))
        positions[choices == expert] = len(row_experts) + np.arange(count)
        row_experts += [expert] * count + [-1] * (-count % 128)

    x = torch.randn(tokens, hidden, dtype=torch.bfloat16)
    routing = [torch.tensor(positions), torch.tensor(row_experts, dtype=torch.int32)]
    expected = torch.zeros(len(row_experts), hidden, dtype=x.dtype)
    expected[routing[0].long()] = x[:, None]
    blocks = max(tokens, ceil_div(len(row_experts), 8))
    return Problem(
        f"{tokens}x{top}x{hidden}",
        [x, *routing, torch.empty_like(expected)],
        expected,
        lambda tile: (blocks, ceil_div(hidden, tile)),
    )


def get_examples(shrink: int) -> list[Example]:
    """Each side of each input is divided by `shrink`."""
    rows, columns = 8192 // shrink, 16384 // shrink
    copy = functools.partial(make_copy, rows * columns + 1)
    expand = functools.partial(make_expand, columns, 7168 // shrink, max(8, 256 // shrink))
    even = functools.partial(make_transpose, rows, columns)
    odd = functools.partial(make_transpose, rows - 1, columns + 1)
    return [
        Example("masked-copy.mlir", "masked_copy", 1024, (512, 2048, 4096), copy),
        Example("moe-expand.mlir", "moe_expand", 4096, (512, 1024, 2048), expand),
        Example("transpose.mlir", "transpose_aligned", 128, (32, 64), even),
        Example("transpose.mlir", "transpose", 128, (32, 64), even),
        Example("transpose.mlir", "transpose", 128, (32, 64), odd),
    ]


def get_variants(example: Example, options: argparse.Namespace) -> Iterator[tuple[str, int, str]]:
    """A name, a tile and the source for it. The first is the example as it is written."""
    source = (ROOT / "docs" / "examples" / example.file).read_text()
    yield "as written", example.tile, source
    if not (options.sweep or options.tiles or options.warps):
        return
    tiles = options.tiles or sorted((example.tile, *example.other_tiles))
    for tile, warps in itertools.product(tiles, options.warps or (2, 4, 8, 16)):
        # The number as an extent or a constant, but not as the width in a type such as i64.
        text = re.sub(rf"(?<![\dif]){example.tile}(?!\d)", str(tile), source)
        text = re.sub(r"num_warps = \d+", f"num_warps = {warps}", text)
        if text != source:
            yield f"tile {tile}, {warps} warps", tile, text


def time_graph(launches: Sequence[Callable[[], object]], reset: Callable[[], None]) -> float:
    """Microseconds for each launch. `reset` runs after warming up."""
    for launch in launches:
        launch()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for launch in itertools.islice(itertools.cycle(launches), LAUNCHES_IN_GRAPH):
            launch()
    graph.replay()
    reset()
    return statistics.median(time_replays([graph] * REPLAYS)) * 1e3 / LAUNCHES_IN_GRAPH


def time_once(launches: Sequence[Callable[[], object]], reset: Callable[[], None]) -> float:
    reset()
    start = time.perf_counter()
    for launch in launches:
        launch()
    return (time.perf_counter() - start) * 1e6 / len(launches)


def measure(
    name: str, variant: str, problems: Sequence[Problem], run: Callable[[Problem], object]
) -> Row:
    def poison() -> None:
        for problem in problems:
            problem.tensors[-1].fill_(float("nan"))

    timer = time_graph if problems[0].expected.is_cuda else time_once
    microseconds = timer([functools.partial(run, problem) for problem in problems], poison)
    moved = statistics.mean(sum(tensor.nbytes for tensor in p.tensors) for p in problems)
    correct = all(
        torch.equal(p.tensors[-1].view(torch.int16), p.expected.contiguous().view(torch.int16))
        for p in problems
    )
    return Row(name, variant, microseconds, moved / microseconds / 1e6, correct)


def measure_device_copy(shrink: int) -> Row:
    """The faster of two copies: in a graph, `copy_` can land on an engine that is slower than the
    multiprocessors are."""
    problems = [make_copy(2**27 // shrink**2) for _ in range(2)]
    ways: dict[str, Callable[[Problem], object]] = {
        "PyTorch copy_": lambda p: p.tensors[1].copy_(p.tensors[0]),
        "PyTorch mul by 1": lambda p: torch.mul(p.tensors[0], 1, out=p.tensors[1]),
    }
    rows = [measure("device copy", name, problems, way) for name, way in ways.items()]
    return max(rows, key=lambda row: row.terabytes_per_second)


def measure_example(example: Example, options: argparse.Namespace) -> Iterator[Row]:
    problems = [example.make_problem() for _ in range(2)]
    name = f"{example.kernel} {problems[0].name}"

    def measure_variant(variant: str, tile: int, source: str) -> Row:
        kernel = kernelopt.MLIRKernel(source, kernel=example.kernel)
        row = measure(name, variant, problems, lambda p: kernel[p.grid(tile)](*p.tensors))
        kernelopt.synchronize()
        return row

    for variant, tile, source in get_variants(example, options):
        try:
            yield measure_variant(variant, tile, source)
        except kernelopt.Error as error:
            print(f"{name}, {variant}: {error}", file=sys.stderr)
            yield Row(name, variant, float("nan"), float("nan"), correct=False)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="only kernels whose name holds this")
    parser.add_argument("--sweep", action="store_true", help="also try other tiles and warp counts")
    parser.add_argument("--tiles", type=int, nargs="+", help="the tiles to sweep")
    parser.add_argument("--warps", type=int, nargs="+", help="the warp counts to sweep")
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    parser.add_argument(
        "--dry-run", action="store_true", help="check every variant on the simulator, on tiny data"
    )
    options = parser.parse_args()
    if not (options.dry_run or torch.cuda.is_available()):
        parser.error("PyTorch finds no GPU; --dry-run needs none")
    return options


def main() -> int:
    options = parse_options()
    shrink = 64 if options.dry_run else 1
    torch.set_default_device("cpu" if options.dry_run else "cuda")
    print("simulator" if options.dry_run else torch.cuda.get_device_name(), torch.__version__)
    baseline = measure_device_copy(shrink)

    def measure_all() -> Iterator[Row]:
        yield baseline
        for example in get_examples(shrink):
            if options.only in example.kernel:
                yield from measure_example(example, options)
        # How far this is from the first shows the noise.
        yield measure_device_copy(shrink)

    rows = []
    print(f"{'':54}{'us':>9}{'TB/s':>7}{'of copy':>9}")
    for row in measure_all():
        rows.append(row)
        share = row.terabytes_per_second / baseline.terabytes_per_second
        print(
            f"{row.name:33}{row.variant:21}{row.microseconds:9.1f}{row.terabytes_per_second:7.2f}"
            f"{share:9.1%}{'' if row.correct else '  FAILED'}",
            flush=True,
        )
    if options.json:
        options.json.write_text(json.dumps([asdict(row) for row in rows], indent=1))
    return 0 if all(row.correct for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
