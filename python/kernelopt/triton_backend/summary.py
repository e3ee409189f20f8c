"""The summary of the Triton kernels that ran, in a process and in its children.

Each process appends a line to a journal when something first happens, so one that is killed is
counted too. The process that began the journal reads it at its exit.
"""

from __future__ import annotations

import atexit
import contextlib
import errno
import functools
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from typing import Any

from kernelopt import _native
from kernelopt.errors import KernelFault
from kernelopt.runtime import devices, files
from kernelopt.runtime.compiled import CompiledKernel
from kernelopt.triton_backend import program, settings

#: A kernel has the last of these that applies to any of its variants.
_STATUSES = ("proved", "guarded", "unchecked", "faulted")
_MOST_SHOWN = 10
_FAULT = re.compile(r"(?:.*?:(\d+):\d+: )?.*?block \([\d, ]+\) of kernel '(.*?)'", re.DOTALL)

#: The journal that this process began, if any, with the files that its summary is to go to.
_own: dict[str, set[str]] = {}
#: The name and the IR of each kernel that has run in this process, the latest last.
_ran: list[tuple[str, str]] = []

os.register_at_fork(after_in_child=_own.clear)


def begin(path: str | os.PathLike[str] | None) -> str:
    """Has this process give a summary at its exit, also as JSON at `path`. Returns the journal."""
    paths = set() if path is None else {os.path.abspath(path)}
    for each in paths:
        changed = each if files.is_special(each) else os.path.dirname(each)
        if os.path.isdir(each) or not os.access(changed, os.W_OK):
            raise OSError(errno.EACCES, "cannot write the summary", each)
    if not _own:
        descriptor, journal = tempfile.mkstemp(prefix="kernelopt-", suffix=".jsonl")
        os.close(descriptor)
        _own[journal] = set()
    (journal,) = _own
    _own[journal] |= paths
    watch_faults()
    return journal


@functools.cache
def watch_faults() -> None:
    devices.fault_observers.append(_note_fault)
    atexit.register(_finish)


def note_run(kernel: CompiledKernel, ir: str) -> None:
    _ran.append((kernel.name, ir))
    _watch_worker(os.getpid())
    guards = sorted({site["location"] or "" for site in kernel.report["guard_sites"]})
    status = "guarded" if guards else "proved"
    declined = [
        f"{each['location'] or 'no source'}: {each['reason']}; {each['remedy']}".removesuffix("; ")
        for each in kernel.report["declined"]
        if "asked_stages" in each
    ]
    location = program.locate(ir)
    _note(name=kernel.name, location=location, status=status, guards=guards, declined=declined)


def note_unchecked(name: str, location: str, reason: str) -> None:
    _note(name=name, location=location, status="unchecked", refusals=[reason])


def _note_fault(fault: KernelFault) -> None:
    """A GPU's fault is raised after its launch, so only its text says whose it is."""
    found = _FAULT.match(str(fault))
    line, name = found.groups() if found else (None, None)
    if named := [ir for each, ir in reversed(_ran) if each == name]:
        ir = next((each for each in named if f'":{line}:' in each), named[0])
        _note(name=name, location=program.locate(ir), status="faulted", faults=[str(fault)])


def _note(**event: object) -> None:
    line = f"{json.dumps(event)}\n".encode()
    for journal in settings.get().journals:
        # It is gone if its process has ended. One write that appends is never split by another.
        with contextlib.suppress(OSError):
            descriptor = os.open(journal, os.O_WRONLY | os.O_APPEND)
            try:
                os.write(descriptor, line)
            finally:
                os.close(descriptor)


@functools.cache
def _watch_worker(pid: int) -> None:
    """A process that `multiprocessing` has forked ends without running the exit handlers."""
    module = sys.modules.get("multiprocessing")
    if module and module.parent_process():
        from multiprocessing.util import Finalize

        Finalize(None, _collect_pending_faults, exitpriority=0)


def _collect_pending_faults() -> None:
    if devices.print_pending_faults():
        _note(status="unraised")
        _native.fail_at_exit()


def _finish() -> None:
    _collect_pending_faults()
    for journal, paths in _own.items():
        try:
            events = _take_events(journal)
        except FileNotFoundError:
            print(f"kernelopt: there is no summary, since {journal} was deleted", file=sys.stderr)
            continue
        if any(event["status"] == "unraised" for event in events):
            _native.fail_at_exit()
        summary = _summarize(event for event in events if event["status"] in _STATUSES)
        print(_spell(summary), file=sys.stderr)
        for path in paths:
            files.replace(path, f"{json.dumps(summary, indent=2)}\n".encode())


def _take_events(journal: str) -> list[dict[str, Any]]:
    with open(journal, encoding="ascii") as file:
        # A child that still runs may be in the middle of the last line.
        lines = file.read().split("\n")[:-1]
    os.remove(journal)
    return [json.loads(line) for line in lines]


def _summarize(events: Iterable[dict[str, Any]]) -> dict[str, Any]:
    kernels: dict[tuple[str, str], dict[str, Any]] = {}
    for event in events:
        blank: dict[str, Any] = {"guards": [], "faults": [], "refusals": [], "declined": []}
        kernel = kernels.setdefault((event["name"], event["location"]), event | blank)
        kernel["status"] = max(kernel["status"], event["status"], key=_STATUSES.index)
        for field in blank:
            kernel[field] += [each for each in event.get(field, ()) if each not in kernel[field]]
    statuses = [kernel["status"] for kernel in kernels.values()]
    counts = {status: statuses.count(status) for status in _STATUSES}
    return {"version": 1, "counts": counts, "kernels": [kernels[key] for key in sorted(kernels)]}


def _spell(summary: dict[str, Any]) -> str:
    total, counts = len(summary["kernels"]), summary["counts"]
    if total == 0:
        return "kernelopt: no Triton kernel ran"
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    lines = [f"kernelopt: {total} Triton kernel{'s' * (total != 1)} ran: {tally}"]
    for status, field in (("faulted", "faults"), ("unchecked", "refusals"), ("guarded", "")):
        kernels = [kernel for kernel in summary["kernels"] if kernel["status"] == status]
        shown = kernels if field else kernels[:_MOST_SHOWN]
        for kernel in shown:
            lines.append(f"  {status}: {kernel['name']} ({kernel['location'] or 'no source'})")
            lines += [f"    {text.splitlines()[0]}" for text in kernel.get(field, ())[:1]]
        if len(shown) < len(kernels):
            lines.append(f"  {status}: {len(kernels) - len(shown)} more, which --summary lists")
    faults = (text for kernel in summary["kernels"] for text in kernel["faults"])
    if settings.get().bounds == "span" and any("leaves dimension" in text for text in faults):
        lines.append("  if a kernel means to reach past a view, pass --bounds=storage")
    slowed = [kernel for kernel in summary["kernels"] if kernel["declined"]]
    for kernel in slowed[:_MOST_SHOWN]:
        lines += [f"  fewer stages than asked: {kernel['name']}", f"    {kernel['declined'][0]}"]
    if len(slowed) > _MOST_SHOWN:
        lines.append(f"  fewer stages: {len(slowed) - _MOST_SHOWN} more, which --summary lists")
    return "\n".join(lines)
