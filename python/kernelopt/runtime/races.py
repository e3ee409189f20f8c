"""Whether a compile proves that blocks do not race. docs/race-proof.md describes it."""

import os
from typing import Literal, get_args

#: In the order of `KernelRaces`.
Races = Literal["ignore", "report", "error"]

#: It holds for the kernels that do not choose, and reaches child processes.
VARIABLE = "KERNELOPT_RACES"


def expect_races(races: Races | None, name: str = "races") -> Races | None:
    if races is not None and races not in get_args(Races):
        raise ValueError(f"{name} is 'ignore', 'report' or 'error', not {races!r}")
    return races


def get_number(races: Races | None = None) -> int:
    """The `KernelRaces` of that choice, or else of the environment's."""
    chosen = races or expect_races(os.environ.get(VARIABLE) or None, VARIABLE)  # type: ignore[arg-type]
    return get_args(Races).index(chosen or "ignore")
