"""Timing a case: the median over replays of a CUDA graph, with inputs that no cache holds.

The graph's calls rotate through copies of the arguments, and through as many results. Those are
poisoned before the replays and checked after them, so what is timed is what is checked.
The contenders' graphs take turns, so that all of them meet the same clocks and temperature.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import gc
import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

import kernelopt
from kernelopt.bench.cases import Case, agrees, get_bits, list_tensors, map_tensors

#: Four times an H100's L2 cache.
_ROTATED_BYTES = 200 << 20
_FEWEST_CALLS, _MOST_CALLS = 6, 256
#: Starting a graph takes some microseconds, which are no part of a call. So it has enough calls
#: to last this long at an H100's peak rates.
_GRAPH_SECONDS, _PEAK_BYTES, _PEAK_FLOPS = 3e-3, 3e12, 8e14
_FEWEST_REPLAYS, _MOST_REPLAYS = 5, 15
#: What the replays of an average contender should take in all.
_MILLISECONDS = 30
#: Matmuls meet the card's power limit, unless it rests so many times as long as it works.
_REST = 2


@dataclass
class Timing:
    microseconds: float | None = None
    correct: bool = False
    #: Why there is no time.
    error: str | None = None
    #: The keywords with which it was called.
    configuration: dict[str, Any] = field(default_factory=dict)


@dataclass
class Measurement:
    name: str
    bytes: int
    flops: int
    #: By contender, without those that are not installed.
    timings: dict[str, Timing]


#: A contender, and the number of a configuration.
_Entry = tuple[str, int]


class _Captured(NamedTuple):
    graph: Any
    calls: int
    #: Of the first call, and of the last ones.
    results: list[Any]
    #: Of a first replay.
    milliseconds: float


def _copy(tensor: Any) -> Any:
    like = torch.empty_strided(
        tensor.shape, tensor.stride(), dtype=tensor.dtype, device=tensor.device
    )
    return like.copy_(tensor)


def _rotate(arguments: Any, moved: int, seconds: float) -> tuple[list[Any], int]:
    """The copies, and a graph's number of calls, if each computes for `seconds`."""
    on_gpu = list_tensors(arguments)[0].is_cuda
    count = min(max(2, kernelopt.cdiv(_ROTATED_BYTES, max(1, moved))), _MOST_CALLS)
    copies = [arguments] + [map_tensors(_copy, arguments) for _ in range(1, count if on_gpu else 1)]
    calls = int(_GRAPH_SECONDS / (max(1, moved) / _PEAK_BYTES + seconds))
    return copies, kernelopt.cdiv(min(max(_FEWEST_CALLS, calls), _MOST_CALLS), count) * count


def measure(case: Case, names: Sequence[str] | None = None) -> Measurement:
    """Times the contenders in `names`, or all. On the CPU each is called just once."""
    arguments = case.make()
    moved = case.count_bytes(*arguments)
    on_gpu = list_tensors(arguments)[0].is_cuda
    copies, calls = _rotate(arguments, moved, case.flops / _PEAK_FLOPS)

    entries = {
        (name, number): functools.partial(call, **keywords)
        for number, keywords in enumerate(case.configurations)
        for name, call in case.contenders.items()
        if names is None or name in names
    }
    timings: dict[_Entry, Timing] = {}
    captured: dict[_Entry, _Captured] = {}
    results: dict[_Entry, list[Any]] = {}
    for entry, call in entries.items():
        with _attempt(timings, entry) as timing:
            if on_gpu:
                captured[entry] = _capture(call, copies, calls)
                results[entry] = captured[entry].results
            else:
                start = time.perf_counter()
                results[entry] = [call(*arguments)]
                timing.microseconds = (time.perf_counter() - start) * 1e6
    times = _take_turns(list(captured.values()), rests=case.flops > 0) if captured else []
    for entry, microseconds in zip(captured, times, strict=True):
        timings[entry].microseconds = microseconds
    for entry, (first, *rest) in results.items():
        with _attempt(timings, entry) as timing:
            timing.correct = all(case.check(each, *arguments) for each in [first, *rest[-1:]])
    return Measurement(case.name, moved, case.flops, _choose_configurations(case, timings))


def _choose_configurations(case: Case, timings: dict[_Entry, Timing]) -> dict[str, Timing]:
    """Each contender's best time, unless it failed in some configuration: that must show."""
    by_name = collections.defaultdict(list)
    for (name, number), timing in timings.items():
        timing.configuration = dict(case.configurations[number])
        by_name[name].append(timing)
    return {
        name: min(tried, key=lambda timing: (timing.correct, timing.microseconds or 0))
        for name, tried in by_name.items()
    }


@contextlib.contextmanager
def _attempt(timings: dict[_Entry, Timing], entry: _Entry) -> Iterator[Timing]:
    """One contender's failure should not cost the others their figures."""
    try:
        yield timings.setdefault(entry, Timing())
    except ModuleNotFoundError:
        del timings[entry]
    except Exception as error:
        timings[entry] = Timing(error=f"{type(error).__name__}: {error}")


@contextlib.contextmanager
def keep_garbage() -> Iterator[None]:
    """Collecting an earlier graph would spoil the capture of another."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _capture(call: Callable[..., Any], copies: list[Any], calls: int) -> _Captured:
    """Leaves the results that will be checked poisoned."""
    call(*copies[0])
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with keep_garbage(), torch.cuda.stream(stream):
        graph.capture_begin()
        try:
            each_call = (call(*copies[n % len(copies)]) for n in range(calls))
            results = [next(each_call), *collections.deque(each_call, len(copies))]
        finally:
            graph.capture_end()

    (milliseconds,) = _time_replays([graph])
    kernelopt.synchronize()
    given = {each.untyped_storage().data_ptr() for each in list_tensors(copies)}
    for tensor in list_tensors([results[0], results[-1]]):
        if tensor.untyped_storage().data_ptr() not in given:
            get_bits(tensor).fill_(-86)
    return _Captured(graph, calls, results, milliseconds)


def _take_turns(contenders: list[_Captured], rests: bool) -> list[float]:
    """The microseconds of one call by each. Every round starts with another contender."""
    average = statistics.mean(each.milliseconds for each in contenders)
    rounds = min(max(_FEWEST_REPLAYS, int(_MILLISECONDS / average)), _MOST_REPLAYS)
    samples: list[list[float]] = [[] for _ in contenders]
    for first in range(rounds):
        order = [(first + n) % len(contenders) for n in range(len(contenders))]
        times = _time_replays([contenders[n].graph for n in order])
        for n, milliseconds in zip(order, times, strict=True):
            samples[n].append(milliseconds * 1e3 / contenders[n].calls)
        if rests:
            time.sleep(_REST * sum(times) / 1e3)
    return [statistics.median(each) for each in samples]


def _time_replays(graphs: Sequence[Any]) -> list[float]:
    """The milliseconds of each CUDA graph, replayed back to back."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(len(graphs) + 1)]
    # The device spins while the host queues the first graph, which is thus not timed.
    torch.cuda._sleep(500_000)
    events[0].record()
    for graph, event in zip(graphs, events[1:], strict=True):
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
        agrees,
        lambda x: 2 * int(x.nbytes),
    )
    copy = measure(case)
    times = [each.microseconds for each in copy.timings.values() if each.microseconds]
    if not times:
        raise RuntimeError(f"cannot time a copy: {copy.timings['clone'].error}")
    return copy.bytes / min(times)
