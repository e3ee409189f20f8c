"""Tries many seeds in worker processes, and sums up."""

import itertools
import math
import re
import time
from dataclasses import dataclass, field

from .generate import choose_family, generate
from .model.execution import Prediction
from .program import Program
from .trial import MARGIN, Finding, Verdict, judge, launch
from .workers import Lost, run_tasks


@dataclass(frozen=True)
class Settings:
    device: str = "sim"
    #: If there is none, the seed chooses.
    family: str | None = None
    large: bool = False
    #: The seconds after which one program counts as hung.
    timeout: float = 90
    #: Without one, a tensor ends where its allocation does, and a sanitizer can watch that.
    margin: int = MARGIN

    def generate(self, seed: int) -> tuple[Program, Prediction]:
        return generate(seed, self.family or choose_family(seed), self.large)

    def try_seed(self, seed: int) -> Finding:
        """If the CUDA context breaks, reading the results raises, and the worker is replaced."""
        program, prediction = self.generate(seed)
        torch_device = "cuda" if self.device == "cuda" else None
        return judge(program, prediction, launch(program, torch_device, self.margin))


@dataclass
class Summary:
    findings: dict[int, Finding] = field(default_factory=dict)

    def get_seeds(self, *verdicts: Verdict) -> list[int]:
        return sorted(seed for seed, each in self.findings.items() if each.verdict in verdicts)

    @property
    def failures(self) -> list[int]:
        return self.get_seeds(*(verdict for verdict in Verdict if verdict.is_failure))

    def __str__(self) -> str:
        products = sum(each.has_products for each in self.findings.values())
        lines = [f"{len(self.findings)} programs, {products} of them with products"]
        lines += [f"{len(self.get_seeds(verdict)):8} {verdict.value}" for verdict in Verdict]
        reasons: dict[str, list[int]] = {}
        for seed in self.get_seeds(Verdict.REFUSED):
            reason = re.sub(r"'[^']*'|\d+", "_", self.findings[seed].detail)
            reasons.setdefault(reason, []).append(seed)
        for seeds in reasons.values():
            detail = self.findings[seeds[0]].detail
            lines.append(f"refused {len(seeds)}, such as {seeds[:5]}: {detail}")
        for seed in self.failures:
            verdict, detail, _ = self.findings[seed]
            lines.append(f"seed {seed}: {verdict.name.lower()}: {detail}")
        return "\n".join(lines)


def run_campaign(settings: Settings, seeds: range, jobs: int, seconds: float = math.inf) -> Summary:
    """Begins no program after `seconds`."""
    end = time.monotonic() + seconds
    tasks = itertools.takewhile(lambda _: time.monotonic() < end, seeds)
    summary = Summary()
    for seed, result in run_tasks(settings.try_seed, tasks, jobs, settings.timeout):
        is_lost = isinstance(result, Lost)
        summary.findings[seed] = Finding(Verdict.CRASHED, result.reason) if is_lost else result
    return summary
