"""A run's figures as a table, as JSON and as a plot."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kernelopt.bench.cases import OURS
from kernelopt.bench.ratios import summarize_ratios
from kernelopt.bench.timing import Measurement, Timing


@dataclass
class Report:
    device: str
    versions: dict[str, str]
    #: Of a copy on this device, in this run.
    bytes_per_microsecond: float
    families: dict[str, list[Measurement]] = field(default_factory=dict)

    @property
    def has_passed(self) -> bool:
        """Whether all of our own results were right."""
        measurements = [each for family in self.families.values() for each in family]
        return all(each.timings.get(OURS, Timing()).correct for each in measurements)

    def get_floor(self, measurement: Measurement) -> float:
        """The microseconds in which a copy moves as many bytes."""
        return measurement.bytes / self.bytes_per_microsecond

    def format_heading(self) -> str:
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        return (
            f"{self.device}; {versions}\nTimes are in microseconds. The floor is the time of "
            f"a copy of the same bytes, at {self.bytes_per_microsecond / 1e6:.2f} TB/s.\n"
            "The ratio is our time over that of the fastest other contender that is right."
        )

    def format_family(self, family: str) -> str:
        measurements = self.families[family]
        names = _list_contenders(measurements)
        rows, errors = [[family, *names, "floor", "our rate", "ratio"]], []
        for each in measurements:
            times = [_format_time(each.timings.get(name)) for name in names]
            floor, ratio = f"{self.get_floor(each):.1f}", max(_get_ratios(each).values(), default=0)
            rate = self._format_rate(each)
            rows.append([each.name, *times, floor, rate, f"{ratio:.2f}" if ratio else "-"])
            errors += [
                f"{each.name}, {name}: {x.error}" for name, x in each.timings.items() if x.error
            ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows
        ]
        return "\n".join(lines + _summarize(measurements) + errors)

    def _format_rate(self, measurement: Measurement) -> str:
        ours = measurement.timings.get(OURS, Timing()).microseconds
        if not ours:
            return "-"
        if measurement.flops:
            return f"{measurement.flops / ours / 1e6:.0f} TFLOP/s"
        return f"{self.get_floor(measurement) / ours:.1%} of copy"

    def write_json(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def write_plot(self, path: Path) -> None:
        """A panel for each family, with a mark for each time."""
        from matplotlib.figure import Figure

        heights = [len(each) + 3 for each in self.families.values()]
        figure = Figure(figsize=(10, 0.26 * sum(heights) + 0.5), layout="constrained")
        figure.suptitle(f"{self.device}: microseconds, lower is better")
        panels = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        everyone = _list_contenders([each for family in self.families.values() for each in family])
        for panel, (family, measurements) in zip(panels, self.families.items(), strict=True):
            rows = range(len(measurements))
            panel.scatter(
                [self.get_floor(each) for each in measurements],
                rows,
                120,
                "black",
                marker="|",
                label="floor",
            )
            for name in _list_contenders(measurements):
                timings = [each.timings.get(name, Timing()) for each in measurements]
                for correct, marker, label in ((True, "o", name), (False, "x", f"{name}, wrong")):
                    marks = [
                        (x.microseconds, row)
                        for row, x in enumerate(timings)
                        if x.microseconds and x.correct == correct
                    ]
                    if marks:
                        colour, layer = f"C{everyone.index(name)}", 3 if name == OURS else 2
                        panel.scatter(
                            *zip(*marks, strict=True),
                            c=colour,
                            marker=marker,
                            label=label,
                            zorder=layer,
                        )
            panel.set(title=family, xscale="log", ylim=(len(rows) - 0.5, -0.5), axisbelow=True)
            panel.set_yticks(rows, [each.name for each in measurements])
            panel.grid(color="0.9")
            panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        figure.savefig(path)


def _list_contenders(measurements: list[Measurement]) -> list[str]:
    return list(dict.fromkeys(name for each in measurements for name in each.timings))


def _get_ratios(measurement: Measurement) -> dict[str, float]:
    """Our time over each peer's, where both are right."""
    times = {
        name: x.microseconds
        for name, x in measurement.timings.items()
        if x.correct and x.microseconds
    }
    ours = times.pop(OURS, None)
    return {name: ours / theirs for name, theirs in times.items()} if ours else {}


def _summarize(measurements: list[Measurement]) -> list[str]:
    """A line for each peer."""
    by_peer: dict[str, dict[str, float]] = {}
    for each in measurements:
        for peer, ratio in _get_ratios(each).items():
            by_peer.setdefault(peer, {})[each.name] = ratio
    return [
        f"over {peer}, in {len(ratios)} of {len(measurements)} cases: {summarize_ratios(ratios)}"
        for peer, ratios in by_peer.items()
    ]


def _format_time(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    if timing.microseconds is None:
        return "ERROR"
    return f"{timing.microseconds:.1f}" if timing.correct else f"WRONG {timing.microseconds:.1f}"
