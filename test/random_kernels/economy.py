"""Measures how many barriers are needed, and how tightly shared memory is packed.

Both read scheduled IR as text, and share nothing with the compiler's analyses.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass

from harness import Tools

SEPARATOR = "\n// -----\n"
PLACED = re.compile(r"\s*kernel\.(barrier \{placed\}|warp_barrier)")
NAME = re.compile(r"kernel\.func @(\w+)")
VALUE = r"%[\w.$-]+"
DERIVED = re.compile(rf"({VALUE}) = kernel\.(?:view|local_ptr|slot {VALUE},) ({VALUE}).*smem")
TOUCH = re.compile(
    rf"kernel\.(?:(?:load|store|atomic \w+) ({VALUE}).*, shared>"
    rf"|(?:bulk_store|(?:fill|async_load|ring_wait) {VALUE},) ({VALUE}))"
)


def transform_all(tools: Tools, modules: list[str], flag: str) -> dict[str, str]:
    """Runs a pass on many modules in one process. Gives those that pass, by kernel name."""
    outcome = tools.opt(SEPARATOR.join(modules), "--split-input-file", flag)
    if outcome.status not in (0, 1):
        raise RuntimeError(f"kernel-opt {flag} ended with status {outcome.status}")
    outputs = outcome.stdout.split(SEPARATOR.strip())
    return {found[1]: text for text in outputs if (found := NAME.search(text))}


def count_barriers(tools: Tools, scheduled: dict[str, str]) -> tuple[int, Counter[str]]:
    """The number of placed barriers; and in each kernel, how many the re-check does not miss."""
    damaged = []
    for name, text in scheduled.items():
        lines = text.splitlines()
        for n in (n for n, line in enumerate(lines) if PLACED.match(line)):
            rest = "\n".join(lines[:n] + lines[n + 1 :])
            damaged.append(rest.replace(f"@{name}(", f"@{name}_line{n}("))
    if not damaged:
        return 0, Counter()
    survivors = transform_all(tools, damaged, "--kernel-verify-schedule")
    return len(damaged), Counter(name.rpartition("_")[0] for name in survivors)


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
        ) or (found := re.search(rf"({VALUE}) = kernel\.slot {VALUE}, ({VALUE})", line)):
            roots[found[1]] = roots[found[2]]
        elif found := re.search(rf"kernel\.ring_init ({VALUE})", line):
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
