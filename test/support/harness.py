"""Calls the three tools as a user would: with files, flags and exit statuses."""

import json
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

ARCHITECTURES = ("sm_80", "sm_89", "sm_90a", "sm_100", "sm_120")

#: MLIR text, or a file that holds it.
Source = str | Path


class Status(IntEnum):
    DONE = 0
    REFUSED_BY_COMPILER = 1
    REFUSED_BY_LAUNCHER = 2
    FAULT = 3


def call(*words: object, status: int = 0, cwd: Path | None = None) -> str:
    """Runs any program, which must end with `status`, and gives all that it printed."""
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, cwd=cwd, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@dataclass
class Outcome:
    command: list[str]
    status: int
    stdout: str
    stderr: str
    #: After a launch that succeeded: every argument, with the arrays as the kernel left them.
    arguments: list[Any] = field(default_factory=list)
    #: After a compile that succeeded: the report's entry for each kernel.
    kernels: list[dict[str, Any]] = field(default_factory=list)

    @property
    def tags(self) -> list[str]:
        """The tag of each error and fault, in order."""
        return re.findall(r"\[([a-z]+(?:-[a-z]+)*)\]$", self.stderr, re.MULTILINE)

    def expect(self, status: Status = Status.DONE, tag: str | None = None) -> "Outcome":
        if self.status != status or (tag and tag not in self.tags):
            raise AssertionError(
                f"{' '.join(self.command)}\nwanted {status.name} {tag or ''}, "
                f"got status {self.status}:\n{self.stderr}"
            )
        return self


@dataclass
class Tools:
    """The tools in `folder`, which keep their files in `scratch` and launch on `device`."""

    folder: Path
    scratch: Path
    device: str = "sim"
    timeout: float = 120
    #: Whether launches on the simulator are audited, but for those of IR edited by hand.
    audit: bool = False

    def call(self, tool: str, *words: object) -> Outcome:
        command = [str(self.folder / tool), *map(str, words)]
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=self.timeout, check=False
        )
        return Outcome(command, done.returncode, done.stdout, done.stderr)

    def opt(self, source: Source, *flags: str) -> Outcome:
        return self.call("kernel-opt", self._as_file(source), *flags)

    def compile(self, source: Source, *flags: str) -> Outcome:
        """The PTX is the outcome's `stdout`."""
        report = self.scratch / "report.json"
        outcome = self.call("kernel-compile", self._as_file(source), f"--report={report}", *flags)
        if outcome.status == Status.DONE:
            outcome.kernels = json.loads(report.read_text())["kernels"]
        return outcome

    def launch(
        self,
        source: Source,
        *arguments: Any,
        grid: int | Sequence[int] = 1,
        flags: Sequence[str] = (),
        device: str | None = None,
    ) -> Outcome:
        """Runs a kernel on numbers and arrays, which it leaves as they are."""
        words, saved = list(arguments), {}
        for n, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                words[n], saved[n] = self.scratch / f"in{n}.npy", self.scratch / f"out{n}.npy"
                np.save(words[n], argument)
        device = device or self.device
        if self.audit and device == "sim" and not {"--as-is", "--audit"} & {*flags}:
            flags = [*flags, "--audit"]
        outcome = self.call(
            "kernel-run",
            self._as_file(source),
            f"--grid={','.join(map(str, np.atleast_1d(grid)))}",
            f"--device={device}",
            *flags,
            *(f"--out={n}={path}" for n, path in saved.items()),
            "--",
            *words,
        )
        if outcome.status == Status.DONE:
            outcome.arguments = [
                np.load(saved[n]) if n in saved else x for n, x in enumerate(arguments)
            ]
        return outcome

    def run(self, source: Source, *arguments: Any, **options: Any) -> list[Any]:
        """The arguments after a launch that must succeed."""
        return self.launch(source, *arguments, **options).expect().arguments

    def _as_file(self, source: Source) -> Path:
        if isinstance(source, Path):
            return source
        path = self.scratch / "kernel.mlir"
        path.write_text(source, encoding="utf-8")
        return path
