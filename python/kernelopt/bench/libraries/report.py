"""A run's counts, ratios and failures as text."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable, Sequence

from kernelopt.bench.libraries.journal import VERDICTS, Outcome, Run
from kernelopt.bench.ratios import summarize_ratios

_MOST_NAMED = 4


def has_passed(runs: Sequence[Run]) -> bool:
    verdicts = {outcome.verdict for each in runs for outcome in each.outcomes}
    return verdicts <= {"agrees", "unstable"} and not any(each.error for each in runs)


def format_report(runs: Sequence[Run], missed: int) -> str:
    groups = {
        library: [each for each in runs if each.library == library]
        for library in sorted({each.library for each in runs})
    } | {"all": list(runs)}
    rows = [["library", "workloads", "kernels", "compile", *VERDICTS]]
    ratios = []
    for library, members in groups.items():
        verdicts = [each.verdict for each in _list_kernels(members)]
        compiled = sum(map(_has_compiled, _list_kernels(members)))
        counts = [len(members), len(verdicts), compiled, *map(verdicts.count, VERDICTS)]
        rows.append([library, *map(str, counts)])
        ratios += _format_ratios(library, members)
    lines = [f"{row[0]:9}" + "".join(f"{each:>11}" for each in row[1:]) for row in rows]
    if ratios:
        lines += ["", "kernelopt's time over Triton's:", *ratios]
    if times := {x.kernel: x.compile_seconds for x in _list_kernels(runs) if x.compile_seconds}:
        compiles = {name: ours / theirs for name, (theirs, ours) in times.items()}
        lines += ["", f"To compile and load {len(times)}: {summarize_ratios(compiles)}"]
    for verdict in VERDICTS[1:]:
        kernels = [each for each in _list_kernels(runs) if each.verdict == verdict]
        lines += _format_causes(verdict, ((each.kernel, each.message) for each in kernels))
    cut = ((f"{each.library}/{each.workload}", each.error) for each in runs if each.error)
    lines += _format_causes("workloads that ended early", cut)
    if missed:
        lines += ["", f"The time limit left out {missed} workloads."]
    return "\n".join(lines)


def format_faults(runs: Sequence[Run]) -> str:
    faults = (each for each in _list_kernels(runs) if each.verdict == "faults")
    return "".join(f"\n{each.kernel}:\n{each.message}\n" for each in faults)


def _list_kernels(runs: Sequence[Run]) -> list[Outcome]:
    """The worst outcome of each."""
    outcomes = (outcome for each in runs for outcome in each.outcomes)
    ranked = sorted(outcomes, key=lambda each: VERDICTS.index(each.verdict))
    return list({each.kernel: each for each in ranked}.values())


def _has_compiled(outcome: Outcome) -> bool:
    return outcome.verdict not in ("refused", "crashes", "unfinished")


def _format_ratios(library: str, runs: Sequence[Run]) -> list[str]:
    timed = {x.kernel: x for each in runs for x in each.outcomes if x.microseconds}
    lines = []
    for kind, wanted in (("all", (False, True)), ("proved", (False,)), ("guarded", (True,))):
        ratios = {
            name: each.microseconds[1] / each.microseconds[0]
            for name, each in timed.items()
            if bool(each.guards) in wanted
        }
        if ratios:
            lines.append(f"{library:9}{kind:8}{len(ratios):5}  {summarize_ratios(ratios)}")
    return lines


def find_cause(message: str) -> str:
    """A message's first line, without its place, its names and its numbers."""
    line = message.partition("\n")[0].rpartition("error: ")[2]
    return re.sub(r"\b\d+\b", "N", re.sub(r"'\w+'", "'_'", line))[:200]


def _format_causes(title: str, messages: Iterable[tuple[str, str]]) -> list[str]:
    causes = collections.defaultdict(list)
    for name, message in messages:
        causes[find_cause(message)].append(name)
    lines = ["", f"{title}:"] if causes else []
    for cause, names in sorted(causes.items(), key=lambda each: -len(each[1])):
        more = ", ..." * (len(names) > _MOST_NAMED)
        lines += [f"{len(names):5}  {cause}", f"       {', '.join(names[:_MOST_NAMED])}{more}"]
    return lines
