"""Tries many seeds, in parallel, and sums up."""

import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from support.harness import Tools

from . import economy
from .generate import generate
from .in_process import InProcessTools
from .ir import Program
from .printer import spell
from .trial import Finding, Verdict, get_complaint, try_program

BATCH = 20
FORCE_REUSE = "--kernel-schedule=force-reuse"
MOST_REFUSED, LEAST_NEEDED, MOST_OVERHEAD = 0.01, 0.8, 1.05


@dataclass(frozen=True)
class Settings:
    bin: Path
    device: str = "sim"
    #: Barriers and shared memory are measured on seeds that are multiples of this; 0 for none.
    measure_every: int = 1
    #: Try the prover's traps in place of whole kernels.
    traps: bool = False
    in_process: bool = False
    audit: bool = False

    def make_tools(self, scratch: str) -> Tools:
        kind = InProcessTools if self.in_process else Tools
        return kind(self.bin, Path(scratch), self.device, timeout=60, audit=self.audit)


@dataclass
class Summary:
    findings: dict[int, Finding] = field(default_factory=dict)
    #: How long each seed's launches took.
    seconds: dict[int, float] = field(default_factory=dict)
    safe: int = 0
    barriers: Counter[economy.Need] = field(default_factory=Counter)
    #: For each kernel with shared memory, its bytes over the peak of live bytes.
    packing: dict[str, float] = field(default_factory=dict)

    def add(self, other: "Summary") -> None:
        self.findings |= other.findings
        self.seconds |= other.seconds
        self.safe += other.safe
        self.barriers += other.barriers
        self.packing |= other.packing

    def get_seeds(self, *verdicts: Verdict) -> list[int]:
        return [seed for seed, finding in self.findings.items() if finding.verdict in verdicts]

    @property
    def failures(self) -> list[int]:
        return self.get_seeds(*(verdict for verdict in Verdict if verdict.is_failure))

    @property
    def refused_share(self) -> float:
        return len(self.get_seeds(Verdict.REFUSED)) / max(self.safe, 1)

    @property
    def needed_share(self) -> float:
        """Of the barriers that their launches reach."""
        reached = self.barriers.total() - self.barriers[economy.Need.UNREACHED]
        return self.barriers[economy.Need.RACES] / reached if reached else 1

    @property
    def mean_packing(self) -> float:
        return statistics.fmean(self.packing.values() or [1])

    @property
    def meets_goals(self) -> bool:
        return (
            not self.failures
            and self.refused_share < MOST_REFUSED
            and self.needed_share >= LEAST_NEEDED
            and self.mean_packing <= MOST_OVERHEAD
        )

    def __str__(self) -> str:
        lines = [f"{len(self.findings)} kernels, {self.safe} of them safe by construction"]
        lines += [f"{len(self.get_seeds(verdict)):8} {verdict.value}" for verdict in Verdict]
        lines.append(f"safe kernels refused: {self.refused_share:.2%}")
        if self.barriers:
            lines.append(f"barriers needed, of those reached: {self.needed_share:.1%}")
            lines += [f"{self.barriers[need]:8} {need.value}" for need in economy.Need]
        if self.packing:
            name = max(self.packing, key=self.packing.__getitem__)
            lines.append(
                f"shared bytes over peak live bytes: mean {self.mean_packing:.3f} in "
                f"{len(self.packing)} kernels, {self.packing[name]:.2f} in {name}"
            )
        if slowest := Counter(self.seconds).most_common(3):
            lines.append("slowest: " + ", ".join(f"seed{n} {s:.1f} s" for n, s in slowest))
        causes: dict[tuple[Verdict, str], list[int]] = {}
        for seed in self.failures + self.get_seeds(Verdict.REFUSED):
            causes.setdefault(self.findings[seed].signature, []).append(seed)
        for (verdict, _), seeds in causes.items():
            lines.append(f"{verdict.value}, {len(seeds)} seeds: {' '.join(map(str, seeds[:12]))}")
            lines.append(f"    {self.findings[seeds[0]].detail}")
        return "\n".join(lines)


def run_campaign(settings: Settings, seeds: range, jobs: int = 1) -> Summary:
    batches = [seeds[begin : begin + BATCH] for begin in range(0, len(seeds), BATCH)]
    summary = Summary()
    with ProcessPoolExecutor(jobs) as pool:
        for part in pool.map(
            partial(_run_traps if settings.traps else _run_batch, settings), batches
        ):
            summary.add(part)
    return summary


def _run_batch(settings: Settings, seeds: range) -> Summary:
    summary, measured = Summary(), {}
    with tempfile.TemporaryDirectory() as scratch:
        tools = settings.make_tools(scratch)
        for seed in seeds:
            program, prediction = generate(seed)
            start = time.monotonic()
            finding = summary.findings[seed] = try_program(tools, program, prediction)
            summary.seconds[seed] = time.monotonic() - start
            summary.safe += program.safe
            due = settings.measure_every and seed % settings.measure_every == 0
            if due and finding.verdict == Verdict.MATCHED:
                measured[seed] = program
        try:
            # Only the command runs IR as it is.
            _measure(Tools(tools.folder, tools.scratch, timeout=tools.timeout), measured, summary)
        except (RuntimeError, subprocess.TimeoutExpired) as problem:
            detail = f"while measuring seeds {list(measured)}: {problem}"
            summary.findings[min(measured)] = Finding(Verdict.CRASHED, detail)
    return summary


def _run_traps(settings: Settings, seeds: range) -> Summary:
    summary, cases = Summary(), {seed: generate(seed, trap=True) for seed in seeds}
    with tempfile.TemporaryDirectory() as scratch:
        tools = settings.make_tools(scratch)
        sources = {program.name: spell(program) for program, _ in cases.values()}
        try:
            accepted = economy.transform_all(tools, [*sources.values()], "--kernel-check")
        except (RuntimeError, subprocess.TimeoutExpired):
            accepted = sources
        # A launch check may yet refuse one that compiles. An audit runs the others with guards.
        for seed, case in cases.items():
            caught = case[0].name not in accepted and not settings.audit
            summary.findings[seed] = (
                Finding(Verdict.CAUGHT) if caught else try_program(tools, *case)
            )
    return summary


def _measure(tools: Tools, cases: dict[int, Program], summary: Summary) -> None:
    if not cases:
        return
    sources = [spell(program) for program in cases.values()]
    scheduled = economy.transform_all(tools, sources, "--kernel-schedule")
    for program in cases.values():
        summary.barriers += economy.judge_barriers(tools, program, scheduled[program.name])

    packed = economy.transform_all(tools, sources, FORCE_REUSE)
    for seed, program in cases.items():
        if program.name not in packed:
            complaint = get_complaint(tools.opt(spell(program), FORCE_REUSE))
            summary.findings[seed] = Finding(Verdict.CRASHED, f"with reuse forced, {complaint}")
        elif buffers := economy.find_shared_buffers(packed[program.name]):
            ratio = economy.get_used_bytes(buffers) / economy.get_peak_bytes(buffers)
            summary.packing[program.name] = ratio
