"""A pool of processes that outlives the crash or the hang of any one task.

The standard pools give up when a worker dies, and cannot stop a task that has begun.
"""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple


class Lost(NamedTuple):
    """Stands for the result of a task that gave none."""

    reason: str


def _serve(function: Callable[[Any], Any], connection: Connection) -> None:
    while True:
        task = connection.recv()
        try:
            connection.send(function(task))
        except Exception as error:
            connection.send(Lost(f"{type(error).__name__}: {error}".partition("\n")[0]))


class _Worker:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        # A CUDA context does not survive a fork.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(function, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def begin(self, task: Any, timeout: float) -> None:
        self.task, self.deadline = task, time.monotonic() + timeout
        self.connection.send(task)

    def collect(self) -> Any:
        if not self.connection.poll():
            return Lost("it did not end in time")
        try:
            return self.connection.recv()
        except (EOFError, ConnectionResetError):
            self._process.join()
            return Lost(f"its process ended with status {self._process.exitcode}")

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()


def run_tasks(
    function: Callable[[Any], Any], tasks: Iterator[Any], jobs: int, timeout: float
) -> Iterator[tuple[Any, Any]]:
    """Gives each task with its result, as they end. A worker that loses a task is replaced."""
    busy: list[_Worker] = []
    idle: list[_Worker] = []
    try:
        while True:
            while len(busy) < jobs and (task := next(tasks, None)) is not None:
                busy.append(idle.pop() if idle else _Worker(function))
                busy[-1].begin(task, timeout)
            if not busy:
                return
            patience = min(each.deadline for each in busy) - time.monotonic()
            ready = wait([each.connection for each in busy], max(patience, 0))
            for worker in list(busy):
                if worker.connection in ready or worker.deadline <= time.monotonic():
                    result = worker.collect()
                    busy.remove(worker)
                    if isinstance(result, Lost):
                        worker.stop()
                    else:
                        idle.append(worker)
                    yield worker.task, result
    finally:
        for worker in busy + idle:
            worker.stop()
