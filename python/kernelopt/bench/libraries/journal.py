"""What became of a workload and of its kernels, and the file of JSON lines that keeps it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import TextIO

#: A kernel has the last of these that applies to any of its specializations. An unstable one
#: differs from Triton's, but about as much as Triton's own compilations of it do from each other.
VERDICTS = ("agrees", "unstable", "unfinished", "differs", "faults", "crashes", "refused")


@dataclass
class Outcome:
    """Of one specialization of a kernel."""

    #: Its name, and a hash of its source and that of the functions that it calls.
    kernel: str
    #: Triton's hash of the specialization.
    key: str
    verdict: str
    message: str = ""
    #: Of the variant that ran.
    guards: int = 0
    #: Whether the launch failed a check of the first variant, and so ran one with more guards.
    fell_back: bool = False
    #: These are under Triton's back end, and under kernelopt.
    microseconds: list[float] = field(default_factory=list)
    registers: list[int] = field(default_factory=list)
    spills: list[int] = field(default_factory=list)
    #: From source to loaded code, with every variant. Empty if a cache had Triton's kernel.
    compile_seconds: list[float] = field(default_factory=list)


@dataclass
class Run:
    library: str
    workload: str
    outcomes: list[Outcome] = field(default_factory=list)
    #: Why it did not reach its end.
    error: str = ""
    seconds: float = 0
    #: Whether the limit on the whole run stopped it, so that the next run takes it up again.
    is_cut: bool = False


def append(file: TextIO, run: Run) -> None:
    print(json.dumps(asdict(run)), file=file, flush=True)


def read(file: TextIO) -> list[Run]:
    file.seek(0)
    try:
        return [
            Run(**each | {"outcomes": [Outcome(**outcome) for outcome in each["outcomes"]]})
            for each in map(json.loads, file)
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"'{file.name}' is no journal of this benchmark") from error
