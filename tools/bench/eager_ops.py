"""The host's time for an eager call of each shipped op, beside that for `torch.mm`.

usage: python tools/bench/eager_ops.py     (needs a GPU and PyTorch)

Each figure is the median of 21 batches of 100 calls. The problems are tiny, so that the GPU's queue
never fills. "Unplanned" is a call of a kind that has not been seen before, but needs no compile.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from kernelopt import ops


def time_calls(op: Callable[..., object], arguments: tuple[Any, ...]) -> float:
    def time_batch() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(100):
            op(*arguments)
        return 1e4 * (time.perf_counter() - start)

    return statistics.median(time_batch() for _ in range(21))


def main() -> None:
    def draw(*shape: int) -> Any:
        return torch.randn(shape, device="cuda")

    a, b, scores = draw(128, 128).bfloat16(), draw(128, 128).bfloat16(), draw(4, 512)
    starts, ends = (torch.full((4,), n, dtype=torch.int32, device="cuda") for n in (0, 512))
    choices = draw(128, 8).topk(2).indices
    mapping = ops.get_fused_mapping(choices, 8, 256, 1)
    positions, experts = mapping.token_topk_to_pos, mapping.pos_to_expert
    quantizer = ops.MXFP8Quantizer(columnwise=False)
    calls: list[tuple[Any, ...]] = [
        (ops.topk, scores, starts, ends, 16),
        (ops.matmul, a, b),
        (ops.gemm_quantize, a, b),
        (ops.get_fused_mapping, choices, 8, 256, 1),
        (ops.expand_to_fused, a, positions, experts),
        (ops.reduce_fused, draw(256, 128), draw(128, 2), positions),
        (ops.group_quantize, a, quantizer, 1),
        (ops.group_dequantize, ops.group_quantize(a, quantizer, 1), torch.bfloat16),
    ]
    print(f"{'microseconds':20}{'planned':>10}{'unplanned':>11}")
    for op, *arguments in calls:
        planned, unplanned = (time_calls(each, tuple(arguments)) for each in (op, op.__wrapped__))
        print(f"{op.__name__:20}{planned:10.1f}{unplanned:11.1f}", flush=True)
    print(f"{'torch.mm':20}{time_calls(torch.mm, (a, b)):10.1f}")


if __name__ == "__main__":
    main()
