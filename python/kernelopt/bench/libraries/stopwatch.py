"""Timing kernels that work in place, on a GPU that other workers use too.

Workers take turns to time, and compare no results meanwhile. A workload cannot be held back
without holding back its compiles, so its few launches may still interrupt a replay. The graphs are
therefore short, and the fastest replay counts.
"""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

import kernelopt
from kernelopt.bench.timing import keep_garbage

#: Three times an H100's L2 cache.
_ROTATED_BYTES = 150 << 20
_MOST_CALLS = 48
#: A graph has enough calls to last this long at an H100's bandwidth.
_GRAPH_SECONDS, _PEAK_BYTES = 3e-4, 3e12
_FEWEST_REPLAYS, _MOST_REPLAYS = 3, 9
_MILLISECONDS = 20
#: A worker whose kernel hangs must not stop the others.
_LONGEST_WAIT_SECONDS = 2


class Turns:
    def __init__(self, path: Path) -> None:
        self._path = path

    def share(self) -> contextlib.AbstractContextManager[None]:
        return self._hold(fcntl.LOCK_SH)

    def take(self) -> contextlib.AbstractContextManager[None]:
        return self._hold(fcntl.LOCK_EX)

    @contextlib.contextmanager
    def _hold(self, kind: int) -> Iterator[None]:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        with self._path.open("a") as file:
            while time.monotonic() < deadline:
                try:
                    fcntl.flock(file, kind | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    time.sleep(0.002)
            yield


def time_calls(
    calls: Sequence[Callable[..., None]], buffers: Sequence[Any], turns: Turns
) -> list[float]:
    """The microseconds of each call. They rotate through copies of the buffers."""
    moved = max(1, sum(each.nbytes for each in buffers))
    copies = [buffers] + [
        [each.clone() for each in buffers] for _ in range(min(_ROTATED_BYTES // moved, _MOST_CALLS))
    ]
    count = min(max(2, int(_GRAPH_SECONDS * _PEAK_BYTES / moved)), _MOST_CALLS)
    graphs = [_capture(call, copies, count) for call in calls]
    with turns.take():
        rounds = [_replay(graphs)]
        more = min(max(_FEWEST_REPLAYS, int(_MILLISECONDS / sum(rounds[0]))), _MOST_REPLAYS)
        rounds += [_replay(graphs) for _ in range(more)]
    kernelopt.synchronize()
    return [1e3 * min(each) / count for each in zip(*rounds, strict=True)]


def _capture(call: Callable[..., None], copies: Sequence[Sequence[Any]], count: int) -> Any:
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with keep_garbage(), torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        try:
            for buffers in itertools.islice(itertools.cycle(copies), count):
                call(*buffers)
        finally:
            graph.capture_end()
    return graph


def _replay(graphs: Sequence[Any]) -> list[float]:
    """The milliseconds of each. The device spins while the host queues one."""
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in graphs]
    for graph, (start, end) in zip(graphs, events, strict=True):
        torch.cuda._sleep(200_000)
        start.record()
        graph.replay()
        end.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) for start, end in events]
