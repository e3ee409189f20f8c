"""One process's part: it runs a workload, and then judges each launch that is new."""

from __future__ import annotations

import contextlib
import functools
import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch

import kernelopt
from kernelopt.bench.libraries import backends, comparison, keeping, recording, stopwatch
from kernelopt.bench.libraries.catalog import get_workloads
from kernelopt.bench.libraries.journal import Outcome
from kernelopt.bench.libraries.recording import Launch
from kernelopt.triton_backend import takeover


def serve(
    connection: Connection, folder: Path, small: bool, keep: Path | None, known: set[str]
) -> None:
    """`folder` is shared by the run's workers. `known` has the specializations of earlier runs."""
    warnings.simplefilter("ignore")
    torch.set_default_device("cpu" if small else "cuda")
    torch.autograd.set_multithreading_enabled(False)
    recording.cut_tuners()
    judge = _Judge(folder, small, keep, connection.send)
    if small:
        takeover.take_over()
    recorder = recording.Recorder(lambda key: key not in known and _claim(folder / key))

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
        while launches:
            try:
                judge.judge(launches.pop(0))
            except Exception as raised:
                error = f"a replay raised {_describe(raised)}"
                if not (small or _has_context()):
                    break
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
        self, folder: Path, small: bool, keep: Path | None, tell: Callable[[Outcome], None]
    ) -> None:
        self._folder, self._small, self._keep, self._tell = folder, small, keep, tell
        self._ours, self._clock = backends.Ours(), backends.CompileClock()
        self._turns = stopwatch.Turns(folder / "turns")

    def judge(self, launch: Launch) -> None:
        outcome = Outcome(launch.name, launch.key, "crashes", "while it was compiled")
        self._tell(outcome)
        if self._keep:
            keeping.keep_launch(self._keep, launch)
        try:
            ours, results = self._run_ours(launch, outcome)
        except kernelopt.Error as error:
            verdict = "faults" if isinstance(error, kernelopt.KernelFault) else "refused"
            return self._tell(replace(outcome, verdict=verdict, message=str(error)))
        except Exception as error:
            self._tell(replace(outcome, message=_describe(error)))
            raise

        self._tell(replace(outcome, verdict="unfinished", message="under Triton"))
        reference = backends.interpret if self._small else backends.get_launcher
        theirs = functools.partial(launch.replay, reference(launch.kernel))
        with self._turns.share():
            expected = self._apply(theirs, launch)
            differences = comparison.find_differences(launch, results, expected)
        outcome.verdict = "differs" if differences else "agrees"
        outcome.message = next(iter(differences.values()), "")
        self._tell(outcome)
        if differences and not self._small:
            others = [
                self._apply(functools.partial(launch.replay, each), launch)
                for each in backends.vary(launch.kernel)
            ]
            if all(
                comparison.is_within_spread(
                    launch.arguments.dtypes[n], results[n], expected[n], [x[n] for x in others]
                )
                for n in differences
            ):
                outcome.verdict = "unstable"
        self._tell(outcome)

        if self._small or not _claim(self._folder / launch.name):
            return None
        del results, expected
        # A kernel that works in place may fault on what its earlier calls have left.
        with contextlib.suppress(kernelopt.KernelFault):
            buffers = launch.arguments.buffers
            outcome.microseconds = stopwatch.time_calls([theirs, ours], buffers, self._turns)
        return self._tell(outcome)

    def _run_ours(self, launch: Launch, outcome: Outcome) -> tuple[Callable[..., None], list[Any]]:
        """Gives the call and what it wrote, and notes in `outcome` what was compiled."""
        # In check mode, what the workload had left unwritten is so in these copies too.
        buffers = [torch.empty_like(each).copy_(each) for each in launch.arguments.buffers]
        start = time.perf_counter()
        kernel = self._ours.compile(launch.kernel)
        self._tell(replace(outcome, message="at its launch"))
        call = functools.partial(launch.replay, backends.get_launcher(kernel))
        try:
            # The launch compiles any other variant that it needs, and does not wait for the GPU.
            call(*buffers)
        finally:
            seconds = time.perf_counter() - start
            variants = kernel.function.variants
            if self._keep and variants:
                keeping.keep_variant(self._keep, launch, variants[-1])
        first, last = variants[0], variants[-1]
        outcome.guards = len(last.kernel.report["guard_sites"])
        outcome.fell_back = bool(last.launches) or first.is_optimistic != last.is_optimistic
        if not self._small:
            registers, local_bytes = last.function.get_usage()
            outcome.registers = [launch.kernel.n_regs, registers]
            outcome.spills = [launch.kernel.n_spills, local_bytes // 4]
            if launch.key in self._clock.seconds:
                outcome.compile_seconds = [self._clock.seconds[launch.key], seconds]
        self._wait()
        return call, buffers

    def _apply(self, call: Callable[..., None], launch: Launch) -> list[Any]:
        buffers = [each.clone() for each in launch.arguments.buffers]
        call(*buffers)
        self._wait()
        return buffers

    def _wait(self) -> None:
        if not self._small:
            torch.cuda.synchronize()
        kernelopt.synchronize()
