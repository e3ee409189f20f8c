"""One process's part: it runs a workload, and then judges each launch that is new."""

from __future__ import annotations

import fcntl
import functools
import traceback
import warnings
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

import torch

import kernelopt
from kernelopt.bench.libraries import backends, comparison, recording
from kernelopt.bench.libraries.catalog import get_workloads
from kernelopt.bench.libraries.journal import Outcome
from kernelopt.bench.libraries.recording import Launch
from kernelopt.bench.timing import time_calls


def serve(
    connection: Connection, folder: Path, small: bool, keep: Path | None, known: set[str]
) -> None:
    """`folder` is shared by the run's workers. `known` has the specializations of earlier runs."""
    warnings.simplefilter("ignore")
    torch.set_default_device("cpu" if small else "cuda")
    torch.autograd.set_multithreading_enabled(False)
    recording.cut_tuners()
    ours = backends.Ours(folder)
    if small:
        kernelopt.install_triton_backend()
    recorder = recording.Recorder(lambda key: key not in known and _claim(folder / key))
    judge = _Judge(ours, folder, small, connection.send)

    while True:
        library, name = connection.recv()
        error = ""
        torch.manual_seed(0)
        with recorder.record() as launches:
            try:
                get_workloads(library, small)[name]()
            except Exception as raised:
                error = f"the workload raised {_describe(raised)}"
        for each in launches:
            connection.send(Outcome(each.name, each.key, "unfinished", "its workload ended early"))
        try:
            while launches:
                launch = launches.pop(0)
                if keep:
                    (keep / f"{launch.name}.{launch.key[:8]}.ttir").write_text(launch.ir)
                judge.judge(launch)
        except Exception as raised:
            error = f"the replay raised {_describe(raised)}"
        connection.send((error, small or _has_context()))


def _claim(path: Path) -> bool:
    """Whether this worker is the first to ask."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _has_context() -> bool:
    try:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    except RuntimeError:
        return False
    return True


def _describe(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error}\nat {frame.filename}:{frame.lineno}"


class _Judge:
    def __init__(
        self, ours: backends.Ours, folder: Path, small: bool, tell: Callable[[Outcome], None]
    ) -> None:
        self._ours, self._folder, self._small, self._tell = ours, folder, small, tell

    def judge(self, launch: Launch) -> None:
        outcome = Outcome(launch.name, launch.key, "crashes", "while it was compiled")
        self._tell(outcome)
        try:
            ours = functools.partial(launch.replay, self._ours.compile(launch.kernel))
            self._tell(replace(outcome, message="at its launch"))
            results = self._apply(ours, launch)
        except kernelopt.Error as error:
            verdict = "faults" if isinstance(error, kernelopt.KernelFault) else "refused"
            return self._tell(replace(outcome, verdict=verdict, message=str(error)))
        except Exception as error:
            self._tell(replace(outcome, message=_describe(error)))
            if self._small or _has_context():
                return None
            raise

        outcome.is_guarded = self._ours.has_run_guards()
        self._tell(replace(outcome, verdict="unfinished", message="under Triton"))
        reference = backends.interpret if self._small else backends.get_launcher
        theirs = functools.partial(launch.replay, reference(launch.kernel))
        expected = self._apply(theirs, launch)
        outcome.message = comparison.find_difference(launch, results, expected)
        outcome.verdict = "differs" if outcome.message else "agrees"
        if outcome.message and comparison.find_difference(
            launch, self._apply(theirs, launch), expected
        ):
            outcome.verdict = "unstable"
        self._tell(outcome)

        if outcome.message or self._small or not _claim(self._folder / launch.name):
            return None
        del results, expected
        with (self._folder / "timer").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            outcome.microseconds = time_calls([theirs, ours], launch.arguments.buffers)
        return self._tell(outcome)

    def _apply(self, call: Callable[..., None], launch: Launch) -> list[torch.Tensor]:
        buffers = [each.clone() for each in launch.arguments.buffers]
        call(*buffers)
        if not self._small:
            torch.cuda.synchronize()
        kernelopt.synchronize()
        return buffers
