"""Summing up many ratios of times, so that a mean never hides a cliff."""

from __future__ import annotations

import statistics
from collections.abc import Mapping


def summarize_ratios(ratios: Mapping[str, float]) -> str:
    """Each is our time over another's, under the name of its case. The highest is the worst."""
    worst = max(ratios, key=ratios.__getitem__)
    return (
        f"median {statistics.median(ratios.values()):.2f}, "
        f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}, "
        f"worst {ratios[worst]:.2f} ({worst})"
    )
