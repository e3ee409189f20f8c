"""Holds the tools to the oracle's prediction for one program."""

import re
import subprocess
from dataclasses import dataclass
from enum import Enum

import numpy as np

from support.harness import Outcome, Status, Tools

from .ir import BufferType, Program
from .oracle import Prediction
from .printer import spell

#: The errors with which the compiler may refuse a kernel for what its accesses might do.
SAFETY_TAGS = {"out-of-bounds", "speculative-load", "undecided", "uninitialized-read"}
GUARD = "--unproved=guard"
#: A view that fits in no launch is refused even with guards.
IMPOSSIBLE = "it is never true that the view"


class Verdict(Enum):
    MATCHED = "ran and matched the oracle"
    FAULTED = "faulted as the oracle did"
    CAUGHT = "refused for a planted mistake"
    REFUSED = "safe, but refused"
    WRONG = "wrong result"
    MISSED = "missed fault"
    SPURIOUS = "fault that the oracle does not have"
    DELUDED = "false belief"
    CRASHED = "crash, hang or unexpected error"

    @property
    def is_failure(self) -> bool:
        return self not in (Verdict.MATCHED, Verdict.FAULTED, Verdict.CAUGHT, Verdict.REFUSED)


@dataclass
class Finding:
    verdict: Verdict
    detail: str = ""

    @property
    def signature(self) -> tuple[Verdict, str]:
        """What a smaller program must repeat to count as failing in the same way."""
        return self.verdict, re.sub(r"'[^']*'|-?\d+", "", self.detail.rpartition("error: ")[2])


def get_arguments(program: Program) -> list[object]:
    return [
        x.data if isinstance(x.value.type, BufferType) else x.data.item() for x in program.arguments
    ]


def launch(tools: Tools, program: Program, *flags: str) -> Outcome:
    return tools.launch(
        spell(program), *get_arguments(program), grid=program.grid, flags=[*program.flags, *flags]
    )


def get_complaint(outcome: Outcome) -> str:
    lines = outcome.stderr.splitlines()
    first = next((line for line in lines if "error" in line), lines[0] if lines else "")
    return f"status {outcome.status}: {first.rpartition('.mlir:')[2]}"


def _is_refusal(outcome: Outcome) -> bool:
    if outcome.status == Status.REFUSED_BY_COMPILER:
        return bool(outcome.tags) and set(outcome.tags) <= SAFETY_TAGS
    return outcome.status == Status.REFUSED_BY_LAUNCHER


def compare(program: Program, prediction: Prediction, outcome: Outcome) -> Finding:
    """Judges a launch that was not refused."""
    if "false-belief" in outcome.tags:
        return Finding(Verdict.DELUDED, get_complaint(outcome))
    if outcome.status == Status.FAULT:
        # A GPU reads zeros where the simulator reports the read.
        allowed = prediction.faults | (
            {"uninitialized-read"} if prediction.reads_unwritten else set()
        )
        # The oracle does not follow an element to the selects that discard it.
        if "out-of-bounds" in allowed:
            allowed.add("speculative-load")
        if outcome.tags and set(outcome.tags) <= allowed:
            return Finding(Verdict.FAULTED)
        return Finding(Verdict.SPURIOUS, get_complaint(outcome))
    if outcome.status != Status.DONE:
        return Finding(Verdict.CRASHED, get_complaint(outcome))
    if prediction.faults:
        return Finding(Verdict.MISSED, f"no {' or '.join(sorted(prediction.faults))} fault")
    results = zip(program.arguments, outcome.arguments, prediction.arguments, strict=True)
    for argument, got, wanted in results:
        wrong = np.argwhere((got != wanted) & ~(np.isnan(got) & np.isnan(wanted)))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            return Finding(
                Verdict.WRONG, f"'{argument.value.name}{at}' is {got[at]}, not {wanted[at]}"
            )
    return Finding(Verdict.MATCHED)


def try_program(tools: Tools, program: Program, prediction: Prediction) -> Finding:
    try:
        return _try_program(tools, program, prediction)
    except subprocess.TimeoutExpired:
        return Finding(Verdict.CRASHED, f"no answer in {tools.timeout:g} s")


def _try_program(tools: Tools, program: Program, prediction: Prediction) -> Finding:
    outcome = launch(tools, program)
    if not _is_refusal(outcome):
        if prediction.leaves_bounds and outcome.status in (Status.DONE, Status.FAULT):
            return Finding(Verdict.MISSED, "it leaves its bounds, yet it compiled")
        return compare(program, prediction, outcome)

    # With guards it runs, unless the mistake is one that no guard repairs.
    guarded = launch(tools, program, GUARD)
    if not _is_refusal(guarded):
        finding = compare(program, prediction, guarded)
        if finding.verdict.is_failure:
            return Finding(finding.verdict, f"with {GUARD}, {finding.detail}")
    elif {"out-of-bounds", "undecided"} & set(guarded.tags) and IMPOSSIBLE not in guarded.stderr:
        return Finding(Verdict.CRASHED, f"with {GUARD}, {get_complaint(guarded)}")
    return Finding(Verdict.REFUSED if program.safe else Verdict.CAUGHT, get_complaint(outcome))
