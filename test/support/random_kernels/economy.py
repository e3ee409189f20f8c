"""Measures how many barriers are needed, and how tightly shared memory is packed.

A barrier is needed if the simulator sees a race once it is deleted. Packing is read from the text
of scheduled IR. Neither figure rests on the compiler's analyses.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum

from support.harness import Status, Tools

from .ir import Program
from .trial import get_arguments, get_complaint

SEPARATOR = "\n// -----\n"
PLACED = re.compile(r"\s*(kernel\.barrier \{placed\}|sched\.warp_barrier)")
NAME = re.compile(r"kernel\.func @(\w+)")
VALUE = r"%[\w.$-]+"
ACCESS = re.compile(r"(?:kernel|sched)\.(load|store|atomic|async_load|tma_load|tma_store) ")
TOUCH = re.compile(
    rf"(?:kernel|sched)\.(?:(?:load|store|atomic \w+) ({VALUE}).*, shared>"
    rf"|(?:tma_store|(?:tma_load|async_load|ring_wait) {VALUE},) ({VALUE}))"
)


def transform_all(tools: Tools, modules: list[str], flag: str) -> dict[str, str]:
    """Runs a pass on many modules in one process. Gives those that pass, by kernel name."""
    outcome = tools.opt(SEPARATOR.join(modules), "--split-input-file", flag)
    if outcome.status not in (0, 1):
        raise RuntimeError(f"kernel-opt {flag} ended with status {outcome.status}")
    outputs = outcome.stdout.split(SEPARATOR.strip())
    return {found[1]: text for text in outputs if (found := NAME.search(text))}


class Need(Enum):
    """What comes of deleting one barrier, in the launch that its kernel was drawn with."""

    RACES = "needed: the simulator faults without it"
    UNREACHED = "not reached by the launch"
    COVERED = "not needed: others cover it, so the re-check passes without it"
    SHARED = "not needed by this launch's data, or by any; before a shared access"
    GLOBAL = "not needed by this launch's data, or by any; before a global access"


def judge_barriers(tools: Tools, program: Program, scheduled: str) -> Counter[Need]:
    lines, needs, raceless = scheduled.splitlines(), Counter[Need](), {}
    for n in (n for n, line in enumerate(lines) if PLACED.match(line)):
        # A print orders nothing, and tells whether the launch gets there.
        damaged = "\n".join([*lines[:n], 'kernel.print "reached"', *lines[n + 1 :]])
        outcome = tools.launch(
            damaged, *get_arguments(program), grid=program.grid, flags=["--as-is"], device="sim"
        )
        # A race with a copy may show as an unwritten read, and one on a ring as a deadlock.
        if outcome.status == Status.FAULT:
            needs[Need.RACES] += 1
        elif outcome.status != Status.DONE:
            raise RuntimeError(f"{program.name} without line {n + 1}, {get_complaint(outcome)}")
        elif "reached" not in outcome.stdout:
            needs[Need.UNREACHED] += 1
        else:
            raceless[n] = damaged.replace(f"@{program.name}(", f"@line{n}(")
    # The re-check only sorts those that the simulator has found needless.
    if raceless:
        passing = transform_all(tools, [*raceless.values()], "--kernel-verify-schedule")
        for n in raceless:
            following = next((x for x in lines[n:] if ACCESS.search(x)), "")
            space = Need.GLOBAL if ", global>" in following else Need.SHARED
            needs[Need.COVERED if f"line{n}" in passing else space] += 1
    return needs


@dataclass
class SharedBuffer:
    offset: int
    size: int
    #: The lines of its allocation, and of the first and last ops that keep it live.
    line: int
    first: float = math.inf
    last: float = -math.inf


def find_shared_buffers(scheduled: str) -> list[SharedBuffer]:
    """A buffer lives from its first access to its last, and through loops that it outlives."""
    lines = scheduled.splitlines()
    loops = [
        (n, _find_end(lines, n)) for n, x in enumerate(lines) if re.search(r"scf\.(for|while) ", x)
    ]
    buffers, roots = [], {}
    for n, line in enumerate(lines):
        if found := re.search(
            rf"({VALUE}) = kernel\.local_alloc.*offset = (\d+).*smem<(\w+)", line
        ):
            *shape, element = found[3].split("x")
            bits = int(re.findall(r"\d+", element)[0])
            buffers.append(
                SharedBuffer(int(found[2]), math.prod(map(int, shape)) * -(-bits // 8), n)
            )
            roots[found[1]] = buffers[-1]
        elif (
            found := re.search(rf"({VALUE}) = kernel\.(?:view|local_ptr) ({VALUE})\[.*smem", line)
        ) or (found := re.search(rf"({VALUE}) = sched\.slot {VALUE}, ({VALUE})", line)):
            roots[found[1]] = roots[found[2]]
        elif found := re.search(rf"sched\.ring_init ({VALUE})", line):
            roots[found[1]].first, roots[found[1]].last = 0, len(lines)
        elif found := TOUCH.search(line):
            buffer = roots[found[1] or found[2]]
            first, last = min([(n, n), *((a, b) for a, b in loops if buffer.line < a < n < b)])
            buffer.first, buffer.last = min(buffer.first, first), max(buffer.last, last)
    return [buffer for buffer in buffers if buffer.first <= buffer.last]


def _find_end(lines: list[str], begin: int) -> int:
    indent = lines[begin][: -len(lines[begin].lstrip())]
    closes = re.compile(rf"{indent}}}(?! do)")
    return next(n for n in range(begin, len(lines)) if closes.match(lines[n]))


def get_used_bytes(buffers: list[SharedBuffer]) -> int:
    return max(buffer.offset + buffer.size for buffer in buffers)


def get_peak_bytes(buffers: list[SharedBuffer]) -> int:
    return max(sum(b.size for b in buffers if b.first <= a.first <= b.last) for a in buffers)
