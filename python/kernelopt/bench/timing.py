"""Timing a case: the median over replays of a CUDA graph, with inputs that no cache holds.

The graph's calls rotate through copies of the arguments, and each keeps its own results. Those
are poisoned before the replays and checked after them, so what is timed is what is checked.
"""

from __future__ import annotations

import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

import kernelopt
from kernelopt.bench.cases import Case, get_bits, have_same_bits, list_tensors, map_tensors

#: Four times an H100's L2 cache.
_ROTATED_BYTES = 200 << 20
_FEWEST_CALLS, _MOST_CALLS = 6, 256
_FEWEST_REPLAYS, _MOST_REPLAYS = 5, 15
#: A longer burst of matrix products meets the card's power limit.
_BURST_MILLISECONDS = 30


@dataclass
class Timing:
    microseconds: float | None = None
    correct: bool = False
    #: Why there is no time.
    error: str | None = None


@dataclass
class Measurement:
    name: str
    bytes: int
    flops: int
    #: By contender, without those that are not installed.
    timings: dict[str, Timing]


def _copy(tensor: Any) -> Any:
    like = torch.empty_strided(
        tensor.shape, tensor.stride(), dtype=tensor.dtype, device=tensor.device
    )
    return like.copy_(tensor)


def measure(case: Case, names: Sequence[str] | None = None) -> Measurement:
    """Times the contenders in `names`, or all. On the CPU each is called just once."""
    arguments = case.make()
    moved = case.count_bytes(*arguments)
    on_gpu = list_tensors(arguments)[0].is_cuda
    count = min(max(2, kernelopt.cdiv(_ROTATED_BYTES, max(1, moved))), _MOST_CALLS)
    copies = [arguments] + [map_tensors(_copy, arguments) for _ in range(1, count if on_gpu else 1)]

    timings = {}
    for name, call in case.contenders.items():
        if names is not None and name not in names:
            continue
        try:
            timings[name] = _time(case, call, copies, on_gpu)
        except ModuleNotFoundError:
            continue
        except Exception as error:
            # One contender's failure should not cost the others their figures.
            timings[name] = Timing(error=f"{type(error).__name__}: {error}")
        # Nothing else can use the memory of a graph that is gone.
        torch.cuda.empty_cache()
    return Measurement(case.name, moved, case.flops, timings)


def _time(case: Case, call: Callable[..., Any], copies: list[Any], on_gpu: bool) -> Timing:
    microseconds, results = (_replay if on_gpu else _call_once)(call, copies)
    kernelopt.synchronize()
    ends = results[:1] + results[1:][-1:]
    return Timing(microseconds, all(case.check(each, *copies[0]) for each in ends))


def _call_once(call: Callable[..., Any], copies: list[Any]) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    result = call(*copies[0])
    return (time.perf_counter() - start) * 1e6, [result]


def _replay(call: Callable[..., Any], copies: list[Any]) -> tuple[float, list[Any]]:
    """The microseconds of one call, and the result of each."""
    call(*copies[0])
    calls = kernelopt.cdiv(_FEWEST_CALLS, len(copies)) * len(copies)
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    # torch.cuda.graph may also collect Python's garbage, which takes longer than the replays.
    with torch.cuda.stream(stream):
        graph.capture_begin()
        try:
            results = [call(*copies[n % len(copies)]) for n in range(calls)]
        finally:
            graph.capture_end()

    (first,) = time_replays(graph, 1)
    given = {each.untyped_storage().data_ptr() for each in list_tensors(copies)}
    for tensor in list_tensors([results[0], results[-1]]):
        if tensor.untyped_storage().data_ptr() not in given:
            get_bits(tensor).fill_(-86)
    replays = min(max(_FEWEST_REPLAYS, int(_BURST_MILLISECONDS / first)), _MOST_REPLAYS)
    return statistics.median(time_replays(graph, replays)) * 1e3 / calls, results


def time_replays(graph: Any, count: int) -> list[float]:
    """The milliseconds of each of `count` replays of a CUDA graph."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
    events[0].record()
    for event in events[1:]:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) for start, end in itertools.pairwise(events)]


def measure_copy(small: bool = False) -> float:
    """Bytes read and written in a microsecond, by the faster of two copies of 512 MiB.

    In a graph, a plain copy can land on an engine that is slower than the multiprocessors are.
    """
    case = Case(
        "copy",
        lambda: (torch.randn(2**16 if small else 2**27),),
        {"clone": torch.clone, "multiply": lambda x: x * 1},
        have_same_bits,
        lambda x: 2 * int(x.nbytes),
    )
    copy = measure(case)
    times = [each.microseconds for each in copy.timings.values() if each.microseconds]
    if not times:
        raise RuntimeError(f"cannot time a copy: {copy.timings['clone'].error}")
    return copy.bytes / min(times)
