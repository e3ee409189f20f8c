"""Spreading workloads over processes, so that a crash or a hang loses only its own workload."""

from __future__ import annotations

import collections
import multiprocessing
import tempfile
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple

from kernelopt.bench.libraries.catalog import SHARES
from kernelopt.bench.libraries.journal import Outcome, Run

_CONTEXT = multiprocessing.get_context("forkserver")


class Plan(NamedTuple):
    workers: int
    #: In seconds: for a workload, and for all.
    timeout: float
    limit: float


def _serve(*arguments: Any) -> None:
    from kernelopt.bench.libraries.worker import serve

    serve(*arguments)


class _Process:
    """A worker is sent a library's and a workload's names. It answers with each `Outcome` that
    would count if it died now, again as that changes, and at last with its error, if any, and
    whether it can go on."""

    def __init__(self, *arguments: Any) -> None:
        self.connection, theirs = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=_serve, args=(theirs, *arguments))
        self._process.start()
        theirs.close()
        self.run = Run("", "")
        self.started = 0.0
        self._outcomes: dict[str, Outcome] = {}

    def begin(self, library: str, workload: str) -> None:
        self.run, self.started, self._outcomes = Run(library, workload), time.monotonic(), {}
        self.connection.send((library, workload))

    def listen(self, timeout: float) -> Run | None:
        """Gives the run once it has ended. A process that cannot go on is stopped."""
        try:
            while self.connection.poll():
                message = self.connection.recv()
                if not isinstance(message, Outcome):
                    error, can_go_on = message
                    if not can_go_on:
                        self.stop()
                    return self._end(error)
                # The latest goes last.
                self._outcomes.pop(message.key, None)
                self._outcomes[message.key] = message
        except (EOFError, ConnectionError):
            self._process.join(5)
            self.stop()
            return self._end(f"its process ended with the status {self._process.exitcode}")
        if time.monotonic() - self.started < timeout:
            return None
        self.stop()
        for outcome in list(self._outcomes.values())[-1:]:
            if outcome.verdict == "crashes":
                outcome.verdict = "unfinished"
        return self._end(f"it took more than {timeout:g} s")

    def cut(self) -> Run:
        """Gives the outcomes that are final."""
        ended = self._end("")
        pending = ("crashes", "unfinished")
        ended.outcomes = [each for each in ended.outcomes if each.verdict not in pending]
        ended.is_cut = True
        return ended

    def _end(self, error: str) -> Run:
        self.run.outcomes, self.run.error = list(self._outcomes.values()), error
        self.run.seconds = time.monotonic() - self.started
        return self.run

    def stop(self) -> None:
        self._process.kill()
        self.connection.close()


def run(
    workloads: Sequence[tuple[str, str]],
    plan: Plan,
    small: bool,
    keep: Path | None,
    earlier: Sequence[Run],
) -> Iterator[Run]:
    """Yields the runs as they end, or as the overall limit cuts them short."""
    _CONTEXT.set_forkserver_preload(["torch", "triton"])
    deadline = time.monotonic() + plan.limit
    known = {outcome.key for each in earlier for outcome in each.outcomes}
    queues = collections.defaultdict(list)
    for library, name in reversed(workloads):
        queues[library].append(name)
    busy: list[_Process] = []

    def assign(process: _Process) -> None:
        # Importing a library takes seconds, so a process stays with its own.
        library = process.run.library
        if not queues.get(library):
            served = collections.Counter(each.run.library for each in busy)
            library = min(filter(queues.get, queues), key=lambda x: served[x] / SHARES[x])
        process.begin(library, queues[library].pop())
        busy.append(process)

    with tempfile.TemporaryDirectory(prefix="kernelopt-", ignore_cleanup_errors=True) as folder:
        try:
            while (busy or any(queues.values())) and time.monotonic() < deadline:
                while len(busy) < plan.workers and any(queues.values()):
                    assign(_Process(Path(folder), small, keep, known))
                wait([each.connection for each in busy], timeout=0.5)
                for process in list(busy):
                    if ended := process.listen(plan.timeout):
                        busy.remove(process)
                        if any(queues.values()) and not process.connection.closed:
                            assign(process)
                        else:
                            process.stop()
                        yield ended
            yield from (process.cut() for process in busy)
        finally:
            for process in busy:
                process.stop()
