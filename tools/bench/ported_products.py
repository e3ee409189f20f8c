"""Times the matmul and the attention of docs/examples under kernelopt and under Triton.

Needs a GPU, PyTorch and Triton. Both compile the same source, and only its imports differ. Each
gets every configuration, and its best counts.
"""

import functools
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from kernelopt.bench.cases import Case
from kernelopt.bench.families.matmul import is_product
from kernelopt.bench.timing import measure
from ported_launches import load_kernels

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
COMPILERS = ("kernelopt", "triton")
MATMULS = [{"num_stages": 3}, {"num_stages": 4}]
ATTENTIONS = [
    {"queries": 128, "keys": 128, "num_warps": 8, "num_stages": 2},
    {"queries": 128, "keys": 64, "num_warps": 8, "num_stages": 3},
    {"queries": 64, "keys": 64, "num_warps": 4, "num_stages": 2},
    {"queries": 64, "keys": 64, "num_warps": 4, "num_stages": 3},
]


def call_with_result(function: Callable[..., Any], options: dict[str, Any], *inputs: Any) -> Any:
    out = inputs[0].new_empty(*inputs[0].shape[:-1], inputs[-1].shape[-1])
    function(*inputs, out, **options)
    return out


def list_contenders(
    functions: list[Callable[..., Any]], configurations: list[dict[str, Any]]
) -> dict[str, Callable[..., Any]]:
    return {
        f"{compiler} {list(options.values())}": functools.partial(call_with_result, each, options)
        for options in configurations
        for compiler, each in zip(COMPILERS, functions, strict=True)
    }


def is_attention(result: Any, *inputs: Any) -> bool:
    batch = [each[None] for each in inputs]
    expected = torch.nn.functional.scaled_dot_product_attention(*batch, is_causal=True)
    return bool(torch.allclose(result, expected[0], atol=5e-3, rtol=5e-3))


def make_inputs(count: int, *shape: int) -> tuple[Any, ...]:
    return tuple(torch.randn(shape, dtype=torch.float16) for _ in range(count))


def count_bytes(*inputs: Any) -> int:
    return int(inputs[0].nbytes) * (len(inputs) + 1)


def get_cases(folder: Path) -> Iterator[Case]:
    matmuls = [
        load_kernels(each, folder, EXAMPLES / "ported_matmul.py").matmul for each in COMPILERS
    ]
    for wrap in (True, False):
        yield Case(
            f"matmul 4096 x 4096 x 4096, {'wrapped' if wrap else 'masked'} edges",
            functools.partial(make_inputs, 2, 4096, 4096),
            list_contenders(matmuls, [{**each, "wrap": wrap} for each in MATMULS]),
            is_product,
            count_bytes,
            flops=2 * 4096**3,
        )
    attentions = [
        load_kernels(each, folder, EXAMPLES / "attention.py").attention for each in COMPILERS
    ]
    for width in (64, 128):
        yield Case(
            f"attention, 32 heads of 4096 x {width}",
            functools.partial(make_inputs, 3, 32, 4096, width),
            list_contenders(attentions, ATTENTIONS),
            is_attention,
            count_bytes,
            flops=2 * 32 * 4096**2 * width,
        )


def main() -> int:
    if not torch.cuda.is_available():
        sys.exit("this benchmark needs a GPU")
    torch.set_default_device("cuda")
    print(f"{torch.cuda.get_device_name()}\n\n| Kernel | Ours, µs | Triton, µs | Ratio |")
    print("|---" * 4 + "|")
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for case in get_cases(Path(folder)):
            best = dict.fromkeys(COMPILERS, float("nan"))
            for name, timing in measure(case).timings.items():
                if timing.microseconds is None or not timing.correct:
                    print(f"{case.name}, {name}: {timing.error or 'wrong'}", file=sys.stderr)
                    failures += 1
                    continue
                compiler = name.split()[0]
                best[compiler] = min(timing.microseconds, best[compiler])
            ours, theirs = best.values()
            print(f"| {case.name} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.3f} |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
