"""Measuring the chosen cases, and reporting each family as it ends."""

from __future__ import annotations

import dataclasses
import gc
import importlib
import importlib.metadata
import os
from collections.abc import Sequence

import torch
from tqdm import tqdm

import kernelopt
from kernelopt.bench.cases import OURS, Case
from kernelopt.bench.draws import Draws
from kernelopt.bench.report import Report
from kernelopt.bench.timing import measure, measure_copy


def find_cases(families: Sequence[str], only: str, small: bool) -> dict[str, list[Case]]:
    found = {}
    for family in families:
        module = importlib.import_module(f"kernelopt.bench.families.{family}")
        if cases := [case for case in module.get_cases(small) if only in case.name]:
            found[family] = cases
    return found


def draw_cases(
    families: Sequence[str], only: str, small: bool, seed: int, count: int
) -> dict[str, list[Case]]:
    """For those of the families that can draw. A case depends on its family, seed and number."""
    found: dict[str, list[Case]] = {}
    for family in families:
        module = importlib.import_module(f"kernelopt.bench.families.{family}")
        for number in range(count if hasattr(module, "draw_case") else 0):
            draws = Draws(f"{family} {seed} {number}", small)
            case = module.draw_case(draws)
            name = f"#{number} {case.name}"
            if only in name:
                drawn = dataclasses.replace(case, name=name, seed=draws.getrandbits(32))
                found.setdefault(family, []).append(drawn)
    return found


def _find_versions() -> dict[str, str]:
    versions = {OURS: kernelopt.__version__}
    for name in ("torch", "triton", "flashinfer-python", "tilelang", "tile-kernels"):
        for found in importlib.metadata.distributions(name=name):
            versions.setdefault(name, found.version)
    return versions


def run(families: dict[str, list[Case]], peers: Sequence[str] | None, dry: bool) -> Report:
    if dry:
        os.environ["TRITON_INTERPRET"] = "1"
    device = "The simulator, whose times mean nothing" if dry else torch.cuda.get_device_name()
    torch.set_default_device("cpu" if dry else "cuda")
    report = Report(device, _find_versions(), measure_copy(dry))
    print(report.format_heading(), flush=True)

    total = sum(map(len, families.values()))
    with tqdm(total=total, unit="case", leave=False, disable=None) as progress:
        for family, cases in families.items():
            report.families[family] = []
            for case in cases:
                progress.set_description(case.name)
                torch.manual_seed(case.seed)
                measurement = measure(case, None if peers is None else [OURS, *peers])
                report.families[family].append(measurement)
                gc.collect()
                torch.cuda.empty_cache()
                progress.update()
            progress.write("\n" + report.format_family(family))
    return report
